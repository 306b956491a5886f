"""A network starts shallow, and wakes its later blocks as training goes on.

A block's last batch norm starts with a scale of zero, so the block changes nothing until it has
been trained. Leaving out a dormant block therefore saves its time, and gives the same answers.
"""

import re
from collections.abc import Mapping

from dual_net.features import Array
from dual_net.settings import NetworkSettings, TrainSettings

STAGE_BLOCKS = 2
STAGE_GROWTH = 3  # Each stage ends at this many times the samples of the one before.
DEPTH = "depth"  # The `model_fn`'s parameter: how many blocks it runs. Default: all.


def scheduled_depth(samples: int, network: NetworkSettings, training: TrainSettings) -> int:
    if network.network:
        return network.blocks
    depth, stage_end = STAGE_BLOCKS, training.growth_samples
    while depth < network.blocks and samples >= stage_end:
        depth, stage_end = depth + STAGE_BLOCKS, stage_end * STAGE_GROWTH
    return min(depth, network.blocks)


def trained_depth(weights: Mapping[str, Array], network: NetworkSettings) -> int:
    """The blocks up to the last one that has woken. The first stage's always count."""
    if network.network:
        return network.blocks
    scales = (weights.get(f"block{block}_b_norm/gamma") for block in range(network.blocks))
    woken = [depth for depth, scale in enumerate(scales, 1) if scale is not None and scale.any()]
    return max([min(STAGE_BLOCKS, network.blocks), *woken])


def is_dormant(variable: str, depth: int) -> bool:
    block = re.match(r"block(\d+)_", variable)
    return block is not None and int(block[1]) >= depth
