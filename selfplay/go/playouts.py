"""Finds dead stones by playing a position out at random, many times. It needs no network.

The playouts fill no eye and put no group into atari except to kill a big eye, so living
groups and seki stay on the board.
"""

import numpy as np

from dual_net.features import Array
from selfplay.compiled import kernel, uniform
from selfplay.go import board as rules
from selfplay.go.board import BOARD, DIAGONAL, EDGE, EMPTY, NOWHERE, QUIET, Board, neighbours
from selfplay.go.scoring import area_score
from selfplay.go.tactics import is_self_atari, liberty_besides

PLAYOUTS = 256
LARGEST_NAKADE = 6
CENTRE_NEIGHBOURS = (2, 2, 2, 2, 3, 3, 4)  # By the size of an eye: those that its vital point has.


def ownership(board: Board) -> Array:
    """[N*N]: each point's mean owner after the playouts, from +1 for Black to -1 for White."""
    total = np.zeros(board.width**2)
    scratch = np.zeros(1, BOARD)
    _play_out(board, scratch, np.zeros(1, np.uint64), np.zeros(board.width**2, np.int64), total)
    return total / PLAYOUTS


def dead_stones(board: Board, owners: Array) -> Array:
    """[N*N] bool: the chains whose points, by `ownership`, are more often lost than kept."""
    stones, chains = board.stones[: board.width**2], board.chain[: board.width**2]
    dead: Array = np.bincount(chains, stones * owners)[chains] < 0
    return dead


def without(board: Board, dead: Array) -> Board:
    cleared = rules.new_board(board.width, board.komi)
    rules.set_up(cleared, np.where(dead, EMPTY, board.stones[: board.width**2]).astype(np.int8))
    return cleared


@kernel
def _play_out(start: Board, scratch: Array, random: Array, points: Array, total: Array) -> None:
    board = scratch[0]
    for playout in range(PLAYOUTS):
        scratch[0] = start
        board.passes, board.to_play = 0, rules.BLACK if playout % 2 else rules.WHITE
        board.last_move = rules.NO_MOVE
        for _ in range(2 * rules.move_limit(board.width)):
            move = _answer(board)
            if move == NOWHERE:
                move = _vital_point(board, points)
            rules.play(board, _random_move(board, random, points) if move == NOWHERE else move)
            if board.passes >= 2:
                break
        area_score(board)
        for point in range(len(total)):
            total[point] += board.owner[point]


@kernel
def _answer(board: Board) -> int:
    """A capture of the last stone played, or a rescue of a chain that it put in atari."""
    if not 0 <= board.last_move < board.width**2:
        return NOWHERE
    if rules.liberties_at(board, board.last_move) == 1:
        move = liberty_besides(board, board.chain[board.last_move], NOWHERE)
        if rules.is_legal(board, move):
            return move
    for head in rules.chains_around(board, board.last_move):
        if board.stones[head] == board.to_play and board.liberties[head] == 1:
            move = _capture_beside(board, head)
            if move != NOWHERE:
                return move
            move = liberty_besides(board, head, NOWHERE)
            if rules.is_legal(board, move) and not is_self_atari(board, move):
                return move
    return NOWHERE


@kernel
def _vital_point(board: Board, region: Array) -> int:
    """The centre of a big eye that the last move has made, as by capturing what was inside."""
    if not 0 <= board.last_move < board.width**2:
        return NOWHERE
    for start in neighbours(board, board.last_move):
        size = _enclosed_region(board, start, region) if board.stones[start] == EMPTY else 0
        for point in region[:size]:
            is_centre = rules.empty_neighbours(board, point) >= CENTRE_NEIGHBOURS[size]
            if is_centre and rules.is_legal(board, point):
                return int(point)
    return NOWHERE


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
def _capture_beside(board: Board, head: int) -> int:
    stone = head
    for _ in range(board.length[head]):
        for other in rules.chains_around(board, stone):
            if board.stones[other] == -board.to_play and board.liberties[other] == 1:
                move = liberty_besides(board, other, NOWHERE)
                if rules.is_legal(board, move):
                    return move
        stone = board.next_stone[stone]
    return NOWHERE


@kernel
def _random_move(board: Board, random: Array, points: Array) -> int:
    count = 0
    for point in range(board.width**2):
        points[count] = point
        count += board.stones[point] == EMPTY
    while count:
        index = int(count * uniform(random))
        point = points[index]
        if _is_sensible(board, point):
            return int(point)
        count -= 1
        points[index] = points[count]
    return int(board.width**2)


@kernel
def _is_sensible(board: Board, point: int) -> bool:
    verdict = rules.judge(board, point)
    if verdict != QUIET:
        return verdict == rules.CAPTURE
    if _is_eye(board, point):
        return False
    return not is_self_atari(board, point) or _makes_nakade(board, point)


@kernel
def _is_eye(board: Board, point: int) -> bool:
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
def _makes_nakade(board: Board, point: int) -> bool:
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
def _links(board: Board, stone: int, new_stone: int) -> int:
    count = 0
    for neighbour in neighbours(board, stone):
        count += board.stones[neighbour] == board.to_play or neighbour == new_stone
    return count
