"""The rules: captures, positional superko, no suicide.

A point or move is row * size + column from the top left, and size * size is a pass.
"""

from typing import Any, TypeAlias

import numpy as np

from kosumi_support.types import Array
from selfplay.compiled import inlined, kernel, record_type
from selfplay.games.go.spec import BOARD_SIZES

EMPTY, BLACK, WHITE, EDGE = 0, 1, -1, 2
# What a move would be. The first two are legal.
QUIET, CAPTURE, OCCUPIED, SUICIDE, REPETITION = range(5)

MAX_SIZE = BOARD_SIZES[1]
NOWHERE = MAX_SIZE**2  # Stands for every point beyond the edge, and for the chain of no stone.
POINTS = NOWHERE + 1
NO_MOVE = -1
REMEMBERED = 1024  # Positions that superko looks back on.

BOARD = record_type(
    ("width", np.int32),  # Not `size`, which NumPy has taken.
    ("komi", np.float32),
    ("to_play", np.int32),
    ("moves", np.int32),
    ("passes", np.int32),  # In a row, up to now.
    ("last_move", np.int32),
    ("move_before", np.int32),
    ("stones", np.int8, POINTS),
    ("chain", np.uint16, POINTS),  # Each stone's chain, named by one of its stones: the head.
    ("next_stone", np.uint16, POINTS),  # A ring through each chain.
    ("length", np.int16, POINTS),  # By head.
    ("liberties", np.int16, POINTS),  # By head.
    ("empty_around", np.uint8, POINTS),  # How many of a point's neighbours are empty.
    ("was_black", np.uint8, POINTS),  # Bit t: a black stone was here t moves ago.
    ("was_white", np.uint8, POINTS),
    ("ever_occupied", np.uint8, POINTS),
    ("owner", np.int8, POINTS),  # Written by scoring.
    ("hash", np.uint64),
    ("positions", np.int64),  # How many hashes have gone into `seen`.
    ("seen", np.uint64, REMEMBERED),  # A copy stops where this ends.
    # Room for reading ladders.
    ("ladders", np.uint8, POINTS),
    ("line", np.uint16, POINTS),
    ("line_length", np.int64),
    ("ataris", np.int16, (POINTS // 2, 5)),
    ("visited", np.uint16, POINTS),
    ("visited_length", np.int64),
    ("is_visited", np.uint8, POINTS),
    # Room for making planes.
    ("chain_bits", np.uint32, POINTS),  # By head.
    ("plane_bits", np.uint32, POINTS),
    ("tight_points", np.uint16, POINTS),
)
WORDS_BEFORE_SEEN = BOARD.fields["seen"][1] // 8  # type: ignore[index]
Board: TypeAlias = Any  # One record of BOARD.


def _offset_table(offsets: list[tuple[int, int]]) -> Array:
    """[size, point, 4]: the points at these offsets."""
    table = np.full((MAX_SIZE + 1, POINTS, 4), NOWHERE, np.uint16)
    for size in range(1, MAX_SIZE + 1):
        framed = np.pad(np.arange(size**2).reshape(size, size), 1, constant_values=NOWHERE)
        for index, (down, right) in enumerate(offsets):
            shifted = framed[1 + down : 1 + down + size, 1 + right : 1 + right + size]
            table[size, : size**2, index] = shifted.ravel()
    return table


ADJACENT = _offset_table([(-1, 0), (0, -1), (0, 1), (1, 0)])
DIAGONAL = _offset_table([(-1, -1), (-1, 1), (1, -1), (1, 1)])
ZOBRIST = np.random.default_rng(0).integers(0, 2**64, (3, POINTS), np.uint64)  # [colour + 1, point]


def new_board(size: int, komi: float) -> Board:
    if not 1 <= size <= MAX_SIZE:
        raise ValueError(f"A board has 1 to {MAX_SIZE} points a side, not {size}.")
    board = np.zeros(1, BOARD)[0]
    clear(board, size, komi)
    return board


def require_size(board: Board, size: int) -> None:
    """Kernels check no index, so a board must fit the arrays that it meets there."""
    if board.width != size:
        raise ValueError(f"A {board.width}x{board.width} board met arrays for {size}x{size}.")


@kernel
def clear(board: Board, size: int, komi: float) -> None:
    board.width, board.komi, board.to_play = size, komi, BLACK
    board.moves = board.positions = 0
    board.ever_occupied[:] = False
    board.stones[:] = EMPTY
    set_up(board, board.stones)


@kernel
def copy(boards: Array, index: int, target: Array) -> None:
    """`target[0] = boards[index]`, without the unused part of `seen`, which is most of a board."""
    source, destination = boards[index : index + 1].view(np.uint64), target.view(np.uint64)
    for word in range(WORDS_BEFORE_SEEN + min(boards[index].positions, REMEMBERED)):
        destination[word] = source[word]


@kernel
def set_up(board: Board, stones: Array) -> bool:
    """Replaces the position, which counts for superko. False if a chain has no liberty."""
    board.hash = board.passes = 0
    board.last_move = board.move_before = NO_MOVE
    board.chain[:] = NOWHERE
    for point in range(board.width**2):
        board.owner[point] = stones[point]
    board.stones[:] = EMPTY
    board.stones[NOWHERE] = EDGE
    for point in range(board.width**2):
        board.empty_around[point] = empty_neighbours(board, point)
    for point in range(board.width**2):
        if board.owner[point] != EMPTY:
            _add_stone(board, point, board.owner[point])
    _remember(board)
    breathes = True
    for point in range(board.width**2):
        board.was_black[point] = 0xFF * (board.stones[point] == BLACK)
        board.was_white[point] = 0xFF * (board.stones[point] == WHITE)
        breathes &= board.stones[point] == EMPTY or liberties_at(board, point) > 0
    return breathes


@inlined
def neighbours(board: Board, point: int) -> tuple[int, int, int, int]:
    # Numba tests a signed index, in case it counts from the end.
    around = ADJACENT[np.uint32(board.width), np.uint32(point)]
    return around[0], around[1], around[2], around[3]


@kernel
def liberties_at(board: Board, point: int) -> int:
    return int(board.liberties[board.chain[point]])


@inlined
def chains_around(board: Board, point: int) -> tuple[int, int, int, int]:
    """The heads of the adjacent chains, each once, with NOWHERE in the other places."""
    up, left, right, down = neighbours(board, point)
    a, b, c, d = board.chain[up], board.chain[left], board.chain[right], board.chain[down]
    none: Any = np.uint16(NOWHERE)
    return a, none if b == a else b, none if c in (a, b) else c, none if d in (a, b, c) else d


@kernel
def touches(board: Board, point: int, head: int) -> bool:
    up, left, right, down = neighbours(board, point)
    return head in (board.chain[up], board.chain[left], board.chain[right], board.chain[down])


@inlined
def empty_neighbours(board: Board, point: int) -> int:
    count = 0
    for neighbour in neighbours(board, point):
        count += board.stones[neighbour] == EMPTY
    return count


@inlined
def judge(board: Board, point: int) -> int:
    """What the mover's stone would be at `point`: QUIET, CAPTURE, or why it is illegal."""
    if board.stones[point] != EMPTY:
        return OCCUPIED
    breathes = captures = False
    for neighbour in neighbours(board, point):
        stone, in_atari = board.stones[neighbour], liberties_at(board, neighbour) == 1
        breathes |= (stone == EMPTY) | ((stone == board.to_play) & (not in_atari))
        captures |= (stone == -board.to_play) & in_atari
    if not (breathes or captures):
        return SUICIDE
    # An earlier position can return only if it had a stone on this point.
    if board.ever_occupied[point] and _was_seen(board, hash_after(board, point)):
        return REPETITION
    return CAPTURE if captures else QUIET


@kernel
def is_legal(board: Board, move: int) -> bool:
    return bool(move == board.width**2 or judge(board, move) <= CAPTURE)


@kernel
def hash_after(board: Board, point: int) -> Any:
    result = board.hash ^ ZOBRIST[board.to_play + 1, point]
    for head in chains_around(board, point):
        if board.stones[head] == -board.to_play and board.liberties[head] == 1:
            stone = head
            for _ in range(board.length[head]):
                result ^= ZOBRIST[1 - board.to_play, stone]
                stone = board.next_stone[stone]
    return result


@kernel
def play(board: Board, move: int) -> None:
    """Plays a move that is neither on a stone nor suicide."""
    if move == board.width**2:
        board.passes += 1
    else:
        board.passes = 0
        _add_stone(board, move, board.to_play)
        for head in chains_around(board, move):
            if board.stones[head] == -board.to_play and board.liberties[head] == 0:
                _remove_chain(board, head)
        _remember(board)
    for point in range(board.width**2):
        board.was_black[point] = board.was_black[point] << 1 | (board.stones[point] == BLACK)
        board.was_white[point] = board.was_white[point] << 1 | (board.stones[point] == WHITE)
    board.move_before, board.last_move = board.last_move, move
    board.to_play = -board.to_play
    board.moves += 1


@kernel
def move_limit(size: int) -> int:
    """Games that Kosumi runs are scored after this many moves, if they have not ended."""
    return 2 * size**2 + 50


@kernel
def _add_stone(board: Board, point: int, colour: int) -> None:
    around = chains_around(board, point)
    board.stones[point], board.ever_occupied[point] = colour, True
    board.hash ^= ZOBRIST[colour + 1, point]
    board.chain[point] = board.next_stone[point] = point
    board.length[point], board.liberties[point] = 1, board.empty_around[point]
    for neighbour in neighbours(board, point):
        board.empty_around[neighbour] -= 1
    for head in around:
        if head != NOWHERE:
            board.liberties[head] -= 1
    for head in around:
        if board.stones[head] == colour:
            _merge(board, head, board.chain[point])


@kernel
def _merge(board: Board, head: int, other: int) -> None:
    if board.length[head] < board.length[other]:
        head, other = other, head
    stone = other
    for _ in range(board.length[other]):
        for neighbour in neighbours(board, stone):
            if board.stones[neighbour] == EMPTY and not touches(board, neighbour, head):
                board.liberties[head] += 1
        board.chain[stone] = head
        stone = board.next_stone[stone]
    board.length[head] += board.length[other]
    board.next_stone[head], board.next_stone[other] = (
        board.next_stone[other],
        board.next_stone[head],
    )


@kernel
def _remove_chain(board: Board, head: int) -> None:
    stone = head
    for _ in range(board.length[head]):
        board.hash ^= ZOBRIST[board.stones[stone] + 1, stone]
        board.stones[stone], board.chain[stone] = EMPTY, NOWHERE
        for neighbour in neighbours(board, stone):
            board.empty_around[neighbour] += 1
        for adjacent in chains_around(board, stone):
            if adjacent != NOWHERE:
                board.liberties[adjacent] += 1
        stone = board.next_stone[stone]


@kernel
def _remember(board: Board) -> None:
    board.seen[board.positions % REMEMBERED] = board.hash
    board.positions += 1


@kernel
def _was_seen(board: Board, position_hash: Any) -> bool:
    found = False
    for index in range(min(board.positions, REMEMBERED)):  # No early exit, so that it vectorises.
        found |= board.seen[index] == position_hash
    return found
