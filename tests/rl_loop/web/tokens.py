"""A game with no hints, two kinds of move for a point, an extra move, and two moves to a turn."""

import numpy as np

BOARD_SHAPE = 2, 4
PLANES = 1
MOVES_PER_POINT = 2
EXTRA_MOVES = 1
PLAYERS = ("<b>Us</b>", "<img src=x onerror=alert(1)>")
WAIT = 16


def start(height, width):
    return {"board": np.zeros((height, width), np.int8), "moves": 0}


def is_legal(state, move):
    return move == WAIT or state.board[move // 8, move // 2 % 4] == 0


def play(state, move):
    if move != WAIT:
        state.board[move // 8, move // 2 % 4] = state.to_play * (1 + move % 2)
    state.moves += 1
    if state.moves % 2 == 0:
        state.to_play = -state.to_play


def is_over(state):
    return state.moves == 8


def result(state):
    return np.sign(state.board.sum())


def encode(state, planes):
    planes[:, :, 0] = state.board != 0


def write_move(state, move):
    return "<i>wait" if move == WAIT else f"{1 + move % 2}@{move // 2}"
