"""2048: slide the tiles. Two equal ones merge, and score their sum. Then a new tile appears.

kosumi check_game examples/2048.py
kosumi loop runs/2048 --game examples/2048.py --minutes 30
"""

import numpy as np

BOARD_SHAPE = 4, 4
PLANES = 17
PLAYERS = ["Player"]
MOVES_PER_POINT, EXTRA_MOVES = 0, 4
DIRECTIONS = ("up", "right", "down", "left")
SYMMETRIES = {
    "mirror_left_right": (0, 3, 2, 1),
    "mirror_top_bottom": (2, 1, 0, 3),
    "half_turn": (2, 3, 0, 1),
    "quarter_turn_left": (1, 2, 3, 0),
    "quarter_turn_right": (3, 0, 1, 2),
    "mirror_diagonal": (3, 2, 1, 0),
    "mirror_antidiagonal": (1, 0, 3, 2),
}
# By move: the points of each line, from the edge that the tiles slide to.
LINES = np.array([np.rot90(np.arange(16).reshape(4, 4), move).T for move in range(4)])


def start(height, width):
    # A tile is kept as its power of two, and an empty point as 0.
    return {"powers": np.zeros(16, np.int8), "points": 0, "tiles_due": 2}


def is_legal(state, move):
    for line in range(4):
        for place in range(3):
            ahead = state.powers[LINES[move, line, place]]
            behind = state.powers[LINES[move, line, place + 1]]
            if behind != 0 and (ahead == 0 or ahead == behind):
                return True
    return False


def play(state, move):
    for line in LINES[move]:
        filled, may_merge = 0, False
        for point in line:
            power, state.powers[point] = state.powers[point], 0
            if power != 0 and may_merge and state.powers[line[filled - 1]] == power:
                state.powers[line[filled - 1]] += 1
                state.points += 2 << int(power)
                may_merge = False
            elif power != 0:
                state.powers[line[filled]] = power
                filled, may_merge = filled + 1, True
    state.tiles_due = 1


def is_chance(state):
    return state.tiles_due > 0


def chance_outcomes(state):
    """An outcome is twice the point, plus 1 if the new tile is a 4."""
    empty = [point for point in range(16) if state.powers[point] == 0]
    return [(2 * point + four, (0.9, 0.1)[four] / len(empty)) for point in empty for four in (0, 1)]


def play_outcome(state, outcome):
    state.powers[outcome // 2] = 1 + outcome % 2
    state.tiles_due -= 1


def is_over(state):
    return not (0 in state.powers or is_legal(state, 0) or is_legal(state, 1))


def result(state):
    return state.points


def encode(state, planes):
    for point, power in enumerate(state.powers):
        planes[point // 4, point % 4, min(power, PLANES - 1)] = 1


def write_move(state, move):
    return DIRECTIONS[move]


def write_outcome(state, outcome):
    row, column = divmod(outcome // 2, 4)
    return f"{2 + 2 * (outcome % 2)}@{'abcd'[column]}{row + 1}"


def pieces(state):
    return np.where(state.powers, 2 ** state.powers.astype(int), 0).reshape(4, 4)


def write_state(state):
    return f"Score: {state.points}"
