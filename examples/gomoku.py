"""Gomoku: the first to have five or more stones in a line wins.

kosumi check_game examples/gomoku.py
kosumi loop runs/gomoku --game examples/gomoku.py --minutes 2
"""

import numpy as np

BOARD_SHAPE = 9, 9
BOARD_SIZES = range(7, 20)
PLANES = 2
SYMMETRIES = [
    *("mirror_left_right", "mirror_top_bottom", "mirror_diagonal", "mirror_antidiagonal"),
    *("quarter_turn_left", "half_turn", "quarter_turn_right"),
]
PLAYERS = ("Black", "White")
BOARD_STYLE = "points"


def start(height, width):
    return {"board": np.zeros((height, width), np.int8), "stones": 0, "winner": 0}


def is_legal(state, move):
    row, column = divmod(move, len(state.board))
    return state.board[row, column] == 0


def stones_in_line(state, row, column, down, right):
    """The mover's stones in a row, from beside this point on."""
    size, count = len(state.board), 0
    row, column = row + down, column + right
    while 0 <= row < size and 0 <= column < size and state.board[row, column] == state.to_play:
        count, row, column = count + 1, row + down, column + right
    return count


def play(state, move):
    row, column = divmod(move, len(state.board))
    for down, right in ((0, 1), (1, 0), (1, 1), (1, -1)):
        ahead = stones_in_line(state, row, column, down, right)
        behind = stones_in_line(state, row, column, -down, -right)
        if behind + 1 + ahead >= 5:
            state.winner = state.to_play
    state.board[row, column] = state.to_play
    state.stones += 1
    state.to_play = -state.to_play


def is_over(state):
    return state.winner != 0 or state.stones == state.board.size


def result(state):
    return state.winner


def encode(state, planes):
    planes[:, :, 0] = state.board == state.to_play
    planes[:, :, 1] = state.board == -state.to_play


def write_move(state, move):
    row, column = divmod(move, len(state.board))
    return f"{chr(ord('a') + column)}{row + 1}"
