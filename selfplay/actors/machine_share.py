"""Shares a machine out among workers."""

import math
from typing import NamedTuple

from dual_net import gpus, memory
from dual_net.settings import NetworkSettings, ProcessSettings
from selfplay.search import tree_size
from selfplay.settings import WorkerSettings

# Points in a batch: enough to be efficient, and no more, since more games under way end later.
CPU_BATCH_POINTS = 32 * 81
GPU_BATCH_POINTS = 256 * 81
THREADS_PER_GPU = 8

WORKER_BYTES = 100 << 20  # An idle worker's own memory, without the libraries that all share.
LIVE_ACTIVATIONS = 4  # Layers whose float32 outputs inference holds at one time.


class MachineShare(NamedTuple):
    """What one worker has."""

    parallel_games: int  # For each thread.
    gpu: int | None = None
    threads: int = 1


def for_one_worker(
    worker_settings: WorkerSettings, board_size: int, gpu: int | None = None, cores: int = 1
) -> MachineShare:
    points = CPU_BATCH_POINTS if gpu is None else GPU_BATCH_POINTS
    games = worker_settings.parallel_games or points // max(board_size, 9) ** 2
    return MachineShare(games, gpu, 1 if gpu is None else max(1, min(cores, THREADS_PER_GPU)))


def for_selfplay(
    worker_settings: WorkerSettings, process: ProcessSettings, board_size: int
) -> list[MachineShare]:
    """A worker for each core, or one for each GPU with threads enough to feed it."""
    return _shares(worker_settings, process, board_size, gpus.for_play(process.device))


def _shares(
    worker_settings: WorkerSettings, process: ProcessSettings, board_size: int, cards: int
) -> list[MachineShare]:
    cores = process.core_count()
    workers = worker_settings.workers or cards or cores
    return [
        for_one_worker(
            worker_settings, board_size, worker % cards if cards else None, cores // workers
        )
        for worker in range(workers)
    ]


def memory_for(
    worker_settings: WorkerSettings,
    process: ProcessSettings,
    network: NetworkSettings,
    *readouts: int,
    factor: float = 1.0,
) -> memory.Need:
    """For the workers on this machine, the games that they play at once, and their trees.

    `readouts` has a number for each player with trees of its own: one in self-play, and two in a
    match. `factor` is the most by which spare play may multiply the readouts.
    """
    height, width, planes = network.spec.input_shape
    points, moves = height * width, network.spec.policy_width
    # Trying a GPU takes seconds, so one that is present is taken to work.
    shares = _shares(worker_settings, process, network.board_size, gpus.present(process.device))
    workers, (games, _, threads) = len(shares), shares[0]
    long_game = 2 * max(points, round(network.spec.game_length))
    policy_targets = 8 * moves * long_game  # At each of its moves: the options, and their shares.
    activations = 4 * points * (planes + LIVE_ACTIVATIONS * network.channels)
    trees = sum(_tree_bytes(games, count, moves, factor) for count in readouts)
    bytes_by_flag = {
        "--workers": WORKER_BYTES,
        "--parallel_games": threads * games * (policy_targets + activations),
        # Large trees already limit the games that a worker plays, so fewer games may not help.
        "--workers or --readouts": threads * trees,
    }
    what = f"{workers:,} workers with {threads * games:,} games each"
    flag = max(bytes_by_flag, key=bytes_by_flag.__getitem__)
    return memory.Need(workers * sum(bytes_by_flag.values()), what, flag)


def _tree_bytes(games: int, readouts: int, moves: int, factor: float) -> int:
    deepest = math.ceil(factor * readouts)
    slots = tree_size.slots_for(games, deepest, moves, math.ceil(factor * tree_size.TREE_BYTES))
    return tree_size.bytes_for(slots, deepest, moves)


def for_matches(
    worker_settings: WorkerSettings, process: ProcessSettings, board_size: int
) -> list[MachineShare]:
    """A referee has one thread, so several share a GPU."""
    shares = for_selfplay(worker_settings, process, board_size)
    copies = 1 if worker_settings.workers else shares[0].threads
    return [share._replace(threads=1) for share in shares] * copies
