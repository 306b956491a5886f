"""`loop`: checks what was asked for, settles the run's settings, and starts the generations."""

import logging
import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from dual_net import files, gpus, interrupts, model, options
from dual_net.errors import UserError
from dual_net.settings import NetworkSettings, ProcessSettings, TrainSettings
from dual_net.working_dir import WorkingDir
from rl_loop import metrics
from rl_loop.run_dir import RunDir
from rl_loop.settings import GROUPS
from selfplay import protocol
from selfplay.settings import WorkerSettings

log = logging.getLogger("kosumi")


@dataclass(frozen=True)
class LoopResult:
    generation: int
    games: int  # Of the whole run, as are the step and the positions.
    positions: int
    step: int
    model: str  # The one now playing.
    seconds: float  # Of this call.


def loop(
    run_dir: files.PathLike,
    *,
    minutes: float | None = None,
    generations: int | None = None,
    warm_start_from: files.PathLike | None = None,
    ray: str | None = None,
    settings: files.PathLike | None = None,
    **flags: Any,
) -> LoopResult:
    """Starts or resumes a run, for `minutes` or `generations` more, or until interrupted."""
    started = time.monotonic()
    values = options.chosen(GROUPS, settings, flags)
    if minutes is not None:
        options.checked("minutes", minutes, float, (0.001, math.inf))
    if generations is not None:
        options.checked("generations", generations, int, (1, math.inf))
    run = RunDir(files.output_dir(files.local_run_dir(run_dir)))
    _refuse_foreign(run)
    stored = run.stored_settings()
    values = options.layered(GROUPS, stored, values, run.path) if stored else values
    recorded = metrics.last(run.metrics)
    process = ProcessSettings.pick(values)
    on_gpu = gpus.for_training(process.device)
    values, warm_start = _completed(run, values, warm_start_from)
    network, spread = NetworkSettings.pick(values), WorkerSettings.pick(values)

    from dual_net.validation import check_plugins
    from rl_loop.experience import Experience
    from rl_loop.generations import Generations, Limits

    work = WorkingDir(run.work, network, TrainSettings.pick(values))
    check_plugins(work.network, work.training)
    limits = Limits(started, 60 * (minutes or math.inf), generations or math.inf)
    with (
        protocol.machines(spread, process, network.board_size, ray) as start_workers,
        files.sole_writer(run.path),
        files.sole_writer(run.work),
    ):
        groups = [group.pick(values) for group in GROUPS]
        if groups != [group.pick(stored) for group in GROUPS] or not _is_complete(stored, groups):
            options.write(run.settings, groups)
        run.clear_leftovers()
        experience = Experience(run, work, recorded)  # Until here, a signal finds nothing to save.
        with interrupts.deferred() as interrupted:
            turns = Generations(run, values, experience, limits, interrupted)
            ended = turns.run(start_workers, on_gpu, warm_start)
    return LoopResult(**ended, seconds=time.monotonic() - started)


def _is_complete(stored: dict[str, Any], groups: Sequence[options.Settings]) -> bool:
    """A file that says it all is left as it is, with the user's comments."""
    return all(name in stored for group in groups for name in group.as_dict())


def _refuse_foreign(run: RunDir) -> None:
    ours = (run.work, run.models, run.metrics, run.games.records, run.path / model.WORK_SETTINGS)
    if not run.exists() and (found := next((path for path in ours if path.exists()), None)):
        raise UserError(
            f"{run.path} has {found.name} but no {run.settings.name}, so it is no run to resume. "
            "Choose a new directory, or put the file back."
        )


def _completed(
    run: RunDir, values: dict[str, Any], warm_start_from: files.PathLike | None
) -> tuple[dict[str, Any], Any]:
    """`values` with the run's network and, for a new run, the weights that it inherits."""
    from dual_net import checkpoints, starting

    if not checkpoints.listed(run.work) and max(run.generations(), default=0) == 0:
        return starting.initial_settings(values, warm_start_from)
    if not checkpoints.listed(run.work):
        raise UserError(
            f"{run.work} has no checkpoint. Go on in a new directory, with "
            f"--warm_start_from {run.path}."
        )
    if warm_start_from is not None:
        log.info("%s has begun already, so it resumes and takes no warm start.", run.path)
    # This catches a settings.toml whose network was edited by hand.
    work = WorkingDir.open(run.work, NetworkSettings.pick(values).as_dict())
    return values | work.network.as_dict(), None
