"""Shares a machine out among workers."""

from typing import NamedTuple

from dual_net import gpus, machine, memory
from dual_net.settings import NetworkSettings, ProcessSettings
from selfplay.settings import WorkerSettings

# Points in a batch: enough to be efficient, and no more, since more games under way end later.
CPU_BATCH_POINTS = 32 * 81
GPU_BATCH_POINTS = 256 * 81
THREADS_PER_GPU = 8

WORKER_BYTES = 100 << 20  # An idle worker's own memory, without the libraries that all share.
LIVE_ACTIVATIONS = 4  # Layers whose float32 outputs inference holds at one time.


class Seat(NamedTuple):
    """What one worker has."""

    parallel_games: int  # For each thread.
    gpu: int | None = None
    threads: int = 1


def seat(spread: WorkerSettings, board_size: int, gpu: int | None = None, cores: int = 1) -> Seat:
    points = CPU_BATCH_POINTS if gpu is None else GPU_BATCH_POINTS
    games = spread.parallel_games or points // max(board_size, 9) ** 2
    return Seat(games, gpu, 1 if gpu is None else max(1, min(cores, THREADS_PER_GPU)))


def for_selfplay(spread: WorkerSettings, process: ProcessSettings, board_size: int) -> list[Seat]:
    """A worker for each core, or one for each GPU with threads enough to feed it."""
    cores, cards = machine.cores_of(process), gpus.for_play(process.device)
    workers = spread.workers or cards or cores
    return [
        seat(spread, board_size, worker % cards if cards else None, cores // workers)
        for worker in range(workers)
    ]


def memory_for(
    spread: WorkerSettings, process: ProcessSettings, network: NetworkSettings
) -> memory.Need:
    """For the workers on this machine, and the games that they play at once."""
    height, width, planes = network.input_shape
    points, workers = height * width, spread.workers or machine.cores_of(process)
    games = seat(spread, network.board_size).parallel_games
    policy_targets = 4 * points * 2 * points  # One policy for each move of a long game.
    activations = 4 * points * (planes + LIVE_ACTIVATIONS * network.channels)
    for_games = games * (policy_targets + activations)
    flag = "--parallel_games" if for_games > WORKER_BYTES else "--workers"
    what = f"{workers:,} workers with {games:,} games each"
    return memory.Need(workers * (WORKER_BYTES + for_games), what, flag)


def for_matches(spread: WorkerSettings, process: ProcessSettings, board_size: int) -> list[Seat]:
    """A referee has one thread, so several share a GPU."""
    seats = for_selfplay(spread, process, board_size)
    copies = 1 if spread.workers else seats[0].threads
    return [seat._replace(threads=1) for seat in seats] * copies
