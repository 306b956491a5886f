"""Keeps the figures of a running loop: what it has spent, its metrics and the display's status."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from dual_net.training.training_hook import TrainingHook
from rl_loop.learner.budget import Budget, Spent
from rl_loop.learner.pacing import first_positions
from rl_loop.learner.publishing import Publisher
from rl_loop.learner.spare_play import SparePlay
from rl_loop.run import timing
from rl_loop.run.game_store import GameStore
from selfplay.actors.messages import Usage
from selfplay.settings import PlaySettings


@dataclass
class Monitor:
    """It only reads the parts of the loop that it is given. The learner changes them."""

    budget: Budget
    clock: timing.Clock
    watch: timing.Stopwatch
    store: GameStore
    publisher: Publisher
    spare: SparePlay
    play: PlaySettings
    seed: int
    usage: Usage = field(default_factory=Usage)  # Of all actors, in this call.

    def __post_init__(self) -> None:
        self._first_generation = max(self.publisher.generation, 0)
        self._first_samples = 0
        self._spent_at_start = Spent(0, 0, 0, 0, 0)
        self._shown: dict[str, Any] = {"train": None, "holdout": None, "bottleneck": None}

    def start(self, hook: TrainingHook) -> None:
        """Notes where this call begins, which is known once the checkpoint has been restored."""
        self._first_samples = hook.samples
        self._spent_at_start = self.spent(hook)._replace(minutes=0)

    def spent(self, hook: TrainingHook) -> Spent:
        return Spent(
            minutes=self.clock.seconds() / 60,
            generations=self.publisher.generation - self._first_generation,
            games=self.store.games,
            steps=hook.step,
            cpu_minutes=self.cpu_seconds() / 60,
        )

    def cpu_seconds(self) -> float:
        """Of the whole run, but without the report, which does nothing for the model."""
        others = self.usage.seconds + self.publisher.gate_cpu_seconds
        return self.store.earlier_cpu_seconds + self.clock.cpu_seconds() + others

    def end_generation(
        self, hook: TrainingHook, costs: Mapping[str, Any], report_seconds: float
    ) -> dict[str, Any]:
        """Returns the generation's figures for the metrics, and keeps some for the display."""
        seconds = self.watch.lap(
            total=self.clock.seconds(),
            train=hook.step_seconds,
            checkpoint=hook.checkpoint_seconds,
            selfplay=self.usage.seconds,
            selfplay_network=self.usage.network_seconds,
            report=report_seconds,
            evaluations=self.usage.evaluations,
        )
        evaluations = seconds.pop("evaluations")
        bottleneck, in_words = timing.bottleneck(seconds)
        measured_at = {"generation": self.publisher.generation}
        self._shown |= {name: figures | measured_at for name, figures in costs.items() if figures}
        self._shown["bottleneck"] = in_words if evaluations else None
        return {
            "generation": self.publisher.generation,
            "time": time.time(),
            "run_seconds": round(self.store.earlier_seconds + self.clock.seconds(), 3),
            "cpu_seconds": round(self.cpu_seconds(), 3),
            "seed": self.seed,
            "step": hook.step,
            "samples": hook.samples,
            **self._play_figures(hook),
            "actor_cores": self.spare.actor_cores,
            "blocks": hook.network.blocks,
            "channels": hook.network.channels,
            **self.store.figures(),
            "evaluations": evaluations,
            "seconds": seconds,
            "bottleneck": bottleneck,
        }

    def status(self, hook: TrainingHook, has_actors: bool) -> dict[str, Any]:
        """What the display shows."""
        elapsed = self.clock.seconds()
        minutes_left = self.budget.minutes_left(self._spent_at_start, self.spent(hook))
        return {
            "generation": self.publisher.generation,
            "step": hook.step,
            "network": f"{hook.network.blocks} blocks of {hook.network.channels}",
            **self.store.figures(),
            **self._play_figures(hook),
            **self._shown,
            "actors_are_starting": has_actors and not self.usage.evaluations,
            "first_positions": first_positions(self.store.work.training),
            "games_per_second": self.store.writer.games / elapsed,
            "evaluations_per_second": self.usage.evaluations / elapsed,
            "samples_per_second": (hook.samples - self._first_samples) / elapsed,
            "seconds_left": None if minutes_left is None else 60 * minutes_left,
            "has_limit": bool(self.budget.limits()),
        }

    def _play_figures(self, hook: TrainingHook) -> dict[str, float]:
        work, spare = self.store.work, self.spare
        all_samples = work.training.inherited_samples + hook.samples
        return {
            "readouts": self.play.readouts_after(all_samples, work.network.spec, spare.depth),
            "reuse": round(spare.reuse, 3),
            "surplus": round(spare.surplus, 3),
        }
