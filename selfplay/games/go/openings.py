"""Random openings for matches of Go: off the first line, with no capture, and no two alike."""

import random
from collections.abc import Iterator

from dual_net.spec import GameSpec
from selfplay.games.go import rules

TRIES = 50  # So many repeats in a row, and the openings grow by two moves.


def openings(spec: GameSpec, seed: int) -> Iterator[tuple[int, ...]]:
    """An endless series that depends on the seed alone. None mirrors an earlier one."""
    size, draw, images = spec.width, random.Random(seed), spec.move_permutations.tolist()
    inner = [row * size + column for row in range(1, size - 1) for column in range(1, size - 1)]
    length = 2 if size < 9 else 4
    seen, repeats = set(), 0
    while True:
        # The first line is a poor place to start, unless the rest of the board has been used up.
        points = inner if 2 * length <= len(inner) else range(size**2)
        moves = tuple(draw.sample(points, length))
        position = min(
            (*sorted(image[m] for m in moves[::2]), *sorted(image[m] for m in moves[1::2]))
            for image in images
        )
        board, quiet = rules.new_board(size, 0.0), True
        for move in moves:
            quiet = quiet and rules.judge(board, move) == rules.QUIET
            rules.play(board, move if quiet else size**2)
        if quiet and position not in seen:
            seen.add(position)
            repeats = 0
            yield moves
        elif (repeats := repeats + 1) == TRIES:
            length, repeats = length + 2, 0
