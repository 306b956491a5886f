"""SGF games become records, with the move played as the policy's target."""

import logging
import math
import time
from dataclasses import dataclass, field

from dual_net.settings import NetworkSettings
from kosumi_support import files, interrupts
from kosumi_support.errors import UserError
from kosumi_support.progress import Progress
from selfplay.actors import game_writer
from selfplay.conversion import sgf_sources, sgf_to_rows, stored_games
from selfplay.conversion.notices import Notices

log = logging.getLogger("kosumi")


@dataclass(frozen=True)
class ConvertResult:
    games: int  # Those that this call stored.
    holdout_games: int  # Among `games`, as are those
    without_winner: int  # that train the policy alone.
    positions: int
    skipped: int  # Games, and SGF files or archives that could not be read.
    seconds: float
    passed_over: int = 0  # Files in directories and archives that are not SGF.
    assumptions: dict[str, int] = field(default_factory=dict)  # The games that needed each one.
    duplicates: int = 0  # Games that were stored already, by this call or an earlier one.


def convert(
    sources: files.Paths,
    network: NetworkSettings,
    where: game_writer.Destination,
    holdout_pct: float,
    seed: int,
) -> ConvertResult:
    started, progress, notices = time.monotonic(), Progress(), Notices()
    paths, others = sgf_sources.find(sources)
    for other in others:
        notices.pass_over(other.name)
    if not paths:
        notices.count_the_unnamed()
        raise UserError(
            f"There are no SGF files or archives in {files.describe(sources)}. "
            "Check the paths in SOURCES."
        )
    stored = stored_games.read(filter(None, (where.records, where.holdout)), network.spec)
    writer = game_writer.GameWriter(where)
    without_winner = 0
    with interrupts.deferred() as interrupted:
        contents = (
            found
            for path in paths
            if not interrupted()
            for found in sgf_sources.read(path, network.board_size, interrupted)
        )
        for found in contents:
            if isinstance(found, sgf_sources.PassedOver):
                notices.pass_over(found.name)
            elif game := sgf_to_rows.converted(found, network, seed, holdout_pct, stored, notices):
                writer.add(game)
                without_winner += math.isnan(game.outcome)
                writer.flush_if_due()
            if progress.is_due():
                log.info("%d games and %d duplicates so far", writer.games, notices.duplicates)
            if interrupted():
                break
        writer.flush()
        notices.count_the_unnamed()
    if not (writer.games or notices.duplicates):
        raise UserError(
            f"No game in {files.describe(sources)} could be converted. See any warnings above, and "
            f"give SGF games for the model's {network.board_size}x{network.board_size} board."
        )
    return ConvertResult(
        games=writer.games,
        holdout_games=writer.holdout_games,
        without_winner=without_winner,
        positions=writer.positions,
        skipped=notices.skipped,
        seconds=time.monotonic() - started,
        passed_over=notices.passed_over,
        assumptions={kind.name.lower(): count for kind, count in notices.assumptions.items()},
        duplicates=notices.duplicates,
    )
