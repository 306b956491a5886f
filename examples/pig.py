"""Pig: roll a die as often as you dare. A 1 loses the turn's points, and holding banks them.

kosumi check_game examples/pig.py
kosumi loop runs/pig --game examples/pig.py --minutes 5
"""

import numpy as np

MOVES = 2
ROLL, HOLD = range(MOVES)
NUMBERS = 4
RULES = {"goal": 100}


def start(goal):
    # The banks are by player, which is 1 or -1.
    return {"goal": goal, "banks": np.zeros(3, np.int64), "points": 0, "is_rolling": False}


def is_legal(state, move):
    return move == ROLL or state.points > 0


def play(state, move):
    if move == ROLL:
        state.is_rolling = True
    else:
        state.banks[state.to_play] += state.points
        end_turn(state)


def end_turn(state):
    state.points = 0
    state.to_play = -state.to_play


def is_chance(state):
    return state.is_rolling


def chance_outcomes(state):
    return [(face, 1 / 6) for face in range(1, 7)]


def play_outcome(state, face):
    state.is_rolling = False
    if face == 1:
        end_turn(state)
    else:
        state.points += face


def is_over(state):
    return state.banks[state.to_play] + state.points >= state.goal


def result(state):
    return state.to_play


def encode_numbers(state, numbers):
    own, other = state.banks[state.to_play], state.banks[-state.to_play]
    numbers[0], numbers[1], numbers[2] = state.goal - own, state.goal - other, state.points
    numbers[3] = state.goal - own - state.points


def write_move(state, move):
    return "roll" if move == ROLL else "hold"


def write_state(state):
    return (
        f"Player 1 has {state.banks[1]}, and Player 2 has {state.banks[-1]}.\n"
        f"This turn: {state.points}"
    )
