"""Connect Four: drop discs into seven columns, and be the first to have four in a line.

A move is the point where its disc lands, and is written as its column, from 1 to 7.
"""

from typing import Any

import numpy as np

HEIGHT, WIDTH = BOARD_SHAPE = 6, 7
PLANES = 6
SYMMETRIES = ["mirror_left_right"]
PLAYERS = ("Red", "Yellow")
BOARD_STYLE = "holes"
COLUMN_LABELS = "1234567"
ROW_NUMBERS = None
DEFAULTS = {
    # With seven moves to choose from, self-play soon repeats a few lines, and learns only those.
    "random_moves": 12,
    # A single slip turns the result, so the search's values teach more than the outcome does.
    "outcome_share": 0.2,
    "td_lambda": 0.75,
    # Good games last twice as long as the random ones by which the schedules would be scaled.
    "growth_samples": 500_000,
    "decay_samples": 500_000,
    "min_window": 6000,
    "readout_schedule": "0:16,100000:32,2000000:48",
}

DIRECTIONS = ((-1, -1), (-1, 0), (-1, 1), (0, -1), (0, 1), (1, -1), (1, 0), (1, 1))


def start(height: int, width: int) -> dict[str, Any]:
    board = np.zeros((height, width), np.int8)
    # By player, which is 1 or -1: the points where a disc would complete a line of four.
    threats = np.zeros((3, height, width), np.int8)
    return {"board": board, "threats": threats, "discs": 0, "winner": 0}


def is_legal(state: Any, move: int) -> bool:
    row, column = divmod(move, WIDTH)
    is_supported = row == HEIGHT - 1 or state.board[row + 1, column] != 0
    return bool(state.board[row, column] == 0 and is_supported)


def play(state: Any, move: int) -> None:
    row, column = divmod(move, WIDTH)
    if state.threats[state.to_play, row, column]:
        state.winner = state.to_play
    state.board[row, column] = state.to_play
    for down, right in DIRECTIONS:  # A new threat can only be at the end of a line from this disc.
        steps = 1 + discs_in_line(state, row, column, down, right)
        note_threat(state, row + steps * down, column + steps * right, down, right)
    state.discs += 1
    state.to_play = -state.to_play


def note_threat(state: Any, row: int, column: int, down: int, right: int) -> None:
    """Marks this point if another disc of the mover's there would make four along this line."""
    if is_on_board(row, column):
        ahead = discs_in_line(state, row, column, down, right)
        behind = discs_in_line(state, row, column, -down, -right)
        if behind + 1 + ahead >= 4:
            state.threats[state.to_play, row, column] = 1


def discs_in_line(state: Any, row: int, column: int, down: int, right: int) -> int:
    """How many of the mover's discs follow this point in one direction."""
    count, row, column = 0, row + down, column + right
    while is_on_board(row, column) and state.board[row, column] == state.to_play:
        count, row, column = count + 1, row + down, column + right
    return count


def is_on_board(row: int, column: int) -> bool:
    return 0 <= row < HEIGHT and 0 <= column < WIDTH


def is_over(state: Any) -> bool:
    return bool(state.winner != 0 or state.discs == HEIGHT * WIDTH)


def result(state: Any) -> int:
    return int(state.winner)


def encode(state: Any, planes: Any) -> None:
    mover = state.to_play
    for row in range(HEIGHT):
        for column in range(WIDTH):
            disc = state.board[row, column]
            planes[row, column, 0] = disc == mover
            planes[row, column, 1] = disc == -mover
            planes[row, column, 2] = is_legal(state, row * WIDTH + column)
            planes[row, column, 3] = disc == 0 and state.threats[mover, row, column]
            planes[row, column, 4] = disc == 0 and state.threats[-mover, row, column]
            # As the board fills up, the row's parity decides who is forced to play beneath it.
            planes[row, column, 5] = row % 2


def write_move(state: Any, move: int) -> str:
    return str(move % WIDTH + 1)
