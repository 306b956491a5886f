"""A network starts small, since that learns the basics soonest, and grows as training goes on.

A larger network inherits a smaller one's weights in such a way that it gives the same answers.
"""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import replace

from dual_net.settings import NetworkSettings, TrainSettings
from kosumi_support.types import Array


@functools.cache
def stages(full: NetworkSettings, training: TrainSettings) -> list[NetworkSettings]:
    """No stage is larger than the network's full size, which is itself the last stage."""
    side = max(full.spec.height, full.spec.width)
    depth = 1 if training.growth_stages else max(1, side / 9)  # A larger board needs more reach.
    smaller = [
        replace(
            full,
            blocks=min(round(blocks * depth), full.blocks),
            channels=min(channels, full.channels),
        )
        for blocks, channels in training.stage_sizes
    ]
    return [*smaller, full]


def scheduled(samples: int, full: NetworkSettings, training: TrainSettings) -> NetworkSettings:
    if full.network:
        return full
    sizes = stages(full, training)
    ends = (training.growth_samples * training.growth_factor**n for n in range(len(sizes) - 1))
    return sizes[sum(samples >= end for end in ends)]


def size_of(shapes: Mapping[str, Sequence[int]], full: NetworkSettings) -> NetworkSettings:
    """The size of the network whose variables have these shapes."""
    if full.network or "stem/kernel" not in shapes:
        return full
    blocks = sum(name.endswith("_a/kernel") for name in shapes)
    return replace(full, blocks=blocks, channels=shapes["stem/kernel"][-1])


@functools.cache  # Training asks before each step, and new settings take long to check.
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
