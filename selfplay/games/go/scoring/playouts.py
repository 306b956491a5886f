"""Finds who will own each point by playing a position out at random. It needs no network.

The playouts fill no eye, and leave alone what is unconditionally alive. A player puts their own
stones into atari only as a sacrifice that leaves the opponent a single eye (nakade).
"""

from typing import NamedTuple

import numpy as np

from kosumi_support.types import Array
from selfplay.compiled import kernel, uniform
from selfplay.games.go import rules
from selfplay.games.go.rules import BLACK, BOARD, EMPTY, NOWHERE, QUIET, WHITE, Board
from selfplay.games.go.scoring import eyes
from selfplay.games.go.scoring.area import area_score
from selfplay.games.go.scoring.life import proven_owners
from selfplay.games.go.scoring.shapes import AROUND, is_good_shape
from selfplay.games.go.tactics import is_self_atari, liberty_besides

PLAYOUTS = 256
CAUTIOUS_PLAYOUTS = 64  # A seki stands in nearly every one, so fewer will do.
GLANCE_PLAYOUTS = 16
CLEAR_GAIN = 0.5  # In ownership: more than chance makes between two sets of playouts.
SHAPE_SHARE = 0.9  # How often a move in good shape beside the last one is preferred to any other.
NOBODY = 0


class Playout(NamedTuple):
    """What a playout needs beside its board."""

    contested: Array  # The points whose owner is not proved. No others are played at random.
    cautious: int  # The colour that makes no sacrifices, or NOBODY.
    random: Array  # [1]: the generator's state.
    points: Array  # [N*N]: room for a list of points.


def ownership(board: Board) -> Array:
    """[N*N]: each point's mean owner after the playouts, from +1 for Black to -1 for White.

    The sacrifice that kills one group throws away another that lives in seki, and a playout
    cannot tell which it has before it. So each player gets a second try without sacrifices, which
    counts wherever it does clearly better.
    """
    proven = proven_owners(board)
    contested = np.flatnonzero(proven == 0)
    owners = usual = _mean_owners(board, contested, NOBODY, PLAYOUTS)
    for colour in (BLACK, WHITE):
        second_try = _mean_owners(board, contested, colour, CAUTIOUS_PLAYOUTS)
        owners = np.where(colour * (second_try - usual) > CLEAR_GAIN, second_try, owners)
    return np.where(proven == 0, owners, proven)


def rough_ownership(board: Board) -> Array:
    """Like `ownership`, from so few playouts that it only tells an open game from a late one."""
    return _mean_owners(board, np.arange(board.width**2), NOBODY, GLANCE_PLAYOUTS)


def _mean_owners(board: Board, contested: Array, cautious: int, count: int) -> Array:
    total = np.zeros(board.width**2)
    playout = Playout(contested, cautious, np.zeros(1, np.uint64), np.zeros(len(total), np.int64))
    _play_out(board, np.zeros(1, BOARD), playout, count, total)
    return total / count


@kernel
def _play_out(start: Board, scratch: Array, playout: Playout, count: int, total: Array) -> None:
    board = scratch[0]
    for number in range(count):
        scratch[0] = start
        board.passes, board.to_play = 0, BLACK if number % 2 else WHITE
        board.last_move = board.move_before = rules.NO_MOVE
        for _ in range(2 * rules.move_limit(board.width)):
            rules.play(board, _next_move(board, playout))
            if board.passes >= 2:
                break
        area_score(board)
        for point in range(len(total)):
            total[point] += board.owner[point]


@kernel
def _next_move(board: Board, playout: Playout) -> int:
    move = _answer(board)
    if move == NOWHERE:
        move = _follow_up(board)
    if move == NOWHERE:
        move = eyes.vital_point(board, playout.points)
    if move == NOWHERE and uniform(playout.random) < SHAPE_SHARE:
        move = _shape_move(board, playout)
    if move == NOWHERE:
        move = _random_move(board, playout)
    return move


@kernel
def _shape_move(board: Board, playout: Playout) -> int:
    """One of the moves in good shape around the last stone played."""
    if not 0 <= board.last_move < board.width**2:
        return NOWHERE
    count = 0
    for point in AROUND[board.width, board.last_move]:
        is_candidate = board.stones[point] == EMPTY and is_good_shape(board, point)
        if is_candidate and _is_sensible(board, point, may_sacrifice=False):
            playout.points[count] = point
            count += 1
    return int(playout.points[int(count * uniform(playout.random))]) if count else NOWHERE


@kernel
def _follow_up(board: Board) -> int:
    """The capture of a large chain that the mover's previous stone put in atari.

    A random move elsewhere would otherwise serve as a ko threat.
    """
    if not 0 <= board.move_before < board.width**2:
        return NOWHERE
    for head in rules.chains_around(board, board.move_before):
        if board.stones[head] == -board.to_play and board.liberties[head] == 1:
            move = liberty_besides(board, head, NOWHERE)
            if board.length[head] > eyes.LARGEST_NAKADE and rules.is_legal(board, move):
                return move
    return NOWHERE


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
def _random_move(board: Board, playout: Playout) -> int:
    points, count = playout.points, 0
    for point in playout.contested:
        points[count] = point
        count += board.stones[point] == EMPTY
    while count:
        index = int(count * uniform(playout.random))
        point = points[index]
        if _is_sensible(board, point, board.to_play != playout.cautious):
            return int(point)
        count -= 1
        points[index] = points[count]
    return int(board.width**2)


@kernel
def _is_sensible(board: Board, point: int, may_sacrifice: bool) -> bool:
    verdict = rules.judge(board, point)
    if verdict != QUIET:
        return verdict == rules.CAPTURE
    if eyes.is_eye(board, point):
        return False
    if not is_self_atari(board, point):
        return True
    return may_sacrifice and (eyes.makes_nakade(board, point) or eyes.makes_bent_four(board, point))
