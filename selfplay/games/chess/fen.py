"""Positions of chess in the Forsyth-Edwards Notation."""

import re
from typing import Any

import numpy as np

from kosumi_support.types import Array
from selfplay.games.chess.geometry import (
    BLACK,
    KING,
    LETTERS,
    NO_SQUARE,
    PAWN,
    ROOK,
    SQUARES,
    WHITE,
)

START = "rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w KQkq - 0 1"
SIDES = {"w": WHITE, "b": BLACK}
SIDE_NAMES = {WHITE: "White", BLACK: "Black"}
PIECES = {LETTERS[piece]: piece for piece in range(-KING, KING + 1) if piece}
# By each right to castle: the squares of its king and of its rook.
CASTLING = {"K": (60, 63), "Q": (60, 56), "k": (4, 7), "q": (4, 0)}


def write(state: Any) -> str:
    rows = ("".join(LETTERS[piece] for piece in row) for row in state.board.reshape(8, 8).tolist())
    board = re.sub(r"\.+", lambda empty: str(len(empty[0])), "/".join(rows))
    rights = "".join(letter for letter, (_, rook) in CASTLING.items() if state.castles[rook])
    en_passant = "-" if state.en_passant == NO_SQUARE else SQUARES[state.en_passant]
    side = "w" if state.to_play == WHITE else "b"
    return f"{board} {side} {rights or '-'} {en_passant} {state.clock} {state.move_number}"


def read(state: Any, text: str) -> None:
    """Sets the fields that a FEN has, of which the last two may be missing, as in EPD.

    A ValueError names any fault.
    """
    fields = text.split()
    if len(fields) not in (4, 5, 6):
        raise ValueError(f"a FEN has four to six fields, and this has {len(fields)}")
    board, side, rights, en_passant, clock, number = fields + ["0", "1"][len(fields) - 4 :]
    state.board = _board(board)
    state.kings = np.array([0, *(_king(state.board, owner) for owner in (WHITE, BLACK))])
    if side not in SIDES:
        raise ValueError(f"the side to move must be w or b, not {side!r}")
    state.to_play = SIDES[side]
    state.castles = _castles(state.board, rights)
    state.en_passant = _en_passant(state, en_passant)
    state.clock = _count(clock, "halfmove clock")
    state.move_number = max(1, _count(number, "move number"))


def _board(text: str) -> Array:
    rows = [re.sub("[1-9]", lambda count: " " * int(count[0]), row) for row in text.split("/")]
    if len(rows) != 8:
        raise ValueError(f"the board has {len(rows)} ranks, and needs 8 with / between them")
    for rank, row in zip(range(8, 0, -1), rows, strict=True):
        if unknown := set(row) - {" ", *PIECES}:
            raise ValueError(f"{min(unknown)!r} on rank {rank} is no piece")
        if len(row) != 8:
            raise ValueError(f"rank {rank} has {len(row)} squares, and needs 8")
        if rank in (1, 8) and "p" in row.lower():
            raise ValueError(f"a pawn cannot stand on rank {rank}")
    return np.array([PIECES.get(letter, 0) for letter in "".join(rows)], np.int8)


def _king(board: Array, side: int) -> int:
    squares = np.flatnonzero(board == side * KING)
    if len(squares) != 1:
        raise ValueError(f"{SIDE_NAMES[side]} has {len(squares)} kings, and needs one")
    return int(squares[0])


def _castles(board: Array, rights: str) -> Array:
    """By square: 1 where a rook stands that may still castle."""
    castles = np.zeros(64, np.int8)
    for letter in "" if rights == "-" else rights:
        if letter not in CASTLING:
            raise ValueError(f"the rights to castle must be - or letters of KQkq, not {rights!r}")
        side, (king, rook) = WHITE if letter.isupper() else BLACK, CASTLING[letter]
        if (board[king], board[rook]) != (side * KING, side * ROOK):
            raise ValueError(
                f"the right to castle {letter} needs {SIDE_NAMES[side]}'s king on "
                f"{SQUARES[king]} and a rook on {SQUARES[rook]}"
            )
        castles[rook] = 1
    return castles


def _en_passant(state: Any, text: str) -> int:
    if text == "-":
        return NO_SQUARE
    rank = "6" if state.to_play == WHITE else "3"
    if text not in SQUARES or text[1] != rank:
        raise ValueError(f"the square for en passant must be - or on rank {rank}, not {text!r}")
    square, step = SQUARES.index(text), 8 * state.to_play
    line = state.board[[square - step, square, square + step]].tolist()
    if line != [0, 0, -state.to_play * PAWN]:
        raise ValueError(f"no pawn can just have passed {text}, the square for en passant")
    return square


def _count(text: str, name: str) -> int:
    if not re.fullmatch("[0-9]{1,6}", text):
        raise ValueError(f"the {name} must be a whole number of up to six digits, not {text!r}")
    return int(text)
