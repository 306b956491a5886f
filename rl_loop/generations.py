"""The loop itself: one long training, between whose steps games arrive and models leave."""

import contextlib
import logging
import math
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from dual_net import input_fn, machine
from dual_net.backlog import Backlog
from dual_net.checkpoints import Snapshot
from dual_net.errors import RunError
from dual_net.fitting import fit
from dual_net.rows import Rows
from dual_net.settings import ProcessSettings
from dual_net.trainer import Trainer
from rl_loop import metrics, thinning, timing
from rl_loop.display import Display
from rl_loop.experience import Experience
from rl_loop.pacing import Pace, first_positions
from rl_loop.publishing import Gate, Publisher
from rl_loop.reporting.upkeep import Upkeep
from rl_loop.run_dir import RunDir
from rl_loop.settings import LoopSettings
from selfplay import games, seats
from selfplay.protocol import StartWorkers
from selfplay.settings import PlaySettings, WorkerSettings

log = logging.getLogger("kosumi")

# There is a worker for every core. They yield to the trainer, and take up what it leaves.
WORKER_NICENESS = 15
WAIT_SECONDS = 0.1


class Limits(NamedTuple):
    started: float
    seconds: float
    generations: float


class Generations:
    def __init__(
        self,
        run: RunDir,
        values: Mapping[str, Any],
        experience: Experience,
        limits: Limits,
        interrupted: Callable[[], bool],
    ) -> None:
        self._run, self._limits, self._interrupted = run, limits, interrupted
        self._settings, self._play = LoopSettings.pick(values), PlaySettings.pick(values)
        self._experience, self._work = experience, experience.work
        process = ProcessSettings.pick(values)
        self._seed, self._cores = machine.seed_of(process), machine.cores_of(process)
        # A resumed run has stored more games than before, and so draws new ones from the same seed.
        self._stream = games.derive(self._seed, self._experience.games)
        gate, self._watch = None, timing.Stopwatch()
        if self._settings.gate:
            size = self._work.network.board_size
            places = seats.for_matches(WorkerSettings.pick(values), process, size)
            gate = Gate(self._settings, self._play.komi, places, self._stream, interrupted)
        self._publisher = Publisher(run, self._work, gate, self._watch)
        self._last_generation = max(self._publisher.generation, 0) + limits.generations
        # These three wait for the checkpoint to be restored.
        self._pace: Pace | None = None
        self._published_step = self._first_samples = 0
        self._playing = True
        self._effort = games.Effort()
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
        order = games.Order(self._play, self._settings.holdout_pct, self._stream)
        self._pool = start_workers(order, range(sys.maxsize), WORKER_NICENESS)
        with (
            contextlib.closing(self._pool),
            Display() as self._display,
            Upkeep(self._run) as self._upkeep,
        ):
            try:
                if self._publisher.playing:
                    self._pool.broadcast(self._publisher.playing)
                trainer = fit(
                    self._work,
                    lambda: input_fn.batches_of(self._batches, self._work.network.input_shape),
                    self._go_on,
                    seed=self._stream,
                    threads=max(1, self._cores // 2),
                    on_gpu=on_gpu,
                    warm_start=warm_start,
                    store_settings=store_settings,
                )
            finally:
                self._pool.close()
                self._experience.writer.flush()
            if self._settings.report:
                self._upkeep.finish(self._interrupted)
        assert self._publisher.playing
        return {
            "generation": self._publisher.generation,
            "games": self._experience.games,
            "positions": self._experience.positions,
            "step": trainer.step,
            "model": str(self._publisher.playing.path),
        }

    def _batches(self) -> Iterator[Rows]:
        random = np.random.default_rng(self._stream)
        while True:
            yield self._experience.window.sample(self._work.training.batch_size, random)

    def _go_on(self, trainer: Trainer) -> bool:
        """Called before each training step. Returns once there are games enough for it."""
        experience, playing = self._experience, self._publisher.playing
        if self._pace is None:
            backlog = Backlog(self._work, trainer.step, trainer.samples)
            owed = backlog.take_up_run()
            backlog.store()
            self._pace = Pace(self._work.training, experience.positions, trainer.samples, owed)
            self._published_step = min(self._publisher.newest_step(), trainer.step)
            self._first_samples = trainer.samples
        if not playing or trainer.step >= self._settings.generation_end(self._published_step):
            self._publish(trainer)
        timeout = 0.0
        while not self._interrupted() and self._publisher.generation < self._last_generation:
            if self._elapsed() >= self._limits.seconds:
                if trainer.step > self._published_step:
                    self._publish(trainer)
                break
            try:
                self._take_games(timeout)
            except RunError:  # The workers are lost, but the training so far is sound.
                trainer.save()
                raise
            if self._settings.report:
                self._upkeep.tend()
            self._display.update(self._publisher.generation, lambda: self._status(trainer))
            state = experience.positions, trainer.samples, len(experience.window)
            self._let_play(self._pace.may_play(*state, self._playing))
            if self._pace.may_train(*state):
                return True
            timeout = WAIT_SECONDS
        return False

    def _let_play(self, playing: bool) -> None:
        self._watch.note_players(were_paused=not self._playing)
        if playing != self._playing:
            self._pool.broadcast(games.RESUME if playing else games.PAUSE)
        self._playing = playing

    def _take_games(self, timeout: float) -> None:
        with self._watch.timing("wait" if timeout else "records"):
            for message in self._pool.receive(timeout):
                if isinstance(message, games.Game):
                    self._experience.add(message)
                else:
                    self._effort += message
        with self._watch.timing("records"):
            self._experience.writer.flush_if_due()

    def _publish(self, trainer: Trainer) -> None:
        with self._watch.timing("records"):
            self._experience.writer.flush()
        snapshot, before = trainer.save(), self._publisher.playing
        published = self._publisher.publish(snapshot)
        if published is None:
            return
        self._published_step = trainer.step
        playing = self._publisher.playing
        assert playing
        if playing is not before:
            self._pool.broadcast(playing)
        if self._settings.thin_models:
            thinning.thin(self._run, playing.path)
        costs = {
            "train": trainer.costs.take() or None,
            "holdout": self._publisher.validate_if_due(snapshot, self._experience.holdout.rows()),
        }
        self._shown |= {name: figures for name, figures in costs.items() if figures}
        line = self._line(trainer)
        line["bottleneck"], in_words = timing.bottleneck(line["seconds"])
        self._shown["bottleneck"] = line["evaluations"] and in_words
        metrics.append(self._run.metrics, line | published | costs)

    def _line(self, trainer: Trainer) -> dict[str, Any]:
        seconds = self._watch.lap(
            total=self._elapsed(),
            train=trainer.step_seconds,
            checkpoint=trainer.checkpoint_seconds,
            selfplay=self._effort.seconds,
            selfplay_network=self._effort.network_seconds,
            report=self._upkeep.seconds,
            evaluations=self._effort.evaluations,
        )
        return {
            "generation": self._publisher.generation,
            "time": time.time(),
            "run_seconds": round(self._experience.earlier_seconds + self._elapsed(), 3),
            "seed": self._seed,
            "step": trainer.step,
            "samples": trainer.samples,
            "readouts": self._play.readouts_after(trainer.samples, self._work.network.board_size),
            "blocks": trainer.network.blocks,
            "channels": trainer.network.channels,
            **self._experience.figures(),
            "evaluations": seconds.pop("evaluations"),
            "seconds": seconds,
        }

    def _status(self, trainer: Trainer) -> dict[str, Any]:
        elapsed = self._elapsed()
        left = self._limits.seconds - elapsed
        if (to_go := self._last_generation - self._publisher.generation) < self._limits.generations:
            left = min(left, to_go * elapsed / (self._limits.generations - to_go))
        return {
            "generation": self._publisher.generation,
            "step": trainer.step,
            "network": f"{trainer.network.blocks} blocks of {trainer.network.channels}",
            **self._experience.figures(),
            **self._shown,
            "first_positions": first_positions(self._work.training),
            "games_per_second": self._experience.writer.games / elapsed,
            "evaluations_per_second": self._effort.evaluations / elapsed,
            "samples_per_second": (trainer.samples - self._first_samples) / elapsed,
            "seconds_left": None if left == math.inf else max(left, 0),
        }

    def _elapsed(self) -> float:
        return time.monotonic() - self._limits.started
