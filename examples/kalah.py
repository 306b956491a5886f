"""Kalah: sow the seeds of a pit anticlockwise, and gather the most in your store.

A last seed in your store gives another move. One in an empty pit of your own captures the seeds
opposite, if there are any. When either row is empty, each player keeps what is left on their side.

kosumi check_game examples/kalah.py
kosumi loop runs/kalah --game examples/kalah.py --minutes 5
"""

import numpy as np

MOVES = STORE = 6  # A side has six pits, and then its store.
NUMBERS = HOLES = 14
PLAYERS = ("South", "North")
RULES = {"seeds": 4}


def start(seeds):
    holes = np.full(HOLES, seeds, np.int16)
    holes[STORE] = holes[-1] = 0
    return {"holes": holes}


def first_pit(player):
    return 0 if player == 1 else STORE + 1


def is_legal(state, move):
    return state.holes[first_pit(state.to_play) + move] > 0


def play(state, move):
    holes, own = state.holes, first_pit(state.to_play)
    hole, other_store = own + move, first_pit(-state.to_play) + STORE
    seeds, holes[hole] = holes[hole], 0
    while seeds > 0:
        hole = (hole + 1) % HOLES
        if hole != other_store:
            holes[hole] += 1
            seeds -= 1
    opposite = 2 * STORE - hole
    if own <= hole < own + STORE and holes[hole] == 1 and holes[opposite] > 0:
        holes[own + STORE] += 1 + holes[opposite]
        holes[hole] = holes[opposite] = 0
    if hole != own + STORE:
        state.to_play = -state.to_play


def is_over(state):
    return not (state.holes[:STORE].any() and state.holes[STORE + 1 : -1].any())


def score(state):
    return state.holes[: STORE + 1].sum() - state.holes[STORE + 1 :].sum()


def result(state):
    return np.sign(score(state))


def encode_numbers(state, numbers):
    for index in range(HOLES):
        numbers[index] = state.holes[(first_pit(state.to_play) + index) % HOLES]


def write_move(state, move):
    return str(move + 1)


def write_state(state):
    def row(seeds):
        return "".join(f"{count:4}" for count in seeds)

    north, south = state.holes[STORE + 1 : -1][::-1], state.holes[:STORE]
    return (
        f"  pit{row(range(STORE, 0, -1))}\n"
        f"North{row(north)}    store {state.holes[-1]}\n"
        f"South{row(south)}    store {state.holes[STORE]}\n"
        f"  pit{row(range(1, STORE + 1))}"
    )
