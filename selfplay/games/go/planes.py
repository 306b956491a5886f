"""The network's input planes. A released set never changes: a different set gets a new name."""

import numpy as np

from dual_net.spec import FIRST_PLAYER_PLANE, GameSpec
from kosumi_support.types import Array
from selfplay.compiled import kernel
from selfplay.games.go import vertices
from selfplay.games.go.ladders import LAST_LIBERTY, mark_ladders
from selfplay.games.go.rules import (
    BLACK,
    CAPTURE,
    EMPTY,
    NOWHERE,
    QUIET,
    REPETITION,
    Board,
    judge,
    require_size,
)
from selfplay.games.go.spec import AGZ, KOMI_PLANE, KOSUMI_1, MAX_KOMI, PLANES, TRUNK_PLANES
from selfplay.games.go.tactics import is_self_atari

# The planes of kosumi1. Each side has four: its stones, then those with 1, 2 and 3 liberties.
OWN, OPPOSING = 0, 4
LEGAL, CAPTURING, SELF_ATARI, KO, LAST_MOVE, MOVE_BEFORE, OPPONENT_PASSED, ONES = range(8, 16)
LADDERS = 16  # Three planes, for the first three flags of `mark_ladders`.

KOMI, KOMI_ZERO = KOMI_PLANE.plane, KOMI_PLANE.zero

AGZ_PLANES = PLANES[AGZ]
AGZ_BITS, KOSUMI_1_BITS = TRUNK_PLANES[AGZ], TRUNK_PLANES[KOSUMI_1]
AGZ_HISTORY = 8
# Copying from this table compiles to two moves a point, where shifting takes sixty instructions.
BITS_OF_BYTE = (np.arange(256)[:, None] >> np.arange(8) & 1).astype(np.uint8)


def planes_of(board: Board, spec: GameSpec, symmetry: int = 0) -> Array:
    """[N, N, P] uint8."""
    require_size(board, spec.width)
    planes = np.empty((spec.points, spec.planes), np.uint8)
    order = spec.point_permutations[symmetry]
    encode(board, order, planes, np.empty(spec.moves, np.bool_))
    return planes.reshape(spec.input_shape)


@kernel
def encode(board: Board, order: Array, planes: Array, legal: Array) -> None:
    """Fills `planes` [N*N, P], whose row i shows point `order[i]`, and `legal` [N*N + 1] by move.

    The number of planes tells which set is meant.
    """
    is_agz, black_to_move = planes.shape[1] == AGZ_PLANES, board.to_play == BLACK
    komi = KOMI_ZERO + int(2 * max(-MAX_KOMI, min(board.komi, MAX_KOMI)))
    if is_agz:
        _find_agz_bits(board, legal)
    else:
        _find_kosumi1_bits(board, legal)
    legal[board.width**2] = True
    for row in range(board.width**2):
        bits = board.plane_bits[np.uint32(order[row])]
        for plane in range(AGZ_BITS):
            planes[row, plane] = BITS_OF_BYTE[bits >> (plane & 8) & 0xFF, plane & 7]
        planes[row, FIRST_PLAYER_PLANE] = black_to_move
        if not is_agz:
            for plane in range(AGZ_BITS, KOSUMI_1_BITS):
                planes[row, plane] = bits >> plane & 1
            planes[row, KOMI] = komi


@kernel
def _find_agz_bits(board: Board, legal: Array) -> None:
    """Gives each point a bit for each spatial plane, in `board.plane_bits`, and fills `legal`."""
    for point in range(board.width**2):
        own, opposing = board.was_black[point], board.was_white[point]
        if board.to_play != BLACK:
            own, opposing = opposing, own
        bits = 0
        for age in range(AGZ_HISTORY):
            bits |= (own >> age & 1) << 2 * age | (opposing >> age & 1) << 2 * age + 1
        board.plane_bits[point], legal[point] = bits, judge(board, point) <= CAPTURE


@kernel
def _find_kosumi1_bits(board: Board, legal: Array) -> None:
    """As `_find_agz_bits`.

    Most empty points are legal and no more, so only the others, the tight ones, are judged. The
    first two loops have no branch that would have to be predicted, and the first one vectorises.
    """
    mark_ladders(board)
    for point in range(board.width**2):
        side = OWN if board.stones[point] == board.to_play else OPPOSING
        bits = (1 | (1 << min(board.liberties[point], 4) & 0b1110)) << side
        board.chain_bits[point] = bits | board.ladders[point] << LADDERS  # Read only at a head.
        has_room = (board.stones[point] == EMPTY) & (board.empty_around[point] > 1)
        legal[point] = has_room & ((board.ladders[point] | board.ever_occupied[point]) == 0)
    everywhere, tight = (board.passes > 0) << OPPONENT_PASSED | 1 << ONES, 0
    for point in range(board.width**2):
        head, is_plain = board.chain[point], legal[point]
        board.plane_bits[point] = everywhere | board.chain_bits[head] | is_plain << LEGAL
        board.tight_points[tight] = point
        tight += (head == NOWHERE) ^ is_plain
    for point in board.tight_points[:tight]:
        verdict = judge(board, point)
        legal[point] = verdict <= CAPTURE
        bits = (verdict <= CAPTURE) << LEGAL | (verdict == CAPTURE) << CAPTURING
        bits |= (verdict == QUIET and is_self_atari(board, point)) << SELF_ATARI
        bits |= (verdict == REPETITION) << KO | (board.ladders[point] & ~LAST_LIBERTY) << LADDERS
        board.plane_bits[point] |= bits
    for move, plane in ((board.last_move, LAST_MOVE), (board.move_before, MOVE_BEFORE)):
        if 0 <= move < board.width**2:
            board.plane_bits[move] |= 1 << plane


def draw(x: Array, feature_set: str) -> str | None:
    """The position that planes [N, N, P] show, as text. None if they are not Go's."""
    if PLANES.get(feature_set) != x.shape[2]:
        return None
    side = 1 if x[0, 0, FIRST_PLAYER_PLANE] else -1
    opposing = 1 if feature_set == AGZ else OPPOSING
    stones = side * (np.sign(x[..., OWN]).astype(int) - np.sign(x[..., opposing]))
    mover = "Black (X)" if side > 0 else "White (O)"
    return f"{vertices.draw(stones.ravel(), len(x))}\n{mover} to move"
