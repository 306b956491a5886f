"""Shares a machine out among workers."""

from typing import NamedTuple

from dual_net import memory
from dual_net.settings import NetworkSettings, ProcessSettings
from dual_net.support import gpus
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
    cores, cards = process.core_count(), gpus.for_play(process.device)
    workers = worker_settings.workers or cards or cores
    return [
        for_one_worker(
            worker_settings, board_size, worker % cards if cards else None, cores // workers
        )
        for worker in range(workers)
    ]


def memory_for(
    worker_settings: WorkerSettings, process: ProcessSettings, network: NetworkSettings
) -> memory.Need:
    """For the workers on this machine, and the games that they play at once."""
    height, width, planes = network.spec.input_shape
    points, workers = height * width, worker_settings.workers or process.core_count()
    games = for_one_worker(worker_settings, network.board_size).parallel_games
    policy_targets = 4 * network.spec.moves * 2 * points  # One policy for each move of a long game.
    activations = 4 * points * (planes + LIVE_ACTIVATIONS * network.channels)
    for_games = games * (policy_targets + activations)
    flag = "--parallel_games" if for_games > WORKER_BYTES else "--workers"
    what = f"{workers:,} workers with {games:,} games each"
    return memory.Need(workers * (WORKER_BYTES + for_games), what, flag)


def for_matches(
    worker_settings: WorkerSettings, process: ProcessSettings, board_size: int
) -> list[MachineShare]:
    """A referee has one thread, so several share a GPU."""
    shares = for_selfplay(worker_settings, process, board_size)
    copies = 1 if worker_settings.workers else shares[0].threads
    return [share._replace(threads=1) for share in shares] * copies
