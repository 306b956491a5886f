"""Splits a machine's cores between the learner and the actors, by what each has been seen to need.

There is an actor for every core, and while the learner trains, as many rest as it has cores. A low
priority would do that too, but would also make way for anyone else's job. When the learner waits
for games, all actors play. So a core too many wastes little, and the share is rounded up.
"""

import math
from collections.abc import Mapping

from dual_net.training.hardware import Hardware
from dual_net.trunk.plan import threads_for
from rl_loop.learner.call import Call
from rl_loop.settings import RunSettings

DECAY = 0.7  # Games end in bursts, so the costs are summed over generations, with this decay.


class CoreSplit:
    def __init__(self, settings: RunSettings, call: Call, gpus: int) -> None:
        self._cores, self._points = settings.process.core_count(), settings.network.spec.points
        # On a cluster, the actors have cores of their own.
        self._actors = (settings.workers.workers or self._cores) if call.plays_here else 0
        self._measured: dict[str, float] = {}
        # Two cores leave the learner one. A deterministic run needs one too, since threads would
        # change the order of its sums, and the moment at which a batch is drawn.
        is_one_thread = call.deterministic or self._cores <= 2
        cores = 1 if is_one_thread or gpus else self._cores // 2
        self.hardware = Hardware(cores, gpus, draws_ahead=gpus > 0 or not is_one_thread)
        # TensorFlow's own threads are fixed when training starts.
        self._is_fixed = is_one_thread or not self.hardware.has_fast_trunk(settings)
        self.divide(settings.training.batch_size)

    def actors_that_may_play(self, learner_is_busy: bool) -> int:
        return max(self._cores, self._actors) - (self.hardware.cores if learner_is_busy else 0)

    def measure(self, samples: int, supplied: float, seconds: Mapping[str, float]) -> None:
        """Takes a generation's time by phase, and the samples that it trained on.

        `supplied` is the samples that its play would have been good for without spare play.
        """
        learning = (seconds["total"] - seconds["wait"]) * self.hardware.cores
        newest = {"learning": learning, "samples": samples}
        newest |= {"playing": seconds["selfplay"], "supplied": supplied}
        self._measured = {
            name: DECAY * self._measured.get(name, 0) + n for name, n in newest.items()
        }

    def divide(self, batch_size: int) -> None:
        if not self._is_fixed:
            share = min(math.ceil(self._learners_share() * self._cores), self._cores - 1)
            cores = max(share, self._cores - self._actors)
            self.hardware.cores = min(cores, threads_for(batch_size, self._points))

    def _learners_share(self) -> float:
        """Of the core-seconds that it takes to play for a sample, and to train on it."""
        measured = self._measured
        if not (measured and all(measured.values())):
            return 0.5
        learning = measured["learning"] / measured["samples"]
        return learning / (learning + measured["playing"] / measured["supplied"])
