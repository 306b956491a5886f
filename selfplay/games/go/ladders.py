"""Reads ladders: chains that a series of ataris would capture.

A chain gets away once it has three liberties or touches a chain in atari. So no stone ever leaves
the board while reading, and a line is tried on `board.stones` alone and taken back. Ko is ignored.

The chased chain is listed in `board.visited`, and grows there with each extension. Its older stones
have no liberty left and touch no chain in atari, so each step looks only at the newest ones.
"""

import numpy as np

from selfplay.compiled import kernel
from selfplay.games.go.rules import (
    EMPTY,
    NOWHERE,
    Board,
    empty_neighbours,
    liberties_at,
    neighbours,
)

CAUGHT, CATCHES_OPPOSING, CATCHES_OWN, LAST_LIBERTY = 1, 2, 4, 8
SAFE = 3  # Liberties.


@kernel
def mark_ladders(board: Board) -> None:
    """Leaves flags in `board.ladders`: CAUGHT at a chain's head, the others at its liberties.

    A chain in atari moves first, and one with two liberties second, whoever's turn it is.
    """
    board.ladders[: board.width**2] = 0
    for head in range(board.width**2):
        if board.chain[head] != head or board.liberties[head] >= SAFE:
            continue
        _, first, second = _survey(board, head, SAFE)
        if second == NOWHERE:  # It is in atari already.
            board.ladders[head] = CAUGHT * _is_caught(board, second, first)
            board.ladders[first] |= LAST_LIBERTY
        else:
            catches = CATCHES_OWN if board.stones[head] == board.to_play else CATCHES_OPPOSING
            for atari, way_out in ((first, second), (second, first)):
                if _is_caught(board, atari, way_out):
                    board.ladders[head] = CAUGHT
                    board.ladders[atari] |= catches
        _forget(board, 0)


@kernel
def _is_caught(board: Board, atari: int, way_out: int) -> bool:
    """Searches depth first. `board.ataris` holds those yet to try, each with where to resume."""
    length, newest, waiting = board.visited_length, 0, 0
    for _ in range(board.width**2):
        end = board.visited_length
        liberties, first, second = _chase(board, atari, way_out, newest)
        if liberties == 2:
            board.ataris[waiting] = first, second, board.line_length, end, board.visited_length
            atari, way_out, newest, waiting = second, first, end, waiting + 1
        elif liberties < 2 or not waiting:
            break
        else:
            waiting -= 1
            atari, way_out, line_length, newest, end = board.ataris[waiting]
            _take_back(board, line_length)
            _forget(board, end)
    _take_back(board, 0)
    _forget(board, length)
    return liberties < 2


@kernel
def _chase(board: Board, atari: int, way_out: int, newest: int) -> tuple[int, int, int]:
    """Plays an atari, unless that is NOWHERE, and the chain's extension.

    Returns the chain's liberties: how many, and two. Its newest stones are `visited[newest:]`.
    """
    colour, escape = board.stones[board.visited[0]], (SAFE, NOWHERE, NOWHERE)
    if atari != NOWHERE:
        _try(board, atari, -colour)
    # Most chains get away in one of these two ways, which are quick to see.
    if empty_neighbours(board, way_out) >= SAFE or (atari != NOWHERE and _is_short(board, atari)):
        return escape
    for index in range(newest, board.visited_length):
        for point in neighbours(board, board.visited[index]):
            may_be_short = (board.stones[point] == -colour) & (_fewest_liberties(board, point) < 2)
            if may_be_short and _is_short(board, int(np.int64(point))):
                return escape
    _try(board, way_out, colour)
    return _survey(board, way_out, SAFE)


@kernel
def _is_short(board: Board, stone: int) -> bool:
    """Whether the stone's chain has fewer than two liberties."""
    at_least = empty_neighbours(board, stone)
    for point in neighbours(board, stone):
        is_joined = board.stones[point] == board.stones[stone]
        at_least = max(at_least, is_joined * _fewest_liberties(board, point))
    if at_least >= 2:
        return False
    length = board.visited_length
    liberties, _, _ = _survey(board, stone, 2)
    _forget(board, length)
    return liberties < 2


@kernel
def _fewest_liberties(board: Board, stone: int) -> int:
    """A bound that takes no survey: each stone of the line has filled at most one liberty."""
    return int(liberties_at(board, stone) - board.line_length)


@kernel
def _survey(board: Board, stone: int, enough: int) -> tuple[int, int, int]:
    """Adds to `board.visited` a stone and those that it leads to, until it has `enough` liberties.

    Returns how many it has found, and the last two.
    """
    colour, index = board.stones[stone], board.visited_length
    count, first, second, end = 0, NOWHERE, NOWHERE, index + 1
    board.visited[index], board.is_visited[stone] = stone, True
    while index < end and count < enough:
        for point in neighbours(board, board.visited[np.uint32(index)]):
            # A branch on either of these could not be predicted.
            is_liberty = (board.stones[point] == EMPTY) & (point != first) & (point != second)
            joins = (board.stones[point] == colour) & (not board.is_visited[point])
            second = first if is_liberty else second
            first = point if is_liberty else first
            board.visited[np.uint32(end)] = point
            board.is_visited[point] |= joins
            count, end = count + is_liberty, end + joins
        index += 1
    board.visited_length = end
    return count, first, second


@kernel
def _forget(board: Board, length: int) -> None:
    for index in range(length, board.visited_length):
        board.is_visited[board.visited[index]] = False
    board.visited_length = length


@kernel
def _try(board: Board, point: int, colour: int) -> None:
    board.stones[point], board.line[board.line_length] = colour, point
    board.line_length += 1


@kernel
def _take_back(board: Board, length: int) -> None:
    while board.line_length > length:
        board.line_length -= 1
        board.stones[board.line[board.line_length]] = EMPTY
