"""Othello: outflank the opponent's discs to turn them over, and end with the most.

A move is written as in `d3`, with a1 at the top left. A player who cannot move has to `pass`.
"""

from typing import Any

import numpy as np

BOARD_SHAPE = 8, 8
BOARD_SIZES = [6, 8]
PLANES = 4
EXTRA_MOVES = 1  # The pass.
SYMMETRIES = [
    *("mirror_left_right", "mirror_top_bottom", "mirror_diagonal", "mirror_antidiagonal"),
    *("quarter_turn_left", "half_turn", "quarter_turn_right"),
]
PLAYERS = ("Black", "White")
BOARD_COLOUR = "#3c9160"

DIRECTIONS = ((-1, -1), (-1, 0), (-1, 1), (0, -1), (0, 1), (1, -1), (1, 0), (1, 1))


def start(height: int, width: int) -> dict[str, Any]:
    board, middle = np.zeros((height, width), np.int8), width // 2
    board[middle - 1 : middle + 1, middle - 1 : middle + 1] = [[-1, 1], [1, -1]]
    near_disc = np.zeros_like(board)  # Knowing these points spares looking at all the others.
    near_disc[middle - 2 : middle + 2, middle - 2 : middle + 2] = 1
    return {"board": board, "near_disc": near_disc}


def outflanked(state: Any, row: int, column: int, down: int, right: int, player: int) -> int:
    """How many discs a move of `player` at this point would turn over in one direction."""
    size, count = len(state.board), 0
    row, column = row + down, column + right
    while 0 <= row < size and 0 <= column < size:
        if state.board[row, column] != -player:
            return count if state.board[row, column] == player else 0
        count, row, column = count + 1, row + down, column + right
    return 0


def can_place(state: Any, row: int, column: int, player: int) -> bool:
    if state.board[row, column] != 0 or not state.near_disc[row, column]:
        return False
    for down, right in DIRECTIONS:
        if outflanked(state, row, column, down, right, player):
            return True
    return False


def can_move(state: Any, player: int) -> bool:
    for row, column in np.ndindex(state.board.shape):
        if can_place(state, row, column, player):
            return True
    return False


def is_legal(state: Any, move: int) -> bool:
    if move == state.board.size:
        return not can_move(state, state.to_play)
    row, column = divmod(move, len(state.board))
    return can_place(state, row, column, state.to_play)


def play(state: Any, move: int) -> None:
    if move < state.board.size:
        row, column = divmod(move, len(state.board))
        for down, right in DIRECTIONS:
            for steps in range(1, 1 + outflanked(state, row, column, down, right, state.to_play)):
                state.board[row + steps * down, column + steps * right] = state.to_play
        state.board[row, column] = state.to_play
        state.near_disc[max(row - 1, 0) : row + 2, max(column - 1, 0) : column + 2] = 1
    state.to_play = -state.to_play


def is_over(state: Any) -> bool:
    return not (can_move(state, 1) or can_move(state, -1))


def score(state: Any) -> float:
    return float(state.board.sum())


def result(state: Any) -> int:
    return int(np.sign(score(state)))


def ownership(state: Any) -> Any:
    return state.board


def encode(state: Any, planes: Any) -> None:
    mover = state.to_play
    for row, column in np.ndindex(state.board.shape):
        planes[row, column, 0] = state.board[row, column] == mover
        planes[row, column, 1] = state.board[row, column] == -mover
        planes[row, column, 2] = can_place(state, row, column, mover)
        planes[row, column, 3] = can_place(state, row, column, -mover)


def write_move(state: Any, move: int) -> str:
    if move == state.board.size:
        return "pass"
    row, column = divmod(move, len(state.board))
    return f"{'abcdefgh'[column]}{row + 1}"
