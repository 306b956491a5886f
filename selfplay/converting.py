"""`convert`: SGF games become records, with the move played as the policy's target."""

import logging
import math
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from dual_net import files, interrupts, options, tfrecord
from dual_net.errors import UserError
from dual_net.model import load_model
from dual_net.progress import Progress
from dual_net.rows import Rows, blank_rows
from dual_net.settings import NetworkSettings
from selfplay import games, storage
from selfplay.go import board as rules
from selfplay.go import history, sgf_games
from selfplay.go.features import planes_of
from selfplay.go.sgf_files import BadGame
from selfplay.go.sgf_games import Move, SgfGame

log = logging.getLogger("kosumi")

SIGN_OF_SGF = re.compile(rb"\(\s*;\s*[A-Za-z]{1,64}\s*\[")
SNIFF_BYTES = 1 << 16


@dataclass(frozen=True)
class ConvertResult:
    games: int
    holdout_games: int  # Among `games`, as are those
    without_winner: int  # that train the policy alone.
    positions: int
    skipped: int  # Games, or files with no game.
    seconds: float


def convert(
    model: files.PathLike,
    output_dir: files.PathLike,
    *sources: files.Paths,
    holdout_dir: files.PathLike | None = None,
    holdout_pct: float | None = None,
    seed: int = 0,
) -> ConvertResult:
    """Writes the main line of each game with the planes that `model` takes.

    A game's moves and the seed decide whether it is held out, so its copies go the same way.
    """
    started, progress = time.monotonic(), Progress()
    seed = options.checked("seed", seed, int)
    where, holdout_pct = storage.destination(output_dir, holdout_dir, holdout_pct)
    paths = files.find(sources, _may_be_sgf)
    if not paths:
        raise UserError(f"There are no SGF files in {files.describe(sources)}.")
    network = load_model(model).network
    if any(map(tfrecord.is_record_name, files.walk(where.records))):
        log.warning("%s has records already. A game converted again is stored twice.", output_dir)
    writer = storage.GameWriter(where, network.features)
    skipped = without_winner = 0
    with interrupts.deferred() as interrupted:
        for source, game in _converted(paths, network, seed, holdout_pct):
            if isinstance(game, BadGame):
                log.warning("Skipped %s: %s", source, game)
                skipped += 1
            else:
                writer.add(game)
                without_winner += math.isnan(game.outcome)
                writer.flush_if_due()
            if progress.is_due():
                log.info("%d games so far", writer.games)
            if interrupted():
                break
        writer.flush()
    seconds = time.monotonic() - started
    return ConvertResult(
        writer.games, writer.holdout_games, without_winner, writer.positions, skipped, seconds
    )


def _may_be_sgf(path: Path) -> bool:
    """By its extension or, since that may be anything, by its start."""
    if path.suffix.lower() in (".sgf", ".sgfs"):
        return True
    if not path.is_file() or tfrecord.is_record_name(path):
        return False
    with path.open("rb") as file:
        start = file.read(SNIFF_BYTES).replace(b"\0", b"")
    return bool(SIGN_OF_SGF.search(start))


def _converted(
    paths: list[Path], network: NetworkSettings, seed: int, holdout_pct: float
) -> Iterator[tuple[str, games.Game | BadGame]]:
    for path in paths:
        for number, game in enumerate(sgf_games.read(path, network.board_size), 1):
            source = f"game {number} of {path}"
            try:
                if isinstance(game, BadGame):
                    raise game
                rows, game_id = _rows(game, network), games.derive(seed, game.steps)
            except BadGame as fault:
                yield source, fault
                continue
            holdout = games.is_holdout(game_id, holdout_pct)
            yield source, games.Game(game_id, "", holdout, len(rows), game.outcome, rows, "")


def _rows(game: SgfGame, network: NetworkSettings) -> Rows:
    rows = blank_rows(sum(isinstance(step, Move) for step in game.steps), network.input_shape)
    if not len(rows):
        raise BadGame("it has no moves")
    rows["outcome"] = game.outcome
    board, row = rules.new_board(network.board_size, game.komi or 0.0), 0
    planes, policies = rows["x"], rows["pi"]
    try:
        for step in game.steps:
            if isinstance(step, Move):
                board.to_play = step.colour
                history.check_move(board, step.move, superko=False)
                planes[row], policies[row, step.move] = planes_of(board, network), 1
                rules.play(board, step.move)
                row += 1
            else:
                history.set_up(board, step.applied_to(board))
    except history.IllegalMove as error:
        raise BadGame(f"at move {row + 1}, {error}") from None
    return rows
