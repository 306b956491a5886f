"""Connect Four as a user would first write it: the discs are its only planes, with no DEFAULTS."""

import numpy as np

BOARD_SHAPE = ROWS, COLUMNS = 6, 7
PLANES = 2
SYMMETRIES = ["mirror_left_right"]


def start(height, width):
    return {"board": np.zeros((height, width), np.int8), "discs": 0, "winner": 0}


def is_legal(state, move):
    row, column = divmod(move, COLUMNS)
    is_supported = row == ROWS - 1 or state.board[row + 1, column] != 0
    return state.board[row, column] == 0 and is_supported


def discs_beyond(state, row, column, down, right):
    count, row, column = 0, row + down, column + right
    while 0 <= row < ROWS and 0 <= column < COLUMNS and state.board[row, column] == state.to_play:
        count, row, column = count + 1, row + down, column + right
    return count


def play(state, move):
    row, column = divmod(move, COLUMNS)
    for down, right in ((0, 1), (1, 0), (1, 1), (1, -1)):
        ahead = discs_beyond(state, row, column, down, right)
        if ahead + discs_beyond(state, row, column, -down, -right) >= 3:
            state.winner = state.to_play
    state.board[row, column] = state.to_play
    state.discs += 1
    state.to_play = -state.to_play


def is_over(state):
    return state.winner != 0 or state.discs == ROWS * COLUMNS


def result(state):
    return state.winner


def encode(state, planes):
    for row in range(ROWS):
        for column in range(COLUMNS):
            planes[row, column, 0] = state.board[row, column] == state.to_play
            planes[row, column, 1] = state.board[row, column] == -state.to_play


def write_move(state, move):
    return str(move % COLUMNS + 1)
