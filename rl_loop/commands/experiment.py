"""The command `experiment`."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from kosumi_support import files
from kosumi_support.public import public

if TYPE_CHECKING:
    from rl_loop.experiments.stages import ExperimentResult


@public
def experiment(
    plan: files.PathLike | Mapping[str, Any],
    out: files.PathLike,
    *,
    cores: int | None = None,
    ray: str | None = None,
    dry_run: bool = False,
) -> "ExperimentResult":
    """Compare variants on several seeds, or sweep many settings at once. Run it again to resume.

    Example:
        kosumi experiment examples/against_alphazero.toml runs/experiment

    Args:
        plan: A TOML file that gives the number of seeds, a budget, and a table [arms.NAME] of
            settings for each variant to compare. The first arm is the baseline. For a sweep, it
            has a table [vary] in place of the arms. In Python, it may be a dict.
            docs/experiments.md has the details.
        out: The directory for the runs and the results.
        cores: The number of cores to use. Default: all that this process may use.
        ray: Train through Ray. The value local starts Ray on this machine, and HOST:PORT joins a
            cluster.
        dry_run: Only check the plan, and say how long it should take.
    """
    from rl_loop.experiments import stages  # It needs Matplotlib and more, which --help does not.

    return stages.run(plan, out, cores, ray, dry_run)
