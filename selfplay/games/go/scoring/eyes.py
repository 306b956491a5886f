"""Eyes, and the big ones that a stone on the vital point reduces to a single eye (nakade)."""

import numpy as np

from kosumi_support.types import Array
from selfplay.compiled import kernel
from selfplay.games.go import rules
from selfplay.games.go.rules import DIAGONAL, EDGE, EMPTY, NOWHERE, Board, neighbours

LARGEST_NAKADE = 6
CENTRE_NEIGHBOURS = (2, 2, 2, 2, 3, 3, 4)  # By the size of an eye: those that its vital point has.


@kernel
def is_eye(board: Board, point: int) -> bool:
    """Surrounded by the mover's stones, with too few opposing diagonals to be false."""
    for neighbour in neighbours(board, point):
        if board.stones[neighbour] != board.to_play and board.stones[neighbour] != EDGE:
            return False
    opposing, on_edge = 0, False
    for diagonal in DIAGONAL[board.width, point]:
        opposing += board.stones[diagonal] == -board.to_play
        on_edge |= board.stones[diagonal] == EDGE
    return opposing + on_edge < 2


@kernel
def vital_point(board: Board, region: Array) -> int:
    """The centre of a big eye that the last move has made, as by capturing what was inside."""
    if not 0 <= board.last_move < board.width**2:
        return NOWHERE
    for start in neighbours(board, board.last_move):
        size = _enclosed_region(board, start, region) if board.stones[start] == EMPTY else 0
        for point in region[:size]:
            is_centre = rules.empty_neighbours(board, point) >= CENTRE_NEIGHBOURS[size]
            if (is_centre or _kills_bent_four(board, point, size)) and rules.is_legal(board, point):
                return int(point)
    return NOWHERE


@kernel
def _kills_bent_four(board: Board, point: int, eye_size: int) -> bool:
    """Whether `point` is beside the corner, on the long side of an eye that bends around it."""
    if eye_size != 4 or rules.empty_neighbours(board, point) != 2:
        return False
    for corner in neighbours(board, point):
        if board.stones[corner] == EMPTY and _edges(board, corner) == 2:
            return rules.empty_neighbours(board, corner) == 2
    return False


@kernel
def _enclosed_region(board: Board, start: int, region: Array) -> int:
    """Lists the empty area at `start`, and returns its size if it is an opposing eye, or 0."""
    region[0], size = start, 1
    for index in range(LARGEST_NAKADE):
        for neighbour in neighbours(board, region[min(index, size - 1)]):
            is_new = board.stones[neighbour] == EMPTY
            for known in region[:size]:
                is_new &= known != neighbour
            if board.stones[neighbour] == board.to_play or (is_new and size == LARGEST_NAKADE):
                return 0
            region[size] = neighbour
            size += is_new
    return size


@kernel
def makes_nakade(board: Board, point: int) -> bool:
    """Whether the chain that a move makes would, once captured, leave room for one eye only."""
    stones = 1
    links = most_links = _links(board, point, point)
    for head in rules.chains_around(board, point):
        if board.stones[head] == board.to_play:
            stones += board.length[head]
            stone = np.int64(head)
            for _ in range(min(board.length[head], LARGEST_NAKADE)):
                count = _links(board, int(stone), point)
                links, most_links = links + count, max(most_links, count)
                stone = np.int64(board.next_stone[stone])
    is_star, has_square = most_links == stones - 1, links >= 2 * stones
    if stones == LARGEST_NAKADE:
        return has_square and most_links == 4  # The flower six.
    return stones < LARGEST_NAKADE and (is_star or has_square)


@kernel
def makes_bent_four(board: Board, point: int) -> bool:
    """Whether a move makes a chain of four on the edge that bends around a corner.

    As an eye, that shape dies in a ko which the attacker starts when no ko threat is left.
    """
    stones, on_edge, in_corner = 1, _edges(board, point) > 0, False
    for head in rules.chains_around(board, point):
        if board.stones[head] == board.to_play:
            stones += board.length[head]
            stone = np.int64(head)
            for _ in range(min(board.length[head], 4)):
                edges = _edges(board, int(stone))
                on_edge &= edges > 0
                in_corner |= edges == 2 and _links(board, int(stone), point) == 2
                stone = np.int64(board.next_stone[stone])
    return stones == 4 and on_edge and in_corner


@kernel
def _edges(board: Board, point: int) -> int:
    count = 0
    for neighbour in neighbours(board, point):
        count += board.stones[neighbour] == EDGE
    return count


@kernel
def _links(board: Board, stone: int, new_stone: int) -> int:
    count = 0
    for neighbour in neighbours(board, stone):
        count += board.stones[neighbour] == board.to_play or neighbour == new_stone
    return count
