"""The command `loop`."""

from typing import TYPE_CHECKING, Annotated, Any

from kosumi_support import files
from kosumi_support.public import public
from rl_loop.learner.call import Budget, Call
from rl_loop.run.directory import RunDir
from rl_loop.run.timing import Clock
from rl_loop.settings import RunSettings

if TYPE_CHECKING:
    from rl_loop.learner.start import LoopResult


@public
def loop(
    run_dir: files.PathLike,
    *,
    minutes: float | None = None,
    generations: int | None = None,
    games: int | None = None,
    steps: int | None = None,
    cpu_minutes: float | None = None,
    deterministic: bool = False,
    warm_start_from: files.PathLike | None = None,
    ray: str | None = None,
    settings: files.PathLike | None = None,
    **flags: Annotated[Any, RunSettings],
) -> "LoopResult":
    """Play and train, generation after generation. Run it again to resume.

    Example:
        kosumi loop runs/9x9 --minutes 10

    Args:
        run_dir: The directory in which the run keeps everything. It is made if it does not exist.
        minutes: Stop after this many minutes. Without any limit, the loop runs until you press
            Ctrl-C.
        generations: Stop after this many more generations.
        games: Stop once the run has played and trained on this many games in all.
        steps: Stop once the run has taken this many training steps in all.
        cpu_minutes: Stop once the run has used this many minutes of processor time in all, summed
            over its cores.
        deterministic: Make the run repeatable, so that it gives exactly the same models each time
            on this machine's CPU. This needs --seed, and either --games or --steps.
        warm_start_from: Start from the weights of this model, which may be for another board size.
        ray: Play through Ray. The value local starts Ray on this machine, and HOST:PORT joins a
            cluster.
        settings: A TOML file of settings. A flag overrides the same setting in the file.
    """
    clock = Clock()
    asked = RunSettings.from_user(settings, flags)
    call = Call(Budget(minutes, generations, games, steps, cpu_minutes), deterministic, ray)
    run = RunDir(files.local_run_dir(run_dir))

    from rl_loop.learner import start  # It needs TensorFlow, which --help does not.

    return start.run_loop(run, asked, warm_start_from, call, clock)
