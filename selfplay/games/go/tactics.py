"""Facts about single moves that take no reading ahead."""

import numpy as np

from selfplay.compiled import inlined, kernel
from selfplay.games.go.rules import (
    EDGE,
    EMPTY,
    NOWHERE,
    Board,
    chains_around,
    neighbours,
)


@kernel
def fills_own_eye(board: Board, point: int) -> bool:
    """Whether a single chain of the mover's surrounds `point`, so that it connects nothing."""
    head = NOWHERE
    for neighbour in neighbours(board, point):
        if board.stones[neighbour] == EDGE:
            continue
        chain = np.int64(board.chain[neighbour])
        if board.stones[neighbour] != board.to_play or head not in (NOWHERE, chain):
            return False
        head = int(chain)
    return True


@inlined
def is_self_atari(board: Board, point: int) -> bool:
    """Whether a legal move that captures nothing leaves its own chain a single liberty."""
    if board.empty_around[point] > 1:
        return False
    liberty = NOWHERE
    for neighbour in neighbours(board, point):
        if board.stones[neighbour] == EMPTY:
            liberty = neighbour
    for head in chains_around(board, point):
        if board.stones[head] != board.to_play or board.liberties[head] == 1:
            continue
        if board.liberties[head] > 2:
            return False
        other = liberty_besides(board, head, point)
        if liberty not in (NOWHERE, other):
            return False
        liberty = other
    return True


@kernel
def liberty_besides(board: Board, head: int, point: int) -> int:
    """A liberty of the chain other than `point`, or NOWHERE."""
    stone = head
    for _ in range(board.length[head]):
        for neighbour in neighbours(board, stone):
            if board.stones[neighbour] == EMPTY and neighbour != point:
                return int(np.int64(neighbour))
        stone = board.next_stone[stone]
    return NOWHERE
