"""A network starts small, since that learns the basics soonest, and grows as training goes on.

A larger network inherits a smaller one's weights in such a way that it gives the same answers.
"""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import replace

from dual_net.settings import NetworkSettings, TrainSettings
from dual_net.support.types import Array

# The blocks and channels of each stage on 9x9. No stage is larger than the network's full size,
# which is itself the last stage.
STAGES = ((2, 16), (3, 32), (5, 32), (6, 48), (8, 64), (12, 96), (16, 128))
STAGE_GROWTH = 3  # Each stage ends at this many times the samples of the one before.


@functools.cache
def stages(full: NetworkSettings) -> list[NetworkSettings]:
    depth = max(1, max(full.spec.height, full.spec.width) / 9)  # A larger board needs more reach.
    sizes = ((min(round(b * depth), full.blocks), min(c, full.channels)) for b, c in STAGES)
    return [replace(full, blocks=blocks, channels=channels) for blocks, channels in sizes] + [full]


def scheduled(samples: int, full: NetworkSettings, training: TrainSettings) -> NetworkSettings:
    if full.network:
        return full
    ends = (training.growth_samples * STAGE_GROWTH**stage for stage in range(len(STAGES)))
    return stages(full)[sum(samples >= end for end in ends)]


def size_of(shapes: Mapping[str, Sequence[int]], full: NetworkSettings) -> NetworkSettings:
    """The size of the network whose variables have these shapes."""
    if full.network or "stem/kernel" not in shapes:
        return full
    blocks = sum(name.endswith("_a/kernel") for name in shapes)
    return replace(full, blocks=blocks, channels=shapes["stem/kernel"][-1])


def larger(one: NetworkSettings, other: NetworkSettings) -> NetworkSettings:
    blocks, channels = max(one.blocks, other.blocks), max(one.channels, other.channels)
    return replace(one, blocks=blocks, channels=channels)


def can_inherit(old: Array | None, shape: Sequence[int], network: NetworkSettings) -> bool:
    """Whether a variable of this shape can inherit `old`. A user's network needs the same shape."""
    if old is None:
        return False
    if network.network:
        return old.shape == tuple(shape)
    return old.ndim == len(shape) and all(a <= b for a, b in zip(old.shape, shape, strict=True))


def inherit(name: str, fresh: Array, old: Array | None, network: NetworkSettings) -> Array:
    """A variable's first value in the larger network, in which nothing new has an effect yet."""
    if old is None or not can_inherit(old, fresh.shape, network):
        ends_a_block = not network.network and name.endswith("_b_norm/gamma")
        return 0 * fresh if ends_a_block else fresh
    merged = fresh.copy()
    if old.ndim > 1:
        merged[..., : old.shape[-1]] = 0  # The old outputs give new inputs no weight.
    merged[tuple(map(slice, old.shape))] = old
    return merged
