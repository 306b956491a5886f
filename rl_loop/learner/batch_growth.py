"""The batch grows with the run, so that training can use more cores or a GPU.

As the loss falls, a larger batch learns as much from each sample (McCandlish et al. 2018). The
stored settings are those of the first batch, and the others follow from them.
"""

import bisect
import math
from dataclasses import replace

from dual_net import memory
from dual_net.settings import game_length_ratio
from dual_net.trunk.plan import positions_for_a_thread
from rl_loop.settings import RunSettings

# The batch doubles at so many samples of 9x9 Go, and again at each fourfold of that.
FIRST_DOUBLING = 150_000
CORES_OF_A_GPU = 32  # A GPU gets the batch of a machine with so many cores.
MEMORY_SHARE = 0.25  # The most that a default batch may take.
COUNTED_IN_STEPS = ("warm_up_steps", "max_average_steps", "generation_steps")


def with_largest_batch(settings: RunSettings, gpus: int) -> RunSettings:
    """Derives a new run's `max_batch_size`: what keeps every core busy, and fits the memory."""
    network, training = settings.network, settings.training
    is_chosen = "batch_size" in settings.given or "max_batch_size" in settings.derived
    if is_chosen or network.network:  # Nothing is known of what a user's network needs.
        return settings
    cores = CORES_OF_A_GPU * gpus or settings.process.core_count()
    # The learner has about half of the cores, and each works best on four times the least part.
    useful = 2 * cores * positions_for_a_thread(network.spec.points)
    need = memory.for_batch(network, training, on_gpu=gpus > 0).bytes
    doublings = min(
        round(math.log2(useful / training.batch_size)),
        math.floor(math.log2(MEMORY_SHARE * memory.limit() / need)),
    )
    if doublings < 1:
        return settings
    return settings.with_derived({"max_batch_size": training.batch_size << doublings})


class BatchSchedule:
    def __init__(self, settings: RunSettings) -> None:
        first, given = settings.training.batch_size, settings.given
        is_fixed = "batch_size" in given and "max_batch_size" not in given
        most = first if is_fixed else max(first, settings.loop.max_batch_size or 0)
        doublings = range(math.ceil(math.log2(most / first)))
        self._stages = [
            settings,
            *(_for_batch(settings, min(2 * first << n, most)) for n in doublings),
        ]
        scale = game_length_ratio(settings.network.spec)
        inherited = settings.training.inherited_samples
        self._ends = [FIRST_DOUBLING * scale * 4**n - inherited for n in doublings]

    def at(self, samples: int) -> RunSettings:
        """The settings that hold once the run has trained on so many samples."""
        return self._stages[bisect.bisect_right(self._ends, samples)]

    @property
    def last(self) -> RunSettings:
        return self._stages[-1]


def _for_batch(settings: RunSettings, batch_size: int) -> RunSettings:
    """The rate and the decay follow the root of the batch, as in KataGo. Given values stay."""
    training, first = settings.training, settings.as_dict()
    factor = batch_size / training.batch_size
    derived = settings.with_derived(
        {
            "learning_rate": training.learning_rate * factor**0.5,
            "weight_decay": training.weight_decay * factor**0.5,
            "momentum": training.momentum ** (factor**0.25),
            **{name: math.ceil(first[name] / factor) for name in COUNTED_IN_STEPS},
        }
    )
    return replace(derived, training=replace(derived.training, batch_size=batch_size))
