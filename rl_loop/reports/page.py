"""Writes a page on how runs are going."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from kosumi_support import file_system, files
from kosumi_support.errors import UserError
from rl_loop.reports.answers import RunAnswers, answers_for
from rl_loop.reports.history import RunHistory, strength_curves
from rl_loop.reports.sections import page_of
from rl_loop.reports.troubles import troubles
from rl_loop.run.directory import RunDir


@dataclass(frozen=True)
class ReportResult:
    report: str
    troubles: list[str]
    answers: list[RunAnswers]


def histories_of(runs: Sequence[RunDir], game_file: files.PathLike | None) -> list[RunHistory]:
    """An experiment's runs are all called seed-1 and so on, and differ by their parents."""
    paths, count = {run.path.resolve().parts for run in runs}, 1
    while len({parts[-count:] for parts in paths}) < len(paths):
        count += 1
    histories = [replace(RunHistory.of(run, game_file), name_parts=count) for run in runs]
    if len({history.measure for history in histories}) > 1:
        raise UserError(
            "A game for one is measured by returns, and a game for two by Elo, so their runs "
            "cannot share a report. Make one for each."
        )
    return histories


def write_report(histories: Sequence[RunHistory], path: file_system.AnyPath) -> ReportResult:
    found = [f"{history.name}: {trouble}" for history in histories for trouble in troubles(history)]
    curves = strength_curves(histories)
    every_curve = [curve for at_readouts in curves.values() for curve in at_readouts]
    answers = [answers_for(h, [c for c in every_curve if c.history is h]) for h in histories]
    files.write(path, page_of(histories, curves, answers).encode(errors="replace"))
    return ReportResult(str(path), found, answers)
