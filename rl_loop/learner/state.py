"""The parts of a running loop, and what it has spent. The learner changes them; listeners read."""

from collections.abc import Mapping
from typing import Any

from dual_net.directories.working_dir import WorkingDir
from dual_net.training.training_hook import TrainingHook
from rl_loop.learner.batch_growth import BatchSchedule
from rl_loop.learner.call import Call, Spent
from rl_loop.learner.core_split import CoreSplit
from rl_loop.learner.gate import Gate
from rl_loop.learner.publishing import Publisher
from rl_loop.learner.spare_play import SparePlay
from rl_loop.run import timing
from rl_loop.run.directory import RunDir
from rl_loop.run.game_store import GameStore
from rl_loop.settings import RunSettings
from selfplay import seeds
from selfplay.actors.messages import Usage
from selfplay.game.interface import Game


class LoopState:
    training: TrainingHook  # Its step, samples and network. The learner sets it at its start.

    def __init__(
        self,
        run: RunDir,
        game: Game,
        settings: RunSettings,
        call: Call,
        clock: timing.Clock,
        seed: int,
        last_line: Mapping[str, Any],
        gpus: int,
    ) -> None:
        """Loads the run's games, its newest model, and what its last line of metrics says."""
        self.run, self.game, self.settings, self.call = run, game, settings, call
        self.clock, self.stopwatch, self.seed = clock, timing.Stopwatch(), seed
        self.usage = Usage()  # Of all actors, in this call.
        self.actors_are_starting, self._evaluations_at_lap = True, 0
        self.work = WorkingDir(run.work, settings, run.settings_file)
        self.store = GameStore(run, game, settings.training, last_line)
        # A resumed run has stored more games than before, and so draws new ones from the same seed.
        self.call_seed = seeds.derive(seed, self.store.games)
        self._gate = Gate(game, settings, call, self.call_seed) if settings.loop.gate else None
        self.publisher = Publisher(run, self.work, settings.loop, self._gate, self.stopwatch)
        self._first_generation = max(self.publisher.generation, 0)
        self.spare = SparePlay.of(settings, call)
        if settings.as_dict() == run.settings().as_dict():  # After a change, it is measured anew.
            self.spare.resume(last_line)
        self.batches, self.cores = BatchSchedule(settings), CoreSplit(settings, call, gpus)

    @property
    def batch_size(self) -> int:
        """That of the next step."""
        return self.batches.at(self.training.samples).training.batch_size

    def spent(self) -> Spent:
        return Spent(
            minutes=self.clock.seconds() / 60,
            generations=self.publisher.generation - self._first_generation,
            games=self.store.games,
            steps=self.training.step,
            cpu_minutes=self.cpu_seconds() / 60,
        )

    def cpu_seconds(self) -> float:
        """Of the whole run, but without the report, which does nothing for the model."""
        others = self.usage.seconds + (self._gate.cpu_seconds if self._gate else 0)
        return self.store.earlier_cpu_seconds + self.clock.cpu_seconds() + others

    def readouts(self) -> int:
        """Those with which a model of the current weights would play."""
        samples = self.settings.training.inherited_samples + self.training.samples
        return self.settings.play.readouts_after(samples, self.game.spec, self.spare.readout_factor)

    def lap(self) -> tuple[dict[str, float], int]:
        """The seconds by phase, and the evaluations, since the last lap."""
        seconds = self.stopwatch.lap(
            total=self.clock.seconds(),
            train=self.training.step_seconds,
            checkpoint=self.training.checkpoint_seconds,
            selfplay=self.usage.seconds,
            selfplay_network=self.usage.network_seconds,
        )
        before, self._evaluations_at_lap = self._evaluations_at_lap, self.usage.evaluations
        return seconds, self.usage.evaluations - before
