"""Has one model play a number of games against itself, which become records."""

import contextlib
import logging
import time
from collections.abc import Callable
from dataclasses import dataclass

from dual_net import memory
from dual_net.inference.model import Model
from kosumi_support import file_system, interrupts
from kosumi_support.progress import Progress
from selfplay.actors import game_writer, launch, machine_share
from selfplay.actors.messages import Assignment, FinishedGame, Usage
from selfplay.actors.through_ray.ray_cluster import LOCAL
from selfplay.game.interface import Game
from selfplay.settings import SelfplaySettings

log = logging.getLogger("kosumi")


@dataclass(frozen=True)
class SelfplayResult:
    games: int
    holdout_games: int  # Among `games`.
    positions: int  # Rows written, holdout included.
    evaluations: int
    seconds: float
    readouts: int
    seed: int


def play_games(
    player: Model,
    game: Game,
    settings: SelfplaySettings,
    games: int,
    where: game_writer.Destination,
    holdout_pct: float,
    ray: str | None,
) -> SelfplayResult:
    play, worker_settings, process = settings.play, settings.workers, settings.process
    seed, size = process.draw_seed(), player.network.board_size
    readouts = play.readouts_after(player.all_samples, game.spec)
    if ray in (None, LOCAL):
        memory.require(machine_share.memory_for(worker_settings, process, player.network, readouts))
    writer = game_writer.GameWriter(where)
    with (
        launch.actor_launcher(worker_settings, process, size, ray) as start_workers,
        interrupts.deferred() as interrupted,
    ):
        log.info("%s plays %d games at %d readouts, seed %d.", player.name, games, readouts, seed)
        started = time.monotonic()
        file_system.make_dirs(where.records)
        workers = start_workers(Assignment(game, play, holdout_pct, seed), range(games))
        with contextlib.closing(workers):
            workers.broadcast(player)
            usage = gather(workers, writer, games, interrupted)
        seconds = time.monotonic() - started
    return SelfplayResult(
        writer.games,
        writer.holdout_games,
        writer.positions,
        usage.evaluations,
        seconds,
        readouts,
        seed,
    )


def gather(
    workers: launch.Workers,
    writer: game_writer.GameWriter,
    games: int,
    interrupted: Callable[[], bool],
) -> Usage:
    usage, progress = Usage(), Progress()
    try:
        while workers and not interrupted():
            for message in workers.receive(timeout=0.2):
                if isinstance(message, FinishedGame):
                    writer.add(message)
                else:
                    usage += message
            writer.flush_if_due()
            if progress.is_due():
                log.info("%d of %d games", writer.games, games)
    finally:
        writer.flush()
    return usage
