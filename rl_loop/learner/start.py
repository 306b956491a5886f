"""Starts the loop: opens the run, checks that it can work here, and hands over to the learner."""

import contextlib
import logging
from dataclasses import dataclass

from dual_net import gpus
from dual_net.steps.validator import check_plugins
from kosumi_support import files, interrupts
from kosumi_support.errors import RunError
from rl_loop.learner import batch_growth
from rl_loop.learner.actors import Actors
from rl_loop.learner.call import Call
from rl_loop.learner.display import Display
from rl_loop.learner.learner import Learner
from rl_loop.learner.memory import RunMemory
from rl_loop.learner.metrics_log import MetricsLog
from rl_loop.learner.report_updater import ReportUpdater
from rl_loop.learner.state import LoopState
from rl_loop.run import creation, generation_log, metrics, resuming
from rl_loop.run.directory import RunDir
from rl_loop.run.timing import Clock
from rl_loop.settings import RunSettings
from selfplay import seeds
from selfplay.actors import launch

log = logging.getLogger("kosumi")


@dataclass(frozen=True)
class LoopResult:
    generation: int
    games: int  # Of the whole run, as are the step and the positions.
    positions: int
    step: int
    model: str  # The one now playing.
    seconds: float  # Of this call.
    cpu_minutes: float  # Of the whole run.


def run_loop(
    run: RunDir,
    asked: RunSettings,
    warm_start_from: files.PathLike | None,
    call: Call,
    clock: Clock,
) -> LoopResult:
    """`asked` has only what the user gave in this call."""
    files.output_dir(run.path)
    run.finish_creation()
    new = None if run.has_begun() else creation.plan_in(run, asked, warm_start_from)
    if new:
        game, settings = new.game, new.settings
    else:
        game, settings = resuming.game_and_settings(run, asked)
        if warm_start_from is not None:
            log.info("%s has begun already, so it resumes and takes no warm start.", run.path)

    # Whatever could refuse the command comes before the run is created or changed.
    process, size = call.process_settings(settings), settings.network.board_size
    gpu_count, seed = gpus.for_training(process.device), process.draw_seed()
    if new and not call.deterministic:  # Such a run is the same on any number of cores.
        settings = batch_growth.with_largest_batch(settings, gpu_count)
    memory = RunMemory.of(settings, call, on_gpu=gpu_count > 0)
    if new:
        settings = memory.with_window_that_fits(settings, game)
    last_line = metrics.last(run.metrics)
    memory.require(settings.training, last_line.get("positions", 0), asked)
    check_plugins(settings.network, settings.training)

    with (
        launch.actor_launcher(
            settings.workers, process, size, call.ray, call.deterministic
        ) as start,
        files.sole_writer(run.path),
    ):
        log.info("%s runs with seed %d.", run.path, seed)
        if new:
            creation.create(run, new._replace(settings=settings), seeds.derive(seed, 0))
        with files.sole_writer(run.work):
            run.clear_leftovers(game)  # An earlier call may have been killed.
            last_line = generation_log.repair(run, last_line) or last_line
            state = LoopState(run, game, settings, call, clock, seed, last_line, gpu_count)
            _run_learner(state, start, memory)
    assert state.publisher.playing
    return LoopResult(
        generation=state.publisher.generation,
        games=state.store.games,
        positions=state.store.positions,
        step=state.training.step,
        model=str(state.publisher.playing.path),
        seconds=clock.seconds(),
        cpu_minutes=state.cpu_seconds() / 60,
    )


def _run_learner(state: LoopState, start_workers: launch.StartWorkers, memory: RunMemory) -> None:
    room, training = memory.room(), state.settings.training
    with interrupts.deferred() as interrupted, contextlib.ExitStack() as to_close:

        def must_stop() -> bool:
            return interrupted() or len(state.store.window) > room

        actors = to_close.enter_context(contextlib.closing(Actors(state, start_workers)))
        actors.broadcast_model()  # They can play while the learner builds its graph.
        listeners = [MetricsLog(state), Display(state)]
        if state.settings.loop.report:
            listeners.append(ReportUpdater(state, must_stop))
        for listener in listeners:
            to_close.callback(listener.close)
        Learner(state, actors, listeners, must_stop).run()
    if len(state.store.window) > room:
        raise RunError(f"The run has saved its work and stopped. {memory.shortage(training)}")
