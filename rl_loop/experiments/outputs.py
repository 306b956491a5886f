"""Writes what an experiment found: tables for programs, a plot for a paper, a page for people."""

import csv
import dataclasses
import io
import platform
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from dual_net import VERSION, memory
from kosumi_support import files, machine, source
from rl_loop.experiments import findings, plot, statistics, trials
from rl_loop.experiments.findings import ArmResult, Ratings
from rl_loop.experiments.plan import Plan
from rl_loop.pages import rendering
from rl_loop.ratings.fit import Measure

RESULTS, POINTS, PLOT, REPORT = NAMES = ("results.csv", "points.csv", "strength.svg", "report.html")
RESULT_COLUMNS = [field.name for field in dataclasses.fields(ArmResult)]
POINT_COLUMNS = ["arm", "seed", *trials.Point._fields, "elo", "return_gain", "rating_games"]
MEASURED = ("elo", "speedup", "cpu_minutes")  # These columns are rounded, and no other is.
FORMULA_STARTS = ("=", "+", "-", "@")


def write_all(
    out: Path,
    plan: Plan,
    ratings: Ratings,
    results: Sequence[ArmResult],
    notes: Sequence[str],
    sweep: Mapping[str, Any] | None = None,
) -> None:
    """`sweep` is what the page shows of a sweep, whose confirming arms these are."""
    svg, measure = plot.strength(plan, ratings), plan.measure
    texts = {
        RESULTS: as_csv(measure.own_keys(RESULT_COLUMNS), map(dataclasses.asdict, results)),
        POINTS: as_csv(measure.own_keys(POINT_COLUMNS), _point_rows(ratings, out)),
        PLOT: svg,
        REPORT: _page(plan, results, notes, svg, sweep),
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
                    ratings.fit.measure.gain_key: statistics.mean_gain(
                        ratings.fit, [player], ratings.zero
                    ),
                    "rating_games": games,
                }


def as_csv(columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, columns)
    writer.writeheader()
    writer.writerows({name: _cell(name, row.get(name)) for name in columns} for row in rows)
    return text.getvalue()


def _cell(column: str, value: Any) -> Any:
    """A spreadsheet would run a name that looks like a formula."""
    if isinstance(value, str) and value.lstrip().startswith(FORMULA_STARTS):
        return f"'{value}"
    return round(value, 3) if isinstance(value, float) and column.startswith(MEASURED) else value


def _page(
    plan: Plan,
    results: Sequence[ArmResult],
    notes: Sequence[str],
    svg: str,
    sweep: Mapping[str, Any] | None,
) -> str:
    hardware = (
        f"{machine.processor_name()}, {machine.allowed_cores()} cores, "
        f"{memory.limit() / 1e9:.0f} GB of memory"
    )
    facts = {
        "Kosumi": f"{VERSION}, with the source {source.digest()}",
        "system": f"{platform.system()} {platform.machine()}, Python {platform.python_version()}",
        "hardware": hardware,
    }
    rows = [_table_row(result, plan.measure) for result in results]
    values = {"results": results, "rows": rows, "notes": notes, "plot": svg}
    return rendering.render(
        "experiment.html",
        subject="an experiment",
        plan=plan.text,
        machine=facts,
        measure=plan.measure,
        sweep=sweep,
        **values,
    )


def _table_row(result: ArmResult, measure: Measure) -> list[object]:
    gain, *_ = measure.gain_in(result)
    return [
        result.arm,
        result.verdict,
        "" if gain is None else measure.text(gain, "+"),
        findings.interval_in_words(result, measure),
        findings.speed_in_words(result),
        result.seeds,
        "" if result.cpu_minutes is None else f"{result.cpu_minutes:.1f}",
    ]
