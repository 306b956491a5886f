"""`loop`: checks what was asked for, settles the run's settings, and starts the generations."""

import logging
import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated, Any

from dual_net import gpus
from dual_net.directories import named_code, path_kinds, stored_settings
from dual_net.directories.working_dir import WorkingDir
from dual_net.settings import (
    NetworkSettings,
    ProcessSettings,
    TrainSettings,
    used_by,
)
from kosumi_support import checks, files, interrupts, machine, setting_groups
from kosumi_support.errors import RunError, UserError
from rl_loop import game_settings
from rl_loop.learner import spare_play
from rl_loop.learner.budget import Budget
from rl_loop.run import metrics
from rl_loop.run.directory import RunDir
from rl_loop.run.timing import Clock
from rl_loop.run_memory import RunMemory
from rl_loop.settings import GROUPS
from selfplay.actors import launch
from selfplay.actors.lockstep import ROUNDS_AHEAD
from selfplay.actors.through_ray.ray_cluster import LOCAL
from selfplay.game import choice
from selfplay.game.interface import Game
from selfplay.settings import PlaySettings, WorkerSettings

if TYPE_CHECKING:
    from dual_net.training.checkpoints import Snapshot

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
    **flags: Annotated[Any, GROUPS],
) -> LoopResult:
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
    asked = setting_groups.chosen(GROUPS, settings, flags)
    budget = Budget(minutes, generations, games, steps, cpu_minutes)
    run = RunDir(files.local_run_dir(run_dir))
    files.output_dir(run.path)
    if not run.exists():
        run.refuse_remains()
    stored = game_settings.by_name(run.stored_settings())
    values = game_settings.by_name(asked)
    if path_kinds.checkpoints_in(run.work):
        choice.refuse_other_game(NetworkSettings.pick(stored).game, asked.get("game"))
    if stored:
        values = setting_groups.layered(GROUPS, stored, values, run.path)
    recorded = metrics.last(run.metrics)
    process = ProcessSettings.pick(values)
    if checks.checked("deterministic", deterministic, bool):
        check_repeatable(budget, process, ray)
        process = replace(process, device="cpu")
    on_gpu = gpus.for_training(process.device)
    named_code.require(run.path, values, asked)
    has_window = values.get("max_window") is not None
    game, values, warm_start = _completed(run, values, asked, warm_start_from)
    choice.refuse_unused(game, asked)
    usual = _usual_settings(game)
    values = values | {"spare_play": spare_play.to_store(values, asked, usual)}
    network, worker_settings = NetworkSettings.pick(values), WorkerSettings.pick(values)

    from dual_net.steps.validator import check_plugins
    from rl_loop.learner.learner import Learner
    from rl_loop.run.game_store import GameStore

    size = network.board_size
    # The surplus is measured by the clock, which differs from run to run.
    spent_on = "none" if deterministic else spare_play.to_use(values, usual)
    spare = spare_play.SparePlay(spent_on, TrainSettings.pick(values), _actor_cores(values, ray))
    # A deterministic run repeats with any number of workers, so its window counts on the most.
    counted = values | ({"workers": ROUNDS_AHEAD, "device": "cpu"} if deterministic else {})
    memory = RunMemory.of(counted, on_gpu, ray in (None, LOCAL), spare.most_depth)
    if not has_window and "max_window" not in game.default_settings:
        values["max_window"] = memory.default_window(TrainSettings.pick(values))
    rules = game.rules_in(PlaySettings.pick(values))
    work = WorkingDir(run.work, network, TrainSettings.pick(values), rules)
    memory.require(work.training, recorded.get("positions", 0), asked)
    if work.training.max_window > (room := memory.room()):
        log.warning("The run will stop when the memory is full. %s", memory.shortage(work.training))
    check_plugins(work.network, work.training)
    keeps_its_settings = all(values[name] == stored.get(name) for name in asked)
    if keeps_its_settings:  # Other settings have other costs, and so another surplus.
        spare.resume(recorded)
    with (
        launch.actor_launcher(worker_settings, process, size, ray, deterministic) as start_workers,
        files.sole_writer(run.path),
        files.sole_writer(run.work),
    ):

        def store_settings() -> None:
            _store_run_settings(run, game, stored, values)
            work.store()

        if warm_start is not None and warm_start_from is not None:
            files.write(run.warm_start, os.fsencode(warm_start_from) + b"\n")
        if not path_kinds.checkpoints_in(run.work):
            store_settings()
        run.clear_leftovers()
        store = GameStore(run, work, recorded)  # Until here, a signal finds nothing to save.
        with interrupts.deferred() as interrupted:

            def must_stop() -> bool:
                return interrupted() or len(store.window) > room

            learner = Learner(
                run, game, values, store, budget, clock, spare, deterministic, must_stop
            )
            ended = learner.run(start_workers, on_gpu, warm_start, store_settings)
    if len(store.window) > room:
        raise RunError(f"The run has saved its work and stopped. {memory.shortage(work.training)}")
    return LoopResult(**ended, seconds=clock.seconds())


def check_repeatable(budget: Budget, process: ProcessSettings, ray: str | None) -> None:
    budget.check_repeatable()
    if process.seed is None:
        raise UserError("--deterministic needs a --seed, which is what makes two runs alike.")
    if ray is not None or process.device == "gpu":
        raise UserError(
            "--deterministic holds on one machine's CPU only. Leave out --ray and --device gpu."
        )


def check_new_run(
    asked: Mapping[str, Any], warm_start_from: files.PathLike | None
) -> tuple[Game, dict[str, Any], "Snapshot | None"]:
    """Refuses what `loop` would refuse for a new run. Returns its game, settings and warm start.

    The window is not yet fitted to the memory, so the settings are the same on every machine.
    """
    from dual_net.steps.validator import check_plugins

    values = game_settings.by_name(asked)
    on_gpu = gpus.for_training(ProcessSettings.pick(values).device)
    game, values, warm_start = _new_run(values, asked.get("game"), warm_start_from)
    training = TrainSettings.pick(values)
    RunMemory.of(values, on_gpu, plays_here=True, depth=1.0).require(training, 0, asked)
    check_plugins(NetworkSettings.pick(values), training)
    values |= {"spare_play": spare_play.to_store(values, asked, _usual_settings(game))}
    return game, values, warm_start


def _usual_settings(game: Game) -> dict[str, Any]:
    usual = {name: value for group in GROUPS for name, value in group().as_dict().items()}
    return usual | dict(game.default_settings)


def _actor_cores(values: Mapping[str, Any], ray: str | None) -> int | None:
    """The cores that the actors can use, or None on a cluster."""
    if ray not in (None, LOCAL):
        return None
    cores = min(ProcessSettings.pick(values).core_count(), machine.allowed_cores())
    return min(cores, WorkerSettings.pick(values).workers or cores)


def _store_run_settings(
    run: RunDir, game: Game, stored: Mapping[str, Any], values: Mapping[str, Any]
) -> None:
    """A file that would change in nothing is left as it is, with the user's comments."""
    groups = [group.pick(values) for group in GROUPS]
    is_whole = stored_settings.LAST_SETTING in stored
    if is_whole and groups == [group.pick(stored) for group in GROUPS]:
        return
    complete = {name: value for group in groups for name, value in group.as_dict().items()}
    stored_settings.write(run.settings, used_by(game.spec, complete))


def _new_run(
    values: dict[str, Any], asked_game: str | None, warm_start_from: files.PathLike | None
) -> tuple[Game, dict[str, Any], "Snapshot | None"]:
    from dual_net.steps import new_network

    with_file = values if asked_game is None else values | {"game": asked_game}
    game, implied = game_settings.choose(with_file, warm_start_from)
    completed, warm_start = new_network.initial_settings(
        values | implied, warm_start_from, continues_schedules=True
    )
    return game, completed, warm_start


def _completed(
    run: RunDir,
    values: dict[str, Any],
    asked: Mapping[str, Any],
    warm_start_from: files.PathLike | None,
) -> tuple[Game, dict[str, Any], "Snapshot | None"]:
    """The run's game, `values` with its network and, for a new run, the weights it inherits."""
    asked_game = asked.get("game")
    has_checkpoint = bool(path_kinds.checkpoints_in(run.work))
    has_trained = max(run.generations(), default=0) > 0
    if not has_checkpoint and not has_trained:
        _refuse_forgotten_warm_start(run, warm_start_from)
        began_cold = path_kinds.is_working_dir(run.work) and not run.warm_start.exists()
        if began_cold and warm_start_from is not None:
            values = _without_cold_schedules(values, asked)
        if asked_game is None and "game" in values:
            game_settings.require_built_in(values["game"], run.settings)
        game, values, warm_start = _new_run(values, asked_game, warm_start_from)
        named_code.remember(run.path, values)  # A warm start brings the network named for it.
        return game, values, warm_start
    if not has_checkpoint:
        raise UserError(
            f"{run.work} has no checkpoint. Go on in a new directory, with "
            f"--warm_start_from {run.path}."
        )
    if warm_start_from is not None:
        log.info("%s has begun already, so it resumes and takes no warm start.", run.path)
    # This catches a settings.toml whose network was edited by hand.
    work = WorkingDir.open(run.work, NetworkSettings.pick(values).as_dict())
    named_code.require(run.path, work.network.as_dict(), asked)
    return choice.game_of(work.network, asked_game), values | work.network.as_dict(), None


def _refuse_forgotten_warm_start(run: RunDir, warm_start_from: files.PathLike | None) -> None:
    """For a run without a checkpoint, which would otherwise go on from random weights."""
    if run.warm_start.exists() and warm_start_from is None:
        raise UserError(
            f"{run.path} began as a warm start, but stopped before it had stored any weights. "
            f"Give --warm_start_from again, or start in a new directory. {run.warm_start} names "
            "the model that it began from."
        )


def _without_cold_schedules(values: Mapping[str, Any], asked: Mapping[str, Any]) -> dict[str, Any]:
    """Leaves out the schedules that a start from random weights stored at their defaults.

    They would pass for the user's choice, and the warm start could not set its own.
    """
    from dual_net.steps.new_network import SET_BY_WARM_START

    usual = TrainSettings().as_dict()
    unset = {name for name in SET_BY_WARM_START if values.get(name) == usual[name]} - asked.keys()
    return {name: value for name, value in values.items() if name not in unset}
