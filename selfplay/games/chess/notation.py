"""Moves of chess as text: in UCI's notation, as `g1f3`, and in the standard one (SAN), as `Nf3`."""

import re
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from selfplay.games.chess.geometry import (
    KINDS,
    KING,
    LETTERS,
    NAMES,
    PAWN,
    PIECE_OF,
    PROMOTION_OF,
    SQUARES,
    WHITE,
)

# The rules' function that adds the legal moves of the piece on a square to a list.
AddMoves: TypeAlias = Callable[[Any, int, list[int]], None]

UCI = re.compile(r"([a-h])([1-8])([a-h][1-8])([qrbn]?)")
SAN = re.compile(r"([PNBRQK]?)([a-h]?)([1-8]?)[-x:]?([a-h][1-8])=?([QRBNqrbn]?)")
CASTLING = re.compile(r"[O0o]-?[O0o](-?[O0o])?")


def uci(origin: int, move: int) -> str:
    return SQUARES[origin] + SQUARES[move // KINDS] + _promotion(move).lower()


def _promotion(move: int) -> str:
    target, kind = divmod(move, KINDS)
    promotes = PIECE_OF[kind] == PAWN and not 8 <= target < 56
    return LETTERS[PROMOTION_OF[kind]] if promotes else ""


def san(state: Any, origin: int, move: int, rivals: Sequence[int]) -> str:
    """Without the sign for a check, which shows only after the move.

    `rivals` are the squares of the other pieces of its kind that may go to the same target.
    """
    target, kind = divmod(move, KINDS)
    piece, start, end = PIECE_OF[kind], SQUARES[origin], SQUARES[target]
    if piece == KING and abs(target - origin) == 2:
        return "O-O" if target > origin else "O-O-O"
    if piece == PAWN:
        promotion = _promotion(move)
        return f"{start[0]}x" * (start[0] != end[0]) + end + f"={promotion}" * bool(promotion)
    hints = "", start[0], start[1], start
    hint = next(hint for hint in hints if not any(hint in SQUARES[rival] for rival in rivals))
    return str(LETTERS[piece]) + hint + "x" * bool(state.board[target]) + end


def _moves_to(
    state: Any, origins: list[int], target: int, add_moves: AddMoves
) -> list[tuple[int, int]]:
    """The legal moves from any of these squares to the target, each after its origin."""
    found = []
    for origin in origins:
        add_moves(state, origin, moves := list[int]())
        found += [(origin, int(move)) for move in moves if move // KINDS == target]
    return found


def read(state: Any, text: str, add_moves: AddMoves) -> int:
    """The legal move that a text in either notation names. Otherwise a ValueError says why."""
    letter, file, rank, target, promotion = _parts(state, text)
    origins = [
        square
        for square, piece in enumerate(state.board.tolist())
        if piece * state.to_play > 0 and letter in ("", LETTERS[abs(piece)])
        if file in SQUARES[square] and rank in SQUARES[square]
    ]
    who = NAMES[LETTERS.index(letter)] if letter else "piece"
    if not origins and file and rank:
        raise ValueError(f"the player to move has no {who} on {file}{rank}")
    found = _moves_to(state, origins, SQUARES.index(target), add_moves)
    if not found:
        reason = f"no {who}{f' on {file}{rank}' * bool(file and rank)} may go to {target}"
        reason = "castling is not allowed there now" if CASTLING.match(text) else reason
        raise ValueError(reason + ", and the king is in check" * bool(state.in_check))
    fitting = [(origin, move) for origin, move in found if _promotion(move) == promotion.upper()]
    if not fitting and promotion:
        raise ValueError("only a pawn that reaches the last rank is promoted")
    if not fitting:
        raise ValueError(f"it must say what the pawn becomes, as in {uci(*found[0])}")
    if len(fitting) > 1:
        choices = " or ".join(
            san(state, origin, move, [rival for rival, _ in fitting if rival != origin])
            for origin, move in fitting
        )
        raise ValueError(f"it could mean {choices}")
    return fitting[0][1]


def _parts(state: Any, text: str) -> tuple[str, ...]:
    """The piece's letter, the origin's file and rank, the target and the promotion, where given."""
    text = text.rstrip("+#!?")
    if castling := CASTLING.fullmatch(text):
        rank = "1" if state.to_play == WHITE else "8"
        return "K", "e", rank, ("c" if castling[1] else "g") + rank, ""
    if parts := UCI.fullmatch(text.lower() if text.isupper() else text):
        return "", *parts.groups()
    if not (parts := SAN.fullmatch(text)):
        raise ValueError("it is written neither like g1f3 nor like Nf3")
    letter, file, rank, target, promotion = parts.groups()
    if letter or (file and rank):
        return letter, file, rank, target, promotion
    return "P", file or target[0], rank, target, promotion
