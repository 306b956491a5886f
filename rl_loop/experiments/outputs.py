"""Writes what an experiment found: tables for programs, a plot for a paper, a page for people."""

import csv
import dataclasses
import io
import platform
from collections.abc import Iterator, Mapping, Sequence
from html import escape
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.ticker import FuncFormatter

from dual_net import VERSION, memory
from dual_net.support import files, machine
from rl_loop.experiments import findings, trials
from rl_loop.experiments.findings import ArmResult, Ratings
from rl_loop.experiments.plan import Plan
from rl_loop.pages import charts, markup

RESULTS, POINTS, PLOT, REPORT = NAMES = ("results.csv", "points.csv", "strength.svg", "report.html")
FORMULA_STARTS = ("=", "+", "-", "@")


def write_all(
    out: Path, plan: Plan, ratings: Ratings, results: Sequence[ArmResult], notes: Sequence[str]
) -> None:
    plot = _plot(plan, ratings)
    texts = {
        RESULTS: _csv([dataclasses.asdict(result) for result in results]),
        POINTS: _csv(list(_point_rows(ratings, out))),
        PLOT: plot,
        REPORT: "\n".join(_page(plan, results, notes, plot)),
    }
    for name, text in texts.items():
        files.write(out / name, text.encode(errors="replace"))


def _point_rows(ratings: Ratings, out: Path) -> Iterator[dict[str, Any]]:
    for arm, runs in ratings.runs.items():
        for run in runs:
            for point, player, games in dict.fromkeys(run.points):
                yield {
                    "arm": arm,
                    "seed": run.trial.seed,
                    **point._asdict(),
                    "model": str(point.model.relative_to(out)),
                    "elo": ratings.elo([player]).estimate,
                    "rating_games": games,
                }


def _csv(rows: Sequence[Mapping[str, Any]]) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]))
    writer.writeheader()
    writer.writerows({name: _cell(value) for name, value in row.items()} for row in rows)
    return text.getvalue()


def _cell(value: Any) -> Any:
    """A spreadsheet would run a name that looks like a formula."""
    if isinstance(value, str) and value.lstrip().startswith(FORMULA_STARTS):
        return f"'{value}"
    return round(value, 3) if isinstance(value, float) else value


@mpl.rc_context(charts.STYLE)
def _plot(plan: Plan, ratings: Ratings) -> str:
    title = f"{plan.arms[0].game.spec.describe()}: mean of the seeds, with 95% intervals"
    axes = charts.new_axes(charts.LARGE, title, "CPU minutes of training")
    bands = [
        charts.Band(arm.name, charts.colour(index), *ratings.curve(arm.name))
        for index, arm in enumerate(plan.arms)
        if arm.name in ratings.runs
    ]
    charts.draw_bands(axes, bands)
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter(FuncFormatter(lambda minutes, _: f"{minutes:g}"))
    axes.set_ylabel(f"Elo at {plan.settings.rating_readouts} readouts")
    return charts.svg_of(axes.figure)


def _page(
    plan: Plan, results: Sequence[ArmResult], notes: Sequence[str], plot: str
) -> Iterator[str]:
    yield markup.head("an experiment")
    for result in results:
        yield f"<p><b>{escape(result.arm)}:</b> {escape(result.summary)}</p>"
    yield from (f'<p class="trouble">{escape(note)}</p>' for note in notes)
    yield markup.panels([markup.image(plot, "Elo by compute, for each arm")], "large")
    headings = ["arm", "seeds", "CPU minutes", "Elo", "95% interval", "compute", "verdict"]
    yield markup.table(headings, map(_table_row, results))
    yield markup.heading(
        "How to read this",
        "The Elo is that of each arm's last models, against the baseline's. Its interval includes "
        "the spread between seeds and the luck of the matches. Compute compares the processor time "
        "to reach the strength that the weaker arm ends with, and is no surer than the Elo. Each "
        "arm that equals the baseline has up to one chance in twenty of a wrong verdict.",
    )
    yield f"<h2>The plan</h2><pre>{escape(plan.text)}</pre>"
    yield markup.heading("The version and the machine", "This is where the page was written.")
    hardware = (
        f"{machine.processor_name()}, {machine.allowed_cores()} cores, "
        f"{memory.limit() / 1e9:.0f} GB of memory"
    )
    facts = {
        "Kosumi": f"{VERSION}, with the source {trials.code_digest()}",
        "system": f"{platform.system()} {platform.machine()}, Python {platform.python_version()}",
        "hardware": hardware,
    }
    yield markup.table([], facts.items()) + "</html>"


def _table_row(result: ArmResult) -> list[object]:
    return [
        result.arm,
        result.seeds,
        "" if result.cpu_minutes is None else f"{result.cpu_minutes:.1f}",
        "" if result.elo is None else f"{result.elo:+.0f}",
        findings.interval_in_words(result),
        findings.speed_in_words(result),
        result.verdict,
    ]
