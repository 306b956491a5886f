"""Estimates the memory that a command will need, so that it can be refused before any work."""

import resource
from typing import NamedTuple

import psutil

from dual_net.data.replay_buffer import SLACK
from dual_net.data.schema import row_type
from dual_net.settings import NetworkSettings, TrainSettings
from kosumi_support import cgroups
from kosumi_support.errors import UserError

WAY_OUT = "Lower --batch_size, --max_window or --parallel_games, and run the command again."

# What a training step holds at its peak, as `benchmarks.memory --batches` measures it.
FLOAT32_BYTES, BFLOAT16_BYTES = 7, 6  # For each point, channel and convolution.
COPIES_OF_A_BATCH = 8


class Need(NamedTuple):
    bytes: int
    what: str
    flag: str | None  # The one that lowers it, if any does.


def limit() -> int:
    """The machine's memory, or less where a container, a job or `ulimit -v` says so."""
    limits = [psutil.virtual_memory().total, resource.getrlimit(resource.RLIMIT_AS)[0]]
    limits.append(cgroups.memory_limit())
    return int(min(size for size in limits if size > 0))


def for_batch(
    network: NetworkSettings, training: TrainSettings, on_gpu: bool, flag: str = "--batch_size"
) -> Need:
    """For the network at its full size, so that a run does not end hours later as it grows."""
    for_each_position = COPIES_OF_A_BATCH * row_type(network.spec).itemsize
    is_built_in = network.network is None  # Nothing is known of a user's own network.
    if is_built_in and not on_gpu:
        activations = network.spec.points * network.channels * (2 * network.blocks + 2)
        in_bfloat16 = training.precision == "bfloat16"
        for_each_position += activations * (BFLOAT16_BYTES if in_bfloat16 else FLOAT32_BYTES)
    what = f"a batch of {training.batch_size:,} positions"
    return Need(training.batch_size * for_each_position, what, flag)


def window_bytes(network: NetworkSettings, positions: int) -> float:
    return SLACK * positions * row_type(network.spec).itemsize


def for_window(network: NetworkSettings, positions: int, flag: str) -> Need:
    return Need(int(window_bytes(network, positions)), f"a window of {positions:,} positions", flag)


def require(*needs: Need) -> None:
    total, largest = sum(need.bytes for need in needs), max(need for need in needs if need.flag)
    if total > limit():
        raise UserError(
            f"This would need about {total / 1e9:,.1f} GB of memory, and there are "
            f"{limit() / 1e9:,.1f} GB. Of that need, {largest.bytes / 1e9:,.1f} GB is for "
            f"{largest.what}. Lower {largest.flag}, or use a machine with more memory."
        )
