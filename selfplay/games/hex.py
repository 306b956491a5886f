"""Hex: Black joins the top to the bottom, or White the left to the right. There is no swap rule.

A move is written as in `a1`, which is the top left. Each row lies half a cell right of the one
above it, so a cell has six neighbours.
"""

from typing import Any

import numpy as np

BOARD_SHAPE = 9, 9
BOARD_SIZES = range(5, 14)
PLANES = 6
SYMMETRIES = ["half_turn"]
PLAYERS = ("Black", "White")
BOARD_STYLE = "hexagons"
EDGE_OWNERS = (1, -1)  # Black has the top and the bottom, and White the sides.

NEIGHBOURS = ((-1, 0), (-1, 1), (0, -1), (0, 1), (1, -1), (1, 0))
NEAR_EDGE, FAR_EDGE = 1, 2  # Bits: the edges of its own colour that a stone is linked to.
BOTH_EDGES = NEAR_EDGE | FAR_EDGE


def start(height: int, width: int) -> dict[str, Any]:
    empty = np.zeros((height, width), np.int8)
    return {"board": empty, "linked_edges": empty, "winner": 0}


def is_legal(state: Any, move: int) -> bool:
    row, column = divmod(move, len(state.board))
    return bool(state.board[row, column] == 0)


def edges_at(state: Any, row: int, column: int, player: int) -> int:
    """Which of the player's edges this cell lies on."""
    line = row if player == 1 else column
    return NEAR_EDGE * (line == 0) + FAR_EDGE * (line == len(state.board) - 1)


def holds(state: Any, row: int, column: int, player: int) -> bool:
    size = len(state.board)
    return bool(0 <= row < size and 0 <= column < size and state.board[row, column] == player)


def play(state: Any, move: int) -> None:
    player = state.to_play
    row, column = divmod(move, len(state.board))
    state.board[row, column] = player
    edges = edges_at(state, row, column, player)
    for down, right in NEIGHBOURS:
        if holds(state, row + down, column + right, player):
            edges |= state.linked_edges[row + down, column + right]
    if edges:
        link_chain(state, row, column, edges)
    if edges == BOTH_EDGES:
        state.winner = player
    state.to_play = -player


def link_chain(state: Any, row: int, column: int, edges: int) -> None:
    """Marks the chain of stones at this cell as linked to `edges`."""
    player, waiting = state.board[row, column], [(row, column)]
    while waiting:
        row, column = waiting.pop()
        if holds(state, row, column, player) and state.linked_edges[row, column] != edges:
            state.linked_edges[row, column] = edges
            for down, right in NEIGHBOURS:
                waiting.append((row + down, column + right))


def is_over(state: Any) -> bool:
    return bool(state.winner != 0)


def result(state: Any) -> int:
    return int(state.winner)


def encode(state: Any, planes: Any) -> None:
    for index, player in enumerate((state.to_play, -state.to_play)):
        for row, column in np.ndindex(state.board.shape):
            is_there = state.board[row, column] == player
            planes[row, column, index] = is_there
            planes[row, column, 2 + index] = is_there and state.linked_edges[row, column] != 0
            planes[row, column, 4 + index] = edges_at(state, row, column, player) != 0


def write_move(state: Any, move: int) -> str:
    row, column = divmod(move, len(state.board))
    return f"{'abcdefghijklm'[column]}{row + 1}"
