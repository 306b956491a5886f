"""`report`: writes a page on how runs are going."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated

from kosumi_support import file_system, files
from kosumi_support.errors import UserError
from rl_loop.run.directory import RunDir

# The page needs Matplotlib and Numba. The functions import them, so that --help stays quick.
if TYPE_CHECKING:
    from rl_loop.reports.answers import RunAnswers
    from rl_loop.reports.history import RunHistory


@dataclass(frozen=True)
class ReportResult:
    report: str
    troubles: list[str]
    answers: list["RunAnswers"]


def report(
    *run_dirs: Annotated[files.PathLike, "RUN_DIR..."],
    output: files.PathLike | None = None,
    game: files.PathLike | None = None,
) -> ReportResult:
    """Write a page on how a run is going, or on several side by side.

    Example:
        kosumi report runs/9x9

    Args:
        run_dir: The run to report on, or several to compare.
        output: The file to write. Default: report.html in the run, or for several runs,
            comparison.html in the first.
        game: If the game is your own, give its Python file here.
    """
    from rl_loop.reports.history import RunHistory

    if not run_dirs:
        raise UserError("report needs a run directory.")
    runs = [RunDir.open(path) for path in run_dirs]
    default = runs[0].report if len(runs) == 1 else runs[0].path / "comparison.html"
    path = default if output is None else files.path_of(output)
    if path.suffix.lower() not in (".html", ".htm") or file_system.is_dir(path):
        raise UserError(f"--output names the page, such as report.html, not {path}.")
    files.output_dir(path.parent)
    name_parts = _parts_that_differ(runs)
    histories = [replace(RunHistory.of(run, game), name_parts=name_parts) for run in runs]
    return write_report(histories, path)


def _parts_that_differ(runs: Sequence[RunDir]) -> int:
    """An experiment's runs are all called seed-1 and so on, and differ by their parents."""
    paths, count = {run.path.resolve().parts for run in runs}, 1
    while len({parts[-count:] for parts in paths}) < len(paths):
        count += 1
    return count


def write_report(histories: Sequence["RunHistory"], path: file_system.AnyPath) -> ReportResult:
    from rl_loop.reports.answers import answers_for
    from rl_loop.reports.history import elo_curves
    from rl_loop.reports.sections import page_lines
    from rl_loop.reports.troubles import troubles

    found = [f"{history.name}: {trouble}" for history in histories for trouble in troubles(history)]
    curves = elo_curves(histories)
    every_curve = [curve for at_readouts in curves.values() for curve in at_readouts]
    answers = [answers_for(h, [c for c in every_curve if c.history is h]) for h in histories]
    files.write(path, "\n".join(page_lines(histories, curves, answers)).encode(errors="replace"))
    return ReportResult(str(path), found, answers)
