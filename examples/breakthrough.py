"""Breakthrough: pawns step forward, straight or diagonally, and capture only diagonally.

The first to reach the far row, or to take every opposing pawn, wins. White starts at the bottom.

kosumi check_game examples/breakthrough.py
kosumi loop runs/breakthrough --game examples/breakthrough.py --minutes 2
"""

import numpy as np

BOARD_SHAPE = 8, 8
BOARD_SIZES = range(5, 11)
PLANES = 3
MOVES_PER_POINT = 3  # A pawn goes to the left, straight on or to the right, as the board is shown.
SYMMETRIES = {"mirror_left_right": (2, 1, 0)}  # In the mirror, left and right change places.
PLAYERS = ("White", "Black")
ROW_NUMBERS = "up"


def start(height, width):
    board = np.zeros((height, width), np.int8)
    board[:2], board[-2:] = -1, 1
    return {"board": board, "winner": 0}


def squares_of(state, move):
    """The row and column that a move starts from, and the row and column that it goes to."""
    point, kind = divmod(move, MOVES_PER_POINT)
    row, column = divmod(point, len(state.board))
    return row, column, row - state.to_play, column + kind - 1


def is_legal(state, move):
    row, column, new_row, new_column = squares_of(state, move)
    size = len(state.board)
    is_on_board = 0 <= new_row < size and 0 <= new_column < size
    if state.board[row, column] != state.to_play or not is_on_board:
        return False
    target = state.board[new_row, new_column]
    return target == 0 or (target == -state.to_play and new_column != column)


def play(state, move):
    row, column, new_row, new_column = squares_of(state, move)
    state.board[row, column], state.board[new_row, new_column] = 0, state.to_play
    has_arrived = new_row == 0 or new_row == len(state.board) - 1
    if has_arrived or not np.any(state.board == -state.to_play):
        state.winner = state.to_play
    state.to_play = -state.to_play


def is_over(state):
    return state.winner != 0


def result(state):
    return state.winner


def encode(state, planes):
    planes[:, :, 0] = state.board == state.to_play
    planes[:, :, 1] = state.board == -state.to_play
    planes[0 if state.to_play == 1 else -1, :, 2] = 1  # The row that the mover has to reach.


def write_move(state, move):
    row, column, new_row, new_column = squares_of(state, move)
    size = len(state.board)
    return f"{chr(ord('a') + column)}{size - row}{chr(ord('a') + new_column)}{size - new_row}"
