"""A small game of each kind, in plain Python unless a test asks for it to be compiled."""

import numpy as np

from dual_net.inference.evaluator import Evaluation
from selfplay.game import choice
from selfplay.search.batch import SearchBatch
from tests.helpers import ROOT
from tests.small_games import written

# Each player in turn steps 1 for certain, or leaps: 4 with a chance of 0.3, and else not at all.
# Whoever first comes to 5 wins. A leap is lost for good after three that have failed.
RACE = """
import numpy as np

COMPILE = False
MOVES, NUMBERS = 2, 3

def start(): return {"places": np.zeros(3, np.int64), "falls": 0, "is_leaping": False}
def legal_moves(state): return [move for move in range(2) if move == 0 or state.falls < 3]
def play(state, move):
    state.is_leaping = move == 1
    if move == 0: advance(state, 1)
def advance(state, steps):
    state.places[state.to_play] += steps
    state.to_play = -state.to_play
def is_chance(state): return state.is_leaping
def chance_outcomes(state): return [(0, 0.7), (4, 0.3)]
def play_outcome(state, outcome):
    state.is_leaping = False
    state.falls += outcome == 0
    advance(state, outcome)
def is_over(state): return state.places.max() >= 5
def result(state): return -state.to_play
def encode_numbers(state, numbers):
    numbers[0], numbers[1] = state.places[state.to_play], state.places[-state.to_play]
    numbers[2] = state.falls / 3
def write_move(state, move): return ("step", "leap")[move]
"""

# A lone player takes three of six purses, and may not take one next to any that is taken.
PURSES = """
COMPILE = False
PLAYERS = ["Thief"]
MOVES = NUMBERS = 6
GOLD = (5, 9, 6, 1, 2, -3)
UNIT = 1.0

class Row:
    def __init__(self): self.taken = set()
    def is_free(self, purse): return not self.taken & {purse - 1, purse, purse + 1}

def start(): return Row()
def is_legal(state, move): return state.is_free(move)
def play(state, move): state.taken.add(move)
def is_over(state): return not any(state.is_free(purse) for purse in range(6))
def result(state): return UNIT * sum(GOLD[purse] for purse in state.taken)
def encode_numbers(state, numbers): numbers[list(state.taken)] = 1
def write_move(state, move): return "abcdef"[move]
def write_state(state): return "".join("x" if p in state.taken else "o" for p in range(6))
"""

# On a grid, with a number beside it and with moves that belong to no point: the players push one
# token left or right, and each wants it at their own end before the fuel runs out.
TUG = """
import numpy as np

COMPILE = False
BOARD_SHAPE, PLANES, NUMBERS = (2, 5), 1, 1
MOVES_PER_POINT, EXTRA_MOVES = 0, 3

def start(height, width):
    board = np.zeros((height, width), np.int8)
    board[0, 2] = 1
    return {"board": board, "fuel": 9.5}
def is_legal(state, move): return True
def play(state, move):
    state.board[0] = np.roll(state.board[0], move - 1)
    state.fuel -= 1
    state.to_play = -state.to_play
def is_over(state): return state.fuel < 0 or state.board[0, 0] or state.board[0, 4]
def result(state): return int(state.board[0, 4]) - int(state.board[0, 0])
def encode(state, planes): planes[:, :, 0] = state.board
def encode_numbers(state, numbers): numbers[0] = state.fuel
def write_move(state, move): return ("left", "wait", "right")[move]
"""

SOURCES = {"race": RACE, "purses": PURSES, "tug": TUG}
COMPILED = ("COMPILE = False", "")
PIG, KALAH, TILES = (ROOT / "examples" / name for name in ("pig.py", "kalah.py", "2048.py"))


def file_of(directory, name, *edits):
    return written(directory, name, SOURCES[name], *edits)


def game_of(directory, name, *edits):
    return choice.new_game(file_of(directory, name, *edits))


def searched(game, moves, readouts, seed=0):
    """The position after these moves, searched with a network that knows nothing."""

    def flat(planes):
        zeros = np.zeros(len(planes), np.float32)
        return Evaluation(np.ones((len(planes), game.spec.moves), np.float32), zeros, zeros)

    searches, state = SearchBatch(game, 1, readouts), game.start()
    for text in moves.split():
        game.play(state, game.read_move(state, text))
    searches.set_state(0, state, seed)
    searches.begin(0, readouts)
    while not searches.finished()[0]:
        searches.step(flat)
    return searches
