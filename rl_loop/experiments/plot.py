"""`strength.svg`: each arm's strength by compute, with the intervals that the verdicts rest on."""

from typing import Any

import matplotlib as mpl
from matplotlib import ticker

from rl_loop.experiments.findings import Ratings
from rl_loop.experiments.plan import Plan
from rl_loop.pages import charts

SIZE = charts.LARGE[0], 3.1
FEWEST_TICKS, MOST_TICKS = 3, 9


@mpl.rc_context(charts.STYLE)
def strength(plan: Plan, ratings: Ratings) -> str:
    return charts.svg_of(axes_of(plan, ratings).figure)


def axes_of(plan: Plan, ratings: Ratings) -> Any:
    subject = f"{plan.arms[0].game.spec.describe()}, at {plan.settings.rating_readouts} readouts"
    bands = [
        charts.Band(arm.name, charts.colour(index), *ratings.curve(arm.name))
        for index, arm in enumerate(plan.arms)
        if arm.name in ratings.runs
    ]
    has_intervals = any(each.low < each.high for band in bands for each in band.strengths)
    title = f"{subject}\nMean of the seeds" + ", with 95% intervals" * has_intervals
    axes = charts.new_axes(SIZE, title, "CPU minutes of training (log scale)")
    if bands:
        charts.draw_bands(axes, bands)
        axes.axhline(0, color="0.3", lw=0.8, zorder=1)
        is_baseline = bands[0].label == plan.arms[0].name
        zero = "baseline" if is_baseline else "first curve"
        axes.set_ylabel(f"{plan.measure.heading} against the {zero}'s end")
        _set_log_scale(axes)
    return axes


def _set_log_scale(axes: Any) -> None:
    """With round numbers as ticks, whether the axis spans seconds or several factors of ten."""
    axes.set_xscale("log")
    low, high = axes.get_xlim()
    locators = [
        ticker.LogLocator(subs=(1, 2, 5), numticks=99),
        ticker.LogLocator(numticks=99),
        ticker.LogLocator(subs=(1, 1.5, 2, 3, 4, 6), numticks=99),
        ticker.MaxNLocator(6, steps=[1, 2, 5, 10], min_n_ticks=FEWEST_TICKS),
    ]
    for locator in locators:
        ticks = [tick for tick in locator.tick_values(low, high) if low <= tick <= high]
        if FEWEST_TICKS <= len(ticks) <= MOST_TICKS:
            break
    axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    axes.minorticks_off()
