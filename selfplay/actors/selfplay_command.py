"""`selfplay`: a model plays itself, and the games become records."""

import contextlib
import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

from dual_net import memory
from dual_net.loading.load import load_model
from dual_net.settings import ProcessSettings
from kosumi_support import checks, file_system, files, interrupts, setting_groups
from kosumi_support.progress import Progress
from selfplay.actors import game_writer, launch, machine_share
from selfplay.actors.messages import Assignment, FinishedGame, Usage
from selfplay.actors.through_ray.ray_cluster import LOCAL
from selfplay.game import choice
from selfplay.settings import GAMES, PlaySettings, WorkerSettings

log = logging.getLogger("kosumi")

GROUPS = (PlaySettings, WorkerSettings, ProcessSettings)
DEFAULT_GAMES = 100  # Near a generation of the loop. With many more, a game teaches less.


@dataclass(frozen=True)
class SelfplayResult:
    games: int
    holdout_games: int  # Among `games`.
    positions: int  # Rows written, holdout included.
    evaluations: int
    seconds: float
    readouts: int
    seed: int


def selfplay(
    model: files.PathLike,
    output_dir: files.PathLike,
    *,
    games: int = DEFAULT_GAMES,
    holdout_dir: files.PathLike | None = None,
    holdout_pct: float | None = None,
    sgf_dir: files.PathLike | None = None,
    ray: str | None = None,
    game: files.PathLike | None = None,
    settings: files.PathLike | None = None,
    **flags: Annotated[Any, GROUPS],
) -> SelfplayResult:
    """Have a model play itself, and write the games as records.

    Games that have ended are kept, however the command ends.

    Example:
        kosumi selfplay models/000000-bootstrap data/selfplay --holdout_dir data/holdout

    Args:
        model: The model to use. It may also be a run, a working directory, a checkpoint, a Minigo
            .pb file or the word pretrained.
        output_dir: The directory to write the records to.
        games: The number of games to play.
        holdout_dir: The directory for games that are held out for validation. Without it, none are
            held out.
        holdout_pct: The fraction of the games that is held out. Default: 0.05.
        sgf_dir: A directory in which to save each game for people to read: Go as SGF, and other
            games as text.
        ray: Play through Ray. The value local starts Ray on this machine, and HOST:PORT joins a
            cluster.
        game: If the game is your own, give its Python file here.
        settings: A TOML file of settings. A flag overrides the same setting in the file.
    """
    values = setting_groups.chosen(GROUPS, settings, flags)
    worker_settings, process = WorkerSettings.pick(values), ProcessSettings.pick(values)
    checks.checked("games", games, int, GAMES)
    where, holdout_pct = game_writer.destination(output_dir, holdout_dir, holdout_pct, sgf_dir)
    player = load_model(model)
    played = choice.game_of(player.network, game)
    choice.refuse_unused(played, values)
    play = PlaySettings.pick({**played.default_settings, **player.rules, **values})
    seed, size = process.draw_seed(), player.network.board_size
    readouts = play.readouts_after(player.all_samples, played.spec)
    if ray in (None, LOCAL):
        memory.require(machine_share.memory_for(worker_settings, process, player.network, readouts))
    writer = game_writer.GameWriter(where, player.network.spec)
    with (
        launch.actor_launcher(worker_settings, process, size, ray) as start_workers,
        interrupts.deferred() as interrupted,
    ):
        log.info("%s plays %d games at %d readouts, seed %d.", player.name, games, readouts, seed)
        started = time.monotonic()
        file_system.make_dirs(where.records)
        workers = start_workers(Assignment(played, play, holdout_pct, seed), range(games))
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
