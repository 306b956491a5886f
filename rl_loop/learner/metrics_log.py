"""Writes a line of `metrics.jsonl` for each generation. docs/formats.md has its keys."""

import time

from rl_loop.learner.listener import Generation, Listener
from rl_loop.run import generation_log, timing


class MetricsLog(Listener):
    def before_storing(self, generation: Generation) -> None:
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
            "batch_size": state.settings.training.batch_size,
            "learner_cores": state.learner_cores,
            "actor_cores": state.spare.actor_cores,
            "blocks": training.network.blocks,
            "channels": training.network.channels,
            **state.store.figures(),
            "evaluations": generation.evaluations,
            "seconds": generation.seconds,
            "bottleneck": timing.bottleneck(generation.seconds)[0],
            "holdout_positions": generation.holdout_positions,
            **generation.model_figures,
            "train": generation.train_costs,
            "holdout": generation.holdout_costs,
        }
        generation_log.put_aside(state.run, self._line)

    def on_generation(self, generation: Generation) -> None:
        generation_log.append(self._state.run, self._line)
