"""Games as users write them, small enough to be solved, and a solver that knows no Kosumi."""

import functools
from types import SimpleNamespace

TIC_TAC_TOE = """
import numpy as np

BOARD_SHAPE, PLANES = (3, 3), 2
LINES = ((0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6))

def start(height, width): return {"board": np.zeros((3, 3), np.int8), "winner": 0, "stones": 0}
def is_legal(state, move): return state.board[move // 3, move % 3] == 0
def play(state, move):
    state.board[move // 3, move % 3] = state.to_play
    state.stones += 1
    for a, b, c in LINES:
        if state.board.flat[a] == state.board.flat[b] == state.board.flat[c] != 0:
            state.winner = state.to_play
    state.to_play = -state.to_play
def is_over(state): return state.winner != 0 or state.stones == 9
def result(state): return state.winner
def encode(state, planes):
    for row in range(3):
        for column in range(3):
            planes[row, column, 0] = state.board[row, column] == state.to_play
            planes[row, column, 1] = state.board[row, column] == -state.to_play
def write_move(state, move): return f"{'abc'[move % 3]}{move // 3 + 1}"
"""

# The first player walks along a path of seven points, a step either way or none, and wins at its
# far end. The second can only wait, and wins if the game is stopped first.
WALK = """
import numpy as np

BOARD_SHAPE, PLANES = (2, 2), 1

def move_limit(height, width): return 21
def start(height, width): return {"board": np.zeros((2, 2), np.int8), "place": 0}
def is_legal(state, move):
    return move == 1 or (state.to_play == 1 and move < 3 and state.place + move > 0)
def play(state, move):
    state.place += move - 1
    state.to_play = -state.to_play
def is_over(state): return state.place == 6
def result(state): return 1 if state.place == 6 else -1
def encode(state, planes): planes[0, 0, 0] = state.place
def write_move(state, move): return ("back", "wait", "on")[move]
"""


def written(directory, name, source, *edits):
    """The path of a game's file. `edits` are pairs of an old text and its replacement."""
    for old, new in edits:
        assert old in source
        source = source.replace(old, new)
    path = directory / f"{name}.py"
    path.write_text(source)
    return path


def solved(source):
    """By a line of moves to each position: every move's result for its player, and its length."""
    rules, lines = {}, {}
    exec(source, rules)

    def after(moves):
        state = SimpleNamespace(to_play=1, **rules["start"](*rules["BOARD_SHAPE"]))
        for move in moves:
            rules["play"](state, move)
        return state

    @functools.cache
    def options(moves):
        state, found = after(moves), {}
        for move in range(state.board.size):
            if rules["is_legal"](state, move):
                child = after((*moves, move))
                if rules["is_over"](child):
                    found[move] = state.to_play * rules["result"](child), 1
                else:
                    line = lines.setdefault(child.board.tobytes(), (*moves, move))
                    result, length = max(options(line).values(), key=merit)
                    found[move] = state.to_play * child.to_play * result, length + 1
        return found

    options(())
    return {line: options(line) for line in [(), *lines.values()]}


def merit(outcome):
    """The quickest win is best, and the quickest loss is worst."""
    result, length = outcome
    return result, -result * length
