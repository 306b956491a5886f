"""The parts of a running loop, and what it has spent. The learner changes them; listeners read."""

from dual_net.directories.working_dir import WorkingDir
from dual_net.training.training_hook import TrainingHook
from rl_loop.learner.call import Call, Spent
from rl_loop.learner.gate import Gate
from rl_loop.learner.publishing import Publisher
from rl_loop.learner.spare_play import SparePlay
from rl_loop.run import metrics, timing
from rl_loop.run.directory import RunDir
from rl_loop.run.game_store import GameStore
from rl_loop.settings import RunSettings
from selfplay import seeds
from selfplay.actors.messages import Usage
from selfplay.game.interface import Game


class LoopState:
    training: TrainingHook  # From the learner's start on.

    def __init__(
        self,
        run: RunDir,
        game: Game,
        settings: RunSettings,
        call: Call,
        clock: timing.Clock,
        seed: int,
    ) -> None:
        """Takes up what the run has stored: its games, its newest model and its spare play."""
        self.run, self.game, self.settings, self.call = run, game, settings, call
        self.clock, self.watch, self.seed = clock, timing.Stopwatch(), seed
        self.usage = Usage()  # Of all actors, in this call.
        self.actors_are_starting = True
        self.work = WorkingDir(run.work, settings, run.settings_file)
        run.clear_leftovers(game)
        last_line = metrics.last(run.metrics)
        self.store = GameStore(run, game, settings.training, last_line)
        # A resumed run has stored more games than before, and so draws new ones from the same seed.
        self.call_seed = seeds.derive(seed, self.store.games)
        self._gate = Gate(game, settings, call, self.call_seed) if settings.loop.gate else None
        self.publisher = Publisher(run, settings, self._gate, self.watch)
        self._first_generation = max(self.publisher.generation, 0)
        self.spare = SparePlay.of(settings, call)
        if settings.as_dict() == run.settings().as_dict():  # Other settings have other costs.
            self.spare.resume(last_line)
        # Threads and workers split sums and batches, which changes their last bits.
        self.learner_threads = (
            1 if call.deterministic else max(1, settings.process.core_count() // 2)
        )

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
        return self.settings.play.readouts_after(samples, self.game.spec, self.spare.depth)

    def lap(self) -> tuple[dict[str, float], int]:
        """The seconds by phase, and the evaluations, since the last lap."""
        seconds = self.watch.lap(
            total=self.clock.seconds(),
            train=self.training.step_seconds,
            checkpoint=self.training.checkpoint_seconds,
            selfplay=self.usage.seconds,
            selfplay_network=self.usage.network_seconds,
            evaluations=self.usage.evaluations,
        )
        evaluations = round(seconds.pop("evaluations"))
        return seconds, evaluations
