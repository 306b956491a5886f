"""Go as the game interface sees it. This is the only way into Go for the search and the loop.

Go uses nearly all that is optional in a game's file. Its spec is in `spec.py`.
"""

import random
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from dual_net.inference.model import Model
from dual_net.spec import GameSpec
from kosumi_support.types import Array
from selfplay.compiled import kernel
from selfplay.game.interface import Game
from selfplay.game.transcripts import Transcript, WrittenGame
from selfplay.games.go import handicap, history, rules
from selfplay.games.go.openings import openings
from selfplay.games.go.planes import encode as encode_turned
from selfplay.games.go.rules import Board, is_legal, play
from selfplay.games.go.rules import copy as copy_state
from selfplay.games.go.scoring.area import area_score as score
from selfplay.games.go.scoring.area import result_text
from selfplay.games.go.scoring.ending import Ending
from selfplay.games.go.sgf import reader, writer
from selfplay.games.go.spec import MAX_KOMI, USUAL_KOMI, checked_komi
from selfplay.games.go.tactics import fills_own_eye
from selfplay.games.go.vertices import from_vertex, to_vertex

__all__ = ["copy_state", "encode_turned", "is_legal", "openings", "play", "score"]

RULES = {"komi": USUAL_KOMI}
PLAYERS = ("Black", "White")
BOARD_STYLE = "points"
COLUMN_LABELS = "ABCDEFGHJKLMNOPQRSTUVWXYZ"
ROW_NUMBERS = "up"
ENDS_BY_AGREEMENT = True
TRANSCRIPT_ENDING = ".sgf"

EARLIEST_PASS = 0.37  # In self-play, in moves for each point of the board.
KOMI_SPREAD = 0.6  # In board widths: the standard deviation of a komi drawn at random.


def start(height: int, width: int, komi: float) -> Board:
    return rules.new_board(width, checked_komi(komi))


def vary_rules(usual: Mapping[str, float], spec: GameSpec, draw: random.Random) -> dict[str, float]:
    sees_komi = bool(spec.number_planes)
    if not sees_komi:
        return dict(usual)
    komi = round(2 * draw.gauss(usual["komi"], KOMI_SPREAD * spec.width)) / 2
    return {"komi": max(-MAX_KOMI, min(komi, MAX_KOMI))}


def for_new_board(model: Model) -> Model:
    from selfplay.games.go import area_count  # It needs ONNX, which takes a while to import.

    return area_count.with_count(model) if area_count.can_count(model) else model


def move_limit(height: int, width: int) -> int:
    return rules.move_limit(width)


@kernel
def is_over(board: Board) -> bool:
    return bool(board.passes >= 2)


@kernel
def result(board: Board) -> int:
    return int(np.sign(score(board)))


def agreed_score(board: Board) -> float:
    """With the dead stones taken off, which other engines leave on the board."""
    return Ending(board).lead


def ownership(board: Board) -> Array:
    score(board)
    return np.asarray(board.owner[: board.width**2])


@kernel
def drop_pointless_moves(board: Board, in_selfplay: bool, allowed: Array) -> None:
    """Without this, an untrained network fills its own eyes or ends its games at once."""
    points, any_point = board.width**2, False
    for point in range(points):
        # One rarely taken branch is much cheaper than two that cannot be predicted.
        is_allowed_and_enclosed = allowed[point] > board.empty_around[point]
        if is_allowed_and_enclosed and fills_own_eye(board, point):
            allowed[point] = False
        any_point |= allowed[point]
    is_too_early = in_selfplay and board.moves < int(EARLIEST_PASS * points)
    allowed[points] = not is_too_early or board.passes > 0 or not any_point


def pieces(board: Board) -> Array:
    return np.asarray(board.stones[: board.width**2]).reshape(board.width, board.width)


def star_points(height: int, width: int) -> list[int]:
    most = handicap.most_stones(width)
    return handicap.fixed_points(width, most if width > 13 else min(most, 5))


def write_move(board: Board, move: int) -> str:
    return to_vertex(move, int(board.width))


def read_move(board: Board, text: str) -> int:
    try:
        return from_vertex(text, int(board.width))
    except ValueError:
        raise ValueError("it is no point of the board") from None


def why_illegal(board: Board, move: int) -> str:
    return history.REASONS[rules.judge(board, move)]


def write_transcript(go: Game, chosen: Mapping[str, float], game: Transcript) -> str:
    about = {} if game.game_id is None else {"GN": str(game.game_id)}
    about["PB"], about["PW"] = game.players
    if game.opening:
        about["ON"] = f"random moves: {game.opening}"
    if game.resigned:
        about["RE"] = f"{writer.COLOUR_LETTERS[int(game.outcome)]}+R"
    elif game.score is not None:
        about["RE"] = result_text(game.score)
    return writer.write(go.spec.width, chosen["komi"], writer.alternating(game.moves), about)


def read_transcripts(spec: GameSpec, path: Path) -> Iterator[WrittenGame]:
    for game in reader.read(path, spec.width):
        if isinstance(game, reader.SgfGame):
            moves = [step.move for step in game.steps if isinstance(step, reader.Move)]
            drawn = re.fullmatch(r"random moves: (\d{1,9})", game.opening, re.IGNORECASE)
            written = [to_vertex(move, spec.width) for move in moves]
            yield WrittenGame(written, game.outcome, int(drawn[1]) if drawn else 0)
