"""Reads ladders: chains that a series of ataris would capture.

A chain gets away once it has three liberties or touches a chain in atari. So no stone ever leaves
the board while reading, and a line is tried on `board.stones` alone and taken back. Ko is ignored.
"""

from selfplay.compiled import kernel
from selfplay.games.go.rules import EMPTY, NOWHERE, Board, neighbours

CAUGHT, CATCHES_OPPOSING, CATCHES_OWN = 1, 2, 4
SAFE = 3  # Liberties.


@kernel
def mark_ladders(board: Board) -> None:
    """Leaves flags in `board.ladders`: CAUGHT at a chain's head, the others at its first ataris.

    A chain in atari moves first, and one with two liberties second, whoever's turn it is.
    """
    board.ladders[: board.width**2] = 0
    for head in range(board.width**2):
        if board.chain[head] != head or board.liberties[head] >= SAFE:
            continue
        if board.liberties[head] == 1:
            board.ladders[head] = CAUGHT * _is_caught(board, head, NOWHERE)
            continue
        catches = CATCHES_OWN if board.stones[head] == board.to_play else CATCHES_OPPOSING
        _, first, second, _ = _survey(board, head, 0, SAFE)
        for atari in (first, second):
            if _is_caught(board, head, atari):
                board.ladders[head] = CAUGHT
                board.ladders[atari] |= catches


@kernel
def _is_caught(board: Board, stone: int, atari: int) -> bool:
    """Searches depth first. `board.ataris` holds those yet to try, each with its line's length."""
    board.ataris[0] = atari, 0
    waiting, caught = 1, False
    for _ in range(board.width**2):
        waiting -= 1
        _take_back(board, board.ataris[waiting, 1])
        liberties, first, second = _chase(board, stone, board.ataris[waiting, 0])
        if liberties == 2:
            board.ataris[waiting] = first, board.line_length
            board.ataris[waiting + 1] = second, board.line_length
            waiting += 2
        caught = liberties < 2
        if caught or not waiting:
            break
    _take_back(board, 0)
    return caught


@kernel
def _chase(board: Board, stone: int, atari: int) -> tuple[int, int, int]:
    """Plays an atari and the chain's extension. Returns its liberties: how many, and two."""
    colour = board.stones[stone]
    if atari != NOWHERE:
        _try(board, atari, -colour)
    _, way_out, _, length = _survey(board, stone, 0, SAFE)
    for index in range(length):
        for neighbour in neighbours(board, board.visited[index]):
            if board.stones[neighbour] == -colour and _survey(board, neighbour, length, 2)[0] < 2:
                return SAFE, NOWHERE, NOWHERE
    _try(board, way_out, colour)
    return _survey(board, stone, 0, SAFE)[:3]


@kernel
def _survey(board: Board, stone: int, start: int, enough: int) -> tuple[int, int, int, int]:
    """Counts a chain's liberties up to `enough`, and lists its stones in `visited[start:end]`.

    Returns the count, the first two liberties and `end`.
    """
    count, first, second, index, end = 0, NOWHERE, NOWHERE, start, start + 1
    board.visited[start], board.is_visited[stone] = stone, True
    while index < end and count < enough:
        for point in neighbours(board, board.visited[index]):
            if board.stones[point] == EMPTY and point not in (first, second):
                first, second, count = point, first, count + 1
            elif board.stones[point] == board.stones[stone] and not board.is_visited[point]:
                board.visited[end], board.is_visited[point] = point, True
                end += 1
        index += 1
    for index in range(start, end):
        board.is_visited[board.visited[index]] = False
    return count, first, second, end


@kernel
def _try(board: Board, point: int, colour: int) -> None:
    board.stones[point], board.line[board.line_length] = colour, point
    board.line_length += 1


@kernel
def _take_back(board: Board, length: int) -> None:
    while board.line_length > length:
        board.line_length -= 1
        board.stones[board.line[board.line_length]] = EMPTY
