"""The learner: one long training, between whose steps games arrive and models leave."""

import contextlib
import logging
import math
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from dual_net.data import input_fn
from dual_net.data.schema import Rows
from dual_net.settings import ProcessSettings
from dual_net.steps.backlog import Backlog
from dual_net.steps.checkpoints import Snapshot
from dual_net.steps.training_hook import TrainingHook
from dual_net.steps.training_loop import run_training
from dual_net.support.errors import RunError
from rl_loop import timing
from rl_loop.display import Display
from rl_loop.pacing import Pace, first_positions
from rl_loop.publishing import Gate, Publisher
from rl_loop.reports.updater import ReportUpdater
from rl_loop.run import metrics, thinning
from rl_loop.run.directory import RunDir
from rl_loop.run.game_store import GameStore
from rl_loop.settings import LoopSettings
from selfplay import seeds
from selfplay.actors import machine_share, messages
from selfplay.actors.launch import StartWorkers
from selfplay.game import Game
from selfplay.settings import PlaySettings, WorkerSettings

log = logging.getLogger("kosumi")

# There is a worker for every core. They yield to the learner, and take up what it leaves.
WORKER_NICENESS = 15
WAIT_SECONDS = 0.1


class Limits(NamedTuple):
    started: float
    seconds: float
    generations: float


class Learner:
    def __init__(
        self,
        run: RunDir,
        game: Game,
        values: Mapping[str, Any],
        store: GameStore,
        limits: Limits,
        interrupted: Callable[[], bool],
    ) -> None:
        self._game = game
        self._run, self._limits, self._interrupted = run, limits, interrupted
        self._settings, self._play = LoopSettings.pick(values), PlaySettings.pick(values)
        self._store, self._work = store, store.work
        process = ProcessSettings.pick(values)
        self._seed, self._cores = process.draw_seed(), process.core_count()
        # A resumed run has stored more games than before, and so draws new ones from the same seed.
        self._stream = seeds.derive(self._seed, self._store.games)
        gate, self._watch = None, timing.Stopwatch()
        if self._settings.gate:
            size = self._work.network.board_size
            shares = machine_share.for_matches(WorkerSettings.pick(values), process, size)
            gate = Gate(game, self._settings, self._play.komi, shares, self._stream, interrupted)
        self._publisher = Publisher(run, self._work, gate, self._watch)
        self._last_generation = max(self._publisher.generation, 0) + limits.generations
        # These three wait for the checkpoint to be restored.
        self._pace: Pace | None = None
        self._published_step = self._first_samples = 0
        self._playing = True
        self._usage = messages.Usage()
        self._shown: dict[str, Any] = {"train": None, "holdout": None, "bottleneck": None}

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
            self._game, self._play, self._settings.holdout_pct, self._stream
        )
        self._pool = start_workers(assignment, range(sys.maxsize), WORKER_NICENESS)
        with (
            contextlib.closing(self._pool),
            contextlib.closing(self._publisher),
            Display() as self._display,
            ReportUpdater(self._run, self._game) as self._report_updater,
        ):
            try:
                if self._publisher.playing:
                    self._pool.broadcast(self._publisher.playing)
                hook = run_training(
                    self._work,
                    lambda: input_fn.batches_of(self._batches, self._work.network.spec),
                    self._go_on,
                    seed=self._stream,
                    threads=max(1, self._cores // 2),
                    on_gpu=on_gpu,
                    warm_start=warm_start,
                    store_settings=store_settings,
                )
            finally:
                self._pool.close()
                self._store.writer.flush()
            if self._settings.report:
                self._report_updater.finish(self._interrupted)
        assert self._publisher.playing
        return {
            "generation": self._publisher.generation,
            "games": self._store.games,
            "positions": self._store.positions,
            "step": hook.step,
            "model": str(self._publisher.playing.path),
        }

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
            self._published_step = min(self._publisher.newest_step(), hook.step)
            self._first_samples = hook.samples
        if not playing or hook.step >= self._settings.generation_end(self._published_step):
            self._publish(hook)
        timeout = 0.0
        while not self._interrupted() and self._publisher.generation < self._last_generation:
            if self._elapsed() >= self._limits.seconds:
                if hook.step > self._published_step:
                    self._publish(hook)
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
            self._let_play(self._pace.may_play(*state, self._playing))
            if self._pace.may_train(*state):
                return True
            timeout = WAIT_SECONDS
        return False

    def _let_play(self, playing: bool) -> None:
        self._watch.note_players(were_paused=not self._playing)
        if playing != self._playing:
            self._pool.broadcast(messages.RESUME if playing else messages.PAUSE)
        self._playing = playing

    def _take_games(self, timeout: float) -> None:
        with self._watch.timing("wait" if timeout else "records"):
            for message in self._pool.receive(timeout):
                if isinstance(message, messages.FinishedGame):
                    self._store.add(message)
                else:
                    self._usage += message
        with self._watch.timing("records"):
            self._store.writer.flush_if_due()

    def _publish(self, hook: TrainingHook) -> None:
        with self._watch.timing("records"):
            self._store.writer.flush()
        snapshot, before = hook.save(), self._publisher.playing
        published = self._publisher.publish(snapshot)
        if published is None:
            return
        self._published_step = hook.step
        playing = self._publisher.playing
        assert playing
        if playing is not before:
            self._pool.broadcast(playing)
        if self._settings.thin_models:
            thinning.thin(self._run, playing.path)
        costs = {
            "train": hook.costs.take() or None,
            "holdout": self._publisher.validate_if_due(snapshot, self._store.holdout.rows()),
        }
        self._shown |= {name: figures for name, figures in costs.items() if figures}
        line = self._line(hook)
        line["bottleneck"], in_words = timing.bottleneck(line["seconds"])
        self._shown["bottleneck"] = in_words if line["evaluations"] else None
        metrics.append(self._run.metrics, line | published | costs)

    def _line(self, hook: TrainingHook) -> dict[str, Any]:
        seconds = self._watch.lap(
            total=self._elapsed(),
            train=hook.step_seconds,
            checkpoint=hook.checkpoint_seconds,
            selfplay=self._usage.seconds,
            selfplay_network=self._usage.network_seconds,
            report=self._report_updater.seconds,
            evaluations=self._usage.evaluations,
        )
        return {
            "generation": self._publisher.generation,
            "time": time.time(),
            "run_seconds": round(self._store.earlier_seconds + self._elapsed(), 3),
            "seed": self._seed,
            "step": hook.step,
            "samples": hook.samples,
            "readouts": self._play.readouts_after(hook.samples, self._work.network.spec),
            "blocks": hook.network.blocks,
            "channels": hook.network.channels,
            **self._store.figures(),
            "evaluations": seconds.pop("evaluations"),
            "seconds": seconds,
        }

    def _status(self, hook: TrainingHook) -> dict[str, Any]:
        elapsed = self._elapsed()
        left = self._limits.seconds - elapsed
        if (to_go := self._last_generation - self._publisher.generation) < self._limits.generations:
            left = min(left, to_go * elapsed / (self._limits.generations - to_go))
        return {
            "generation": self._publisher.generation,
            "step": hook.step,
            "network": f"{hook.network.blocks} blocks of {hook.network.channels}",
            **self._store.figures(),
            **self._shown,
            "first_positions": first_positions(self._work.training),
            "games_per_second": self._store.writer.games / elapsed,
            "evaluations_per_second": self._usage.evaluations / elapsed,
            "samples_per_second": (hook.samples - self._first_samples) / elapsed,
            "seconds_left": None if left == math.inf else max(left, 0),
        }

    def _elapsed(self) -> float:
        return time.monotonic() - self._limits.started
