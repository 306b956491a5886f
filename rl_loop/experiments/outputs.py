"""Writes what an experiment found: tables for programs, a plot for a paper, a page for people."""

import csv
import dataclasses
import io
import platform
from collections.abc import Iterable, Iterator, Mapping, Sequence
from html import escape
from pathlib import Path
from typing import Any

from dual_net import VERSION, memory
from kosumi_support import files, machine
from rl_loop.experiments import findings, plot, statistics, trials
from rl_loop.experiments.findings import ArmResult, Ratings
from rl_loop.experiments.plan import Plan
from rl_loop.pages import markup

RESULTS, POINTS, PLOT, REPORT = NAMES = ("results.csv", "points.csv", "strength.svg", "report.html")
RESULT_COLUMNS = [field.name for field in dataclasses.fields(ArmResult)]
POINT_COLUMNS = ["arm", "seed", *trials.Point._fields, "elo", "rating_games"]
FORMULA_STARTS = ("=", "+", "-", "@")


def write_all(
    out: Path, plan: Plan, ratings: Ratings, results: Sequence[ArmResult], notes: Sequence[str]
) -> None:
    svg = plot.strength(plan, ratings)
    texts = {
        RESULTS: _csv(RESULT_COLUMNS, map(dataclasses.asdict, results)),
        POINTS: _csv(POINT_COLUMNS, _point_rows(ratings, out)),
        PLOT: svg,
        REPORT: "\n".join(_page(plan, results, notes, svg)),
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
                    "elo": statistics.mean_elo(ratings.fit, [player], ratings.zero),
                    "rating_games": games,
                }


def _csv(columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, columns)
    writer.writeheader()
    writer.writerows({name: _cell(value) for name, value in row.items()} for row in rows)
    return text.getvalue()


def _cell(value: Any) -> Any:
    """A spreadsheet would run a name that looks like a formula."""
    if isinstance(value, str) and value.lstrip().startswith(FORMULA_STARTS):
        return f"'{value}"
    return round(value, 3) if isinstance(value, float) else value


def _page(
    plan: Plan, results: Sequence[ArmResult], notes: Sequence[str], svg: str
) -> Iterator[str]:
    yield markup.head("an experiment")
    for result in results:
        yield f"<p><b>{escape(result.arm)}:</b> {escape(result.summary)}</p>"
    yield from (f'<p class="trouble">{escape(note)}</p>' for note in notes)
    yield markup.panels([markup.image(svg, "Elo by compute, for each arm")], "large")
    headings = ["arm", "seeds", "CPU minutes", "Elo", "95% interval", "compute", "verdict"]
    yield markup.table(headings, map(_table_row, results))
    yield markup.heading(
        "How to read this",
        "The Elo is that of each arm's last models, against the baseline's. Its interval includes "
        "the spread between both arms' seeds and the luck of the matches. The plot shows the same "
        "for earlier models too. Compute compares the processor time "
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
