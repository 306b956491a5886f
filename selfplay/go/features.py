"""The network's input planes. A released set never changes: a different set gets a new name."""

import numpy as np

from dual_net import symmetries
from dual_net.features import (
    AGZ,
    BLACK_TO_MOVE_PLANE,
    KOMI_PLANE,
    KOMI_ZERO,
    MAX_KOMI,
    PLANES,
    Array,
)
from dual_net.settings import NetworkSettings
from selfplay.compiled import kernel
from selfplay.go.board import BLACK, CAPTURE, EMPTY, REPETITION, Board, judge, liberties_at
from selfplay.go.tactics import is_self_atari

# The planes of kosumi1. Each side has four: its stones, then those with 1, 2 and 3 liberties.
OWN, OPPOSING = 0, 4
LEGAL, CAPTURING, SELF_ATARI, KO, LAST_MOVE, MOVE_BEFORE, OPPONENT_PASSED, ONES = range(8, 16)

AGZ_PLANES = PLANES[AGZ]
AGZ_HISTORY = 8


def planes_of(board: Board, network: NetworkSettings, symmetry: int = 0) -> Array:
    """[N, N, P] uint8."""
    points = network.board_size**2
    planes = np.empty((points, PLANES[network.features]), np.uint8)
    order = symmetries.permutations(network.board_size)[symmetry]
    encode(board, order, planes, np.empty(points + 1, np.bool_))
    return planes.reshape(network.input_shape)


@kernel
def encode(board: Board, order: Array, planes: Array, legal: Array) -> None:
    """Fills `planes` [N*N, P], whose row i shows point `order[i]`, and `legal` [N*N + 1] by move.

    The number of planes tells which set is meant.
    """
    planes[:] = 0
    for row in range(board.width**2):
        point = order[row]
        verdict = judge(board, point)
        legal[point] = verdict <= CAPTURE
        planes[row, BLACK_TO_MOVE_PLANE] = board.to_play == BLACK
        if planes.shape[1] == AGZ_PLANES:
            _encode_agz(board, point, planes[row])
        else:
            _encode_kosumi1(board, point, verdict, planes[row])
    legal[board.width**2] = True


@kernel
def _encode_agz(board: Board, point: int, planes: Array) -> None:
    own, opposing = board.was_black[point], board.was_white[point]
    if board.to_play != BLACK:
        own, opposing = opposing, own
    for age in range(AGZ_HISTORY):
        planes[2 * age], planes[2 * age + 1] = own >> age & 1, opposing >> age & 1


@kernel
def _encode_kosumi1(board: Board, point: int, verdict: int, planes: Array) -> None:
    if board.stones[point] != EMPTY:
        side = OWN if board.stones[point] == board.to_play else OPPOSING
        liberties = liberties_at(board, point)
        planes[side] = planes[side + (liberties if liberties <= 3 else 0)] = 1
    else:
        planes[LEGAL] = verdict <= CAPTURE
        planes[CAPTURING] = verdict == CAPTURE
        planes[SELF_ATARI] = verdict < CAPTURE and is_self_atari(board, point)
        planes[KO] = verdict == REPETITION
    planes[LAST_MOVE] = point == board.last_move
    planes[MOVE_BEFORE] = point == board.move_before
    planes[OPPONENT_PASSED] = board.passes > 0
    planes[ONES] = 1
    planes[KOMI_PLANE] = KOMI_ZERO + int(2 * max(-MAX_KOMI, min(board.komi, MAX_KOMI)))
