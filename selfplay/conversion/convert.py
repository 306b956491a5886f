"""`convert`: SGF games become records, with the move played as the policy's target."""

import logging
import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from dual_net.data import tfrecord
from dual_net.data.schema import Rows, blank_rows
from dual_net.load import load_model
from dual_net.settings import NetworkSettings
from dual_net.support import checks, files, interrupts
from dual_net.support.errors import UserError
from dual_net.support.file_system import AnyPath
from dual_net.support.progress import Progress
from selfplay import game_choice, seeds
from selfplay.actors import game_writer, messages
from selfplay.conversion.notices import Notices
from selfplay.games.go.sgf.assumptions import Assumption

# Go's rules need Numba. The functions import them, so that --help does not wait for it.
if TYPE_CHECKING:
    from selfplay.conversion import sgf_sources
    from selfplay.games.go.sgf.reader import Move, Setup, SgfGame

log = logging.getLogger("kosumi")


@dataclass(frozen=True)
class ConvertResult:
    games: int
    holdout_games: int  # Among `games`, as are those
    without_winner: int  # that train the policy alone.
    positions: int
    skipped: int  # Games, and SGF files or archives that could not be read.
    seconds: float
    passed_over: int = 0  # Files in directories and archives that are not SGF.
    assumptions: dict[str, int] = field(default_factory=dict)  # The games that needed each one.


def convert(
    model: files.PathLike,
    output_dir: files.PathLike,
    *sources: files.Paths,
    holdout_dir: files.PathLike | None = None,
    holdout_pct: float | None = None,
    seed: int = 0,
) -> ConvertResult:
    """Turn SGF games into records that fit a model.

    The main line of each game is written with the planes that the model takes. A game's moves and
    the seed decide whether it is held out, so its copies go the same way.

    Example:
        kosumi convert models/000000-bootstrap data/human games/ --holdout_dir data/human-holdout

    Args:
        model: A model's prefix or any of its files, a run directory, a Minigo .pb or pretrained.
        output_dir: Where the records go.
        sources: SGF files, archives (.zip, .tar, .tgz, .gz, .bz2, .xz), globs or directories.
        holdout_dir: Where holdout games go. Without it, none are held out.
        holdout_pct: Fraction of the games held out. Default: 0.05.
        seed: Changes which games are held out.
    """
    from selfplay.conversion import sgf_sources

    started, progress = time.monotonic(), Progress()
    seed = checks.checked("seed", seed, int)
    where, holdout_pct = game_writer.destination(output_dir, holdout_dir, holdout_pct)
    network, notices = load_model(model).network, Notices()
    game_choice.refuse_other_than_go(network.game, "convert")
    paths, others = sgf_sources.find(sources)
    for other in others:
        notices.pass_over(other.name)
    if not paths:
        notices.count_the_unnamed()
        raise UserError(f"There are no SGF files or archives in {files.describe(sources)}.")
    if any(map(tfrecord.is_record_name, files.walk(where.records))):
        log.warning("%s has records already. A game converted again is stored twice.", output_dir)
    writer = game_writer.GameWriter(where, network.spec)
    without_winner = 0
    with interrupts.deferred() as interrupted:
        for found in _read_all(paths, network.board_size):
            if isinstance(found, sgf_sources.PassedOver):
                notices.pass_over(found.name)
            elif game := _converted(found, network, seed, holdout_pct, notices):
                writer.add(game)
                without_winner += math.isnan(game.outcome)
                writer.flush_if_due()
            if progress.is_due():
                log.info("%d games so far", writer.games)
            if interrupted():
                break
        writer.flush()
        notices.count_the_unnamed()
    if not writer.games:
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
    )


def _read_all(
    paths: list[AnyPath], size: int
) -> "Iterator[sgf_sources.Found | sgf_sources.PassedOver]":
    from selfplay.conversion import sgf_sources

    for path in paths:
        yield from sgf_sources.read(path, size)


def _converted(
    found: "sgf_sources.Found",
    network: NetworkSettings,
    seed: int,
    holdout_pct: float,
    notices: Notices,
) -> messages.FinishedGame | None:
    """None if the game has to be skipped."""
    from selfplay.games.go.sgf.parser import BadGame

    source, game = found
    try:
        if isinstance(game, BadGame):
            raise game
        rows = _rows(game, network)
    except BadGame as fault:
        notices.skip(source, str(fault))
        return None
    notices.assume(source, game.assumptions)
    if game.komi is None:
        notices.assume(source, [Assumption.NO_KOMI])
    if len(rows) < _count_moves(game):
        notices.assume(source, [Assumption.SUICIDE])
    game_id = _game_id(game.steps, seed)
    holdout = seeds.is_holdout(game_id, holdout_pct)
    return messages.FinishedGame(game_id, "", holdout, len(rows), game.outcome, rows)


class _Verbatim(str):
    """Text that `games.derive` hashes as it stands, without quotes."""

    __repr__ = str.__str__


def _game_id(steps: "Sequence[Move | Setup]", seed: int) -> int:
    """The spelling of the steps must never change, or games would change sides of the split."""
    from selfplay.games.go.sgf.reader import Move

    spelled = (
        f"Move(colour={step.colour}, move={step.move})"
        if isinstance(step, Move)
        else f"Setup(changes={step.changes})"
        for step in steps
    )
    return seeds.derive(seed, _Verbatim(f"[{', '.join(spelled)}]"))


def _count_moves(game: "SgfGame") -> int:
    from selfplay.games.go.sgf.reader import Move

    return sum(isinstance(step, Move) for step in game.steps) - game.handicap_moves


def _rows(game: "SgfGame", network: NetworkSettings) -> Rows:
    """One row for each move, up to the first suicide, which some rules allow and ours do not."""
    from selfplay.games.go import history, rules
    from selfplay.games.go.planes import planes_of
    from selfplay.games.go.sgf.parser import BadGame
    from selfplay.games.go.sgf.reader import Move

    rows = blank_rows(_count_moves(game), network.spec)
    if not len(rows):
        raise BadGame("it has no moves")
    rows["outcome"] = game.outcome
    board, row = rules.new_board(network.board_size, game.komi or 0.0), 0
    planes, policies = rows["x"], rows["pi"]
    try:
        for step in _with_handicap_set_up(game):
            if isinstance(step, Move):
                board.to_play = step.colour
                history.check_move(board, step.move, superko=False)
                planes[row], policies[row, step.move] = planes_of(board, network.spec), 1
                rules.play(board, step.move)
                row += 1
            else:
                history.set_up(board, step.applied_to(board))
    except history.IllegalMove as error:
        is_suicide = isinstance(step, Move) and rules.judge(board, step.move) == rules.SUICIDE
        if not is_suicide or row == 0:
            raise BadGame(f"at move {game.handicap_moves + row + 1}, {error}") from None
    return rows[:row]


def _with_handicap_set_up(game: "SgfGame") -> "list[Move | Setup]":
    """Handicap stones were not chosen as moves, so they must not become policy targets."""
    from selfplay.games.go import rules
    from selfplay.games.go.sgf.parser import BadGame
    from selfplay.games.go.sgf.reader import Move, Setup

    opening, rest = game.steps[: game.handicap_moves], game.steps[game.handicap_moves :]
    points = [s.move for s in opening if isinstance(s, Move) and s.colour == rules.BLACK]
    if len(set(points)) < len(points):
        raise BadGame("it places two handicap stones on one point")
    return [Setup(tuple((point, rules.BLACK) for point in points)), *rest] if points else rest
