"""The command `report`."""

from typing import TYPE_CHECKING, Annotated

from kosumi_support import file_system, files
from kosumi_support.errors import UserError
from kosumi_support.public import public
from rl_loop.run.directory import RunDir

if TYPE_CHECKING:
    from rl_loop.reports.page import ReportResult


@public
def report(
    *run_dirs: Annotated[files.PathLike, "RUN_DIR..."],
    output: files.PathLike | None = None,
    game: files.PathLike | None = None,
) -> "ReportResult":
    """Write a page on how a run is going, or on several side by side.

    Example:
        kosumi report runs/9x9

    Args:
        run_dir: The run to report on, or several to compare.
        output: The file to write. Default: report.html in the run, or for several runs,
            comparison.html in the first.
        game: If the game is your own, give its Python file here.
    """
    from rl_loop.reports import page  # It needs Matplotlib and Numba, which --help does not.

    if not run_dirs:
        raise UserError("report needs a run directory.")
    runs = [RunDir.open(path) for path in run_dirs]
    default = runs[0].report if len(runs) == 1 else runs[0].path / "comparison.html"
    path = default if output is None else files.path_of(output)
    if path.suffix.lower() not in (".html", ".htm") or file_system.is_dir(path):
        raise UserError(f"--output names the page, such as report.html, not {path}.")
    files.output_dir(path.parent)
    return page.write_report(page.histories_of(runs, game), path)
