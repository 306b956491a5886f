"""Writes a line of `metrics.jsonl` for each generation. docs/formats.md has its keys."""

import time

from rl_loop.learner.listener import Generation, Listener
from rl_loop.learner.publishing import Candidate
from rl_loop.run import generation_log, timing


class MetricsLog(Listener):
    def on_generation(self, generation: Generation) -> None:
        state, training = self._state, self._state.training
        self._line = {
            "generation": state.publisher.generation,
            "time": time.time(),
            "run_seconds": round(state.store.earlier_seconds + state.clock.seconds(), 3),
            "cpu_seconds": round(state.cpu_seconds(), 3),
            "seed": state.seed,
            "step": training.step,
            "samples": training.samples,
            "readouts": state.readouts(),
            "reuse": round(state.spare.reuse, 3),
            "surplus": round(state.spare.surplus, 3),
            "batch_size": training.stage.training.batch_size,
            "learner_cores": state.cores.hardware.cores,
            "actor_cores": state.spare.actor_cores,
            "blocks": training.stage.network.blocks,
            "channels": training.stage.network.channels,
            **state.store.figures(),
            "evaluations": generation.evaluations,
            "seconds": generation.seconds,
            "bottleneck": timing.bottleneck(generation.seconds)[0],
            "holdout_positions": generation.holdout_positions,
            "train": generation.train_costs,
        }

    def before_storing(self, candidate: Candidate) -> None:
        self._line |= {**candidate.figures, "holdout": candidate.holdout_costs}
        generation_log.put_aside(self._state.run, self._line)

    def on_published(self, candidate: Candidate) -> None:
        generation_log.append(self._state.run, self._line)
