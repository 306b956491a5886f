"""The learner: one long training, between whose steps games arrive and models leave."""

import contextlib
import logging
import math
import sys
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from dual_net import towers
from dual_net.data import input_fn
from dual_net.data.schema import Rows
from dual_net.settings import ProcessSettings
from dual_net.training.backlog import Backlog
from dual_net.training.checkpoints import Snapshot
from dual_net.training.training_hook import TrainingHook
from dual_net.training.training_loop import run_training
from kosumi_support.errors import RunError
from rl_loop.learner.budget import Budget
from rl_loop.learner.display import Display
from rl_loop.learner.monitor import Monitor
from rl_loop.learner.pacing import Pace, first_positions
from rl_loop.learner.publishing import Gate, Publisher
from rl_loop.learner.report_updater import ReportUpdater
from rl_loop.learner.spare_play import SparePlay
from rl_loop.run import generation_log, thinning, timing
from rl_loop.run.directory import RunDir
from rl_loop.run.game_store import GameStore
from rl_loop.settings import LoopSettings
from selfplay import seeds
from selfplay.actors import machine_share, messages
from selfplay.actors.launch import StartWorkers
from selfplay.game.interface import Game
from selfplay.settings import PlaySettings, WorkerSettings

log = logging.getLogger("kosumi")

WAIT_SECONDS = 0.1


class Learner:
    def __init__(
        self,
        run: RunDir,
        game: Game,
        values: Mapping[str, Any],
        store: GameStore,
        budget: Budget,
        clock: timing.Clock,
        spare: SparePlay,
        deterministic: bool,
        interrupted: Callable[[], bool],
    ) -> None:
        self._run, self._game, self._interrupted = run, game, interrupted
        self._budget, self._spare = budget, spare
        self._settings, self._play = LoopSettings.pick(values), PlaySettings.pick(values)
        self._store, self._work = store, store.work
        process = ProcessSettings.pick(values)
        self._seed = process.draw_seed()
        # Threads and workers split sums and batches, which changes their last bits.
        self._threads = 1 if deterministic else max(1, process.core_count() // 2)
        # There is an actor for every core, so some have to make way while the learner trains.
        cores = max(process.core_count(), WorkerSettings.pick(values).workers or 0)
        own_cores = towers.count_for(self._threads, self._work.training.batch_size)
        is_on_cluster = spare.actor_cores is None
        self._beside_training = messages.Playing(math.inf if is_on_cluster else cores - own_cores)
        # A resumed run has stored more games than before, and so draws new ones from the same seed.
        self._stream = seeds.derive(self._seed, self._store.games)
        self._counts_at_last_line: tuple[int, int] | None = None
        gate, self._watch = None, timing.Stopwatch()
        if self._settings.gate:
            size = self._work.network.board_size
            shares = machine_share.for_matches(WorkerSettings.pick(values), process, size)
            shares = [shares[0]._replace(gpu=None)] if deterministic else shares
            gate = Gate(game, self._settings, self._play.komi, shares, self._stream, interrupted)
        self._publisher = Publisher(run, self._work, gate, self._watch)
        self._monitor = Monitor(
            budget, clock, self._watch, store, self._publisher, self._spare, self._play, self._seed
        )
        # These wait for the checkpoint to be restored.
        self._pace: Pace | None = None
        self._published_step = 0
        self._playing, self._is_validated = messages.RESUME, True

    def run(
        self,
        start_workers: StartWorkers,
        on_gpu: bool,
        warm_start: Snapshot | None,
        store_settings: Callable[[], None],
    ) -> dict[str, Any]:
        """Returns where the run stands at the end."""
        log.info("%s runs with seed %d.", self._run.path, self._seed)
        assignment = messages.Assignment(
            self._game, self._play, self._settings.holdout_pct, self._stream, self._spare.most_depth
        )
        games = self._budget.games - self._store.games if self._budget.games else sys.maxsize
        self._pool = start_workers(assignment, range(games))
        with (
            contextlib.closing(self._pool),
            contextlib.closing(self._publisher),
            Display() as self._display,
            ReportUpdater(self._run, self._game) as self._report_updater,
        ):
            try:
                if self._publisher.playing:
                    self._pool.broadcast(self._publisher.playing)
                    self._pool.broadcast(messages.Depth(self._spare.depth))
                hook = run_training(
                    self._work,
                    self._input,
                    self._go_on,
                    seed=self._stream,
                    threads=self._threads,
                    on_gpu=on_gpu,
                    warm_start=warm_start,
                    store_settings=store_settings,
                )
                self._display.redraw(self._status(hook))  # This table stays on the screen.
            finally:
                self._pool.close()
                self._store.writer.flush()
            if self._settings.report:
                self._report_updater.finish(self._interrupted)
        is_waiting_for_games = len(self._store.window) < first_positions(self._work.training)
        if is_waiting_for_games and not hook.step:
            log.warning(
                "The run ended before its first training step, which needs %s positions. "
                "Let it play more, or lower --min_window.",
                f"{first_positions(self._work.training):,}",
            )
        assert self._publisher.playing
        return {
            "generation": self._publisher.generation,
            "games": self._store.games,
            "positions": self._store.positions,
            "step": hook.step,
            "model": str(self._publisher.playing.path),
            "cpu_minutes": self._monitor.cpu_seconds() / 60,
        }

    def _input(self) -> input_fn.Batch:
        spec, batch_size = self._work.network.spec, self._work.training.batch_size
        return input_fn.batches_of(self._batches, spec, batch_size)

    def _batches(self) -> Iterator[Rows]:
        random = np.random.default_rng(self._stream)
        while True:
            yield self._store.window.sample(self._work.training.batch_size, random)

    def _go_on(self, hook: TrainingHook) -> bool:
        """Called before each training step. Returns once there are games enough for it."""
        store, playing = self._store, self._publisher.playing
        if self._pace is None:
            backlog = Backlog(self._work, hook.step, hook.samples)
            owed = backlog.take_up_run()
            backlog.store()
            self._pace = Pace(self._work.training, store.positions, hook.samples, owed)
            self._pace.set_reuse(self._spare.reuse, store.positions)
            self._published_step = min(self._publisher.newest_step(), hook.step)
            self._monitor.start(hook)
        if not playing or hook.step >= self._settings.generation_end(self._published_step):
            self._publish(hook)
        timeout = 0.0
        while not self._interrupted():
            if reached := self._reached(hook):
                has_trained = hook.step > self._published_step
                if has_trained and "generations" not in reached:
                    self._publish(hook)
                # The last model is to be validated. If it was not, one more step makes another.
                if has_trained or self._is_validated or not self._pool:
                    log.info("The run has reached its limit of --%s.", reached[0])
                    break
            try:
                self._take_games(timeout)
            except RunError:  # The workers are lost, but the training so far is sound.
                hook.save()
                raise
            if self._settings.report:
                self._report_updater.tend()
            self._display.update(self._publisher.generation, lambda: self._status(hook))
            state = store.positions, hook.samples, len(store.window)
            may_train = self._pace.may_train(*state)
            self._let_play(
                self._pace.may_play(*state, not self._watch.actors_are_paused), may_train
            )
            if may_train:
                return True
            timeout = WAIT_SECONDS
        return False

    def _reached(self, hook: TrainingHook) -> list[str]:
        """The limits that end the run now. --games ends it only once all are trained on."""
        assert self._pace
        store, reached = self._store, self._budget.reached(self._monitor.spent(hook))
        is_behind = self._pace.may_train(store.positions, hook.samples, len(store.window))
        return [name for name in reached if not (name == "games" and is_behind)]

    def _let_play(self, may_play: bool, may_train: bool) -> None:
        """A low priority would also make way for the learner, but for anyone else's job too."""
        self._watch.note_actors(are_paused=not may_play)
        playing = self._beside_training if may_train else messages.RESUME
        playing = playing if may_play else messages.PAUSE
        if playing != self._playing:
            self._pool.broadcast(playing)
        self._playing = playing

    def _take_games(self, timeout: float) -> None:
        with self._watch.timing("wait" if timeout else "records"):
            for message in self._pool.receive(timeout):
                if isinstance(message, messages.FinishedGame):
                    self._store.add(message)
                else:
                    self._monitor.usage += message
        with self._watch.timing("records"):
            self._store.writer.flush_if_due()

    def _publish(self, hook: TrainingHook) -> None:
        with self._watch.timing("records"):
            self._store.writer.flush()
        snapshot, before = hook.save(), self._publisher.playing
        candidate = self._publisher.prepare(snapshot)
        if candidate is None:
            return
        self._published_step = hook.step
        costs = {"train": hook.costs.take() or None, "holdout": None}
        self._is_validated = self._publisher.is_validation_due or bool(self._reached(hook))
        holdout = self._store.holdout_rows()
        if self._is_validated:
            costs["holdout"] = self._publisher.validate(snapshot, holdout, self._store.window)
        line = self._monitor.end_generation(hook, costs, self._report_updater.seconds)
        line["holdout_positions"] = len(holdout)
        with generation_log.recording(self._run, line | candidate.figures | costs):
            self._publisher.store(candidate.model)
        playing = self._publisher.playing
        assert playing
        if playing is not before:
            self._pool.broadcast(playing)
        if self._settings.thin_models:
            thinning.thin(self._run, playing.path)
        self._spend_spare_play(hook, line["seconds"])

    def _spend_spare_play(self, hook: TrainingHook, seconds: Mapping[str, float]) -> None:
        assert self._pace
        positions, before = self._store.positions, self._counts_at_last_line
        self._counts_at_last_line = positions, hook.samples
        if before is None:  # The first generation's time includes the start.
            return
        self._spare.adjust(positions - before[0], hook.samples - before[1], seconds)
        self._pace.set_reuse(self._spare.reuse, positions)
        self._pool.broadcast(messages.Depth(self._spare.depth))

    def _status(self, hook: TrainingHook) -> dict[str, Any]:
        return self._monitor.status(hook, has_actors=bool(self._pool))
