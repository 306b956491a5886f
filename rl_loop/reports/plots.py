"""The report's plots, as SVG."""

from collections.abc import Sequence
from typing import Any

import matplotlib as mpl
from matplotlib.ticker import PercentFormatter

from kosumi_support.types import Array
from rl_loop.pages.charts import LARGE, SMALL, STYLE, Band, colour, draw_bands, new_axes, svg_of
from rl_loop.reports.history import RunHistory, StrengthCurve
from rl_loop.run.timing import IN_TURN, LEARNER_PHASES

MOST_POINTS = 1000
FEW_POINTS = 10  # A line of so few marks each of them. That of one point would be invisible.


def _colour(histories: Sequence[RunHistory], history: RunHistory) -> str:
    return colour([other.run for other in histories].index(history.run))


def _mark_growth(axes: Any, histories: Sequence[RunHistory], with_sizes: bool = False) -> None:
    for history in histories:
        ink = _colour(histories, history)
        for minute, size in history.growth():
            axes.axvline(minute, color=ink, ls=":", lw=0.8)
            if with_sizes:
                at_top = axes.get_xaxis_transform()
                axes.text(minute, 1, f" {size}", color=ink, size=8, va="top", transform=at_top)


@mpl.rc_context(STYLE)
def strength(
    histories: Sequence[RunHistory], readouts: int, curves: Sequence[StrengthCurve]
) -> str:
    heading = histories[0].measure.heading
    axes = new_axes(LARGE, f"{heading} at {readouts} readouts, with 95% intervals")
    bands = [
        Band(curve.history.name, _colour(histories, curve.history), curve.minutes, curve.strengths)
        for curve in curves
    ]
    draw_bands(axes, bands)
    _mark_growth(axes, histories, with_sizes=True)
    return svg_of(axes.figure)


@mpl.rc_context(STYLE)
def over_time(histories: Sequence[RunHistory], title: str, key: str, *parts: str | None) -> str:
    """The first part is drawn as a line, and any second as dots."""
    axes = new_axes(SMALL, title)
    for history in histories:
        for part, marks in zip(parts, ("-", "."), strict=False):
            minutes, values = history.series(key, part)
            stride = len(minutes) // MOST_POINTS + 1
            style = "+-" if marks == "-" and len(minutes) < FEW_POINTS else marks
            axes.plot(minutes[::stride], values[::stride], style, color=_colour(histories, history))
    if not any(len(line.get_xdata()) for line in axes.lines):
        axes.text(0.5, 0.5, "Nothing is measured yet.", ha="center", transform=axes.transAxes)
    _mark_growth(axes, histories)
    if key.endswith("rate"):
        axes.set_ylim(-0.03, 1.03)  # A line at either end stays clear of the frame.
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(alpha=0.25)
    return svg_of(axes.figure)


@mpl.rc_context(STYLE)
def phases(histories: Sequence[RunHistory]) -> str:
    axes = new_axes((LARGE[0], 1.4 + 0.9 * len(histories)), "The learner's time", xlabel="")
    height = 0.8 / len(histories)
    for index, history in enumerate(histories):
        seconds = history.seconds()
        shares = [seconds[phase] / max(seconds["total"], 1e-9) for phase in LEARNER_PHASES]
        shares.append(max(0, 1 - sum(shares[: len(IN_TURN)])))
        rows = [row + (index + 0.5) * height - 0.4 for row in range(len(shares))]
        bars = axes.barh(rows, shares, height, color=_colour(histories, history))
        axes.bar_label(bars, [f"{share:.1%}" for share in shares], padding=3)
    labels = [*LEARNER_PHASES, "start-up, other"]
    axes.set(yticks=range(len(labels)), yticklabels=labels, xticks=[], xlim=(0, 1.1))
    axes.spines["bottom"].set_visible(False)
    axes.invert_yaxis()
    return svg_of(axes.figure)


@mpl.rc_context(STYLE)
def opening(model: str, policy: Array) -> str:
    axes = new_axes((1.5, 1.8), model.lstrip("0-"), xlabel=f"most {policy.max():.0%}")
    darkest = max(policy.max(), 5 / policy.size)
    axes.imshow(policy, cmap="Blues", vmin=0, vmax=darkest, interpolation="none")
    axes.set(xticks=[], yticks=[])
    axes.spines[:].set(visible=True, color="0.8")
    return svg_of(axes.figure)
