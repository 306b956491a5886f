"""Random openings for matches, no two alike."""

import itertools
import random
from collections.abc import Iterator

from kosumi_support.errors import UserError
from selfplay.game import contract
from selfplay.game.interface import Game, State

TRIES = 50  # So many repeats in a row, and the openings grow by a move.
FIRST_LENGTH = 2
LONGEST_SHARE = 0.5  # Of a usual game. A tiny game repeats its openings rather than pass this.


def openings(game: Game, seed: int, length: int | None = None) -> Iterator[tuple[int, ...]]:
    """An endless series that depends on the seed alone. It repeats only once it has run out.

    Chance makes games differ by itself, and a return means something only from the true start.
    """
    if length:
        return _repeated_openings(game, random.Random(seed), length)
    if length == 0 or game.spec.has_chance or game.spec.has_one_player:
        return itertools.repeat(())
    return game.openings(seed) or _random_openings(game, random.Random(seed))


def _repeated_openings(game: Game, draw: random.Random, length: int) -> Iterator[tuple[int, ...]]:
    has_found_any = False
    while True:
        for opening in _openings_of_length(game, draw, length):
            has_found_any = True
            yield opening
        if not has_found_any:
            raise UserError(
                f"{TRIES} random games of {game.name} were all over within {length} moves. "
                "Lower --opening_moves."
            )


def _random_openings(game: Game, draw: random.Random) -> Iterator[tuple[int, ...]]:
    longest = int(LONGEST_SHARE * game.spec.game_length)
    while True:
        for length in range(min(FIRST_LENGTH, longest), longest + 1):
            yield from _openings_of_length(game, draw, length)


def _openings_of_length(game: Game, draw: random.Random, length: int) -> Iterator[tuple[int, ...]]:
    seen, repeats = set[bytes](), 0
    while repeats < TRIES:
        state, moves = contract.random_game(game, draw, length)
        repeats += 1
        if game.is_over(state) or len(moves) >= game.move_limit:
            continue
        if (position := likeness(game, state)) not in seen:
            seen.add(position)
            repeats = 0
            yield tuple(moves)


def likeness(game: Game, state: State) -> bytes:
    """What a position has in common with its mirror images alone."""
    planes = game.planes(state).reshape(game.spec.points, -1)
    return min(bytes(planes[order].tobytes()) for order in game.spec.point_permutations)
