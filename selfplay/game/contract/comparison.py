"""Plays a game's moves again, to see that the same comes of them.

It may not if the game draws at random, or once it is compiled: compiled integers wrap.
"""

import hashlib
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from kosumi_support.errors import UserError
from selfplay.game.contract.plain_play import PlainPlay
from selfplay.game.interface import Game, State

Answers: TypeAlias = dict[str, Any]  # By the name of the function that gives each.

REPLAYS = 20  # A short game that draws at random often comes out the same by luck.
CAUSES = (
    "Look for a number that does not fit its type, since a compiled integer has at most 64 bits, "
    "for randomness, and for a global variable that changes."
)
HIDDEN_CHANCE = (
    "A game draws nothing at random itself, since the search would see the draw, and a transcript "
    "would not replay. List what can happen in `chance_outcomes`, as docs/wider-games.md shows."
)


def answers_of(game: Game, state: State, has_ended: bool) -> Answers:
    """What the functions that kernels call say of a position.

    An object of plain Python may hold anything, so it is known by these answers alone.
    """
    answers = {"to_play": state.to_play, "is_over": game.is_over(state)}
    if isinstance(state, np.void):
        answers["play"] = game.copy(state)
    if has_ended or game.spec.has_one_player:
        answers["result"] = game.result(state)
    if has_ended:
        return answers | {"score": game.score(state) or 0.0}
    planes, numbers = game.planes(state), list(game.spec.planes_of_numbers)
    answers["encode"] = _digest(np.delete(planes, numbers, axis=2))
    answers["encode_numbers"] = planes[0, 0, numbers]
    if game.is_chance(state):
        return answers | {"chance_outcomes": np.array(game.outcomes(state))}
    searched = [game.searched_moves(state, in_selfplay) for in_selfplay in (False, True)]
    return answers | {
        "is_legal": _digest(np.array(game.legal_moves(state))),
        "drop_pointless_moves": _digest(np.sort(np.concatenate(searched))),
    }


def _digest(array: Any) -> bytes:
    """A large game's answers would not fit in memory."""
    return hashlib.sha256(array.tobytes()).digest()


def compare(game: Game, plain: PlainPlay, moves: Sequence[int], wanted: Sequence[Answers]) -> None:
    """`moves` are those of the plain game that has just been played, which gave `wanted`."""
    if not (found := _first_difference(game, moves, wanted)):
        return
    replays = (_first_difference(plain.game, moves, wanted) for _ in range(REPLAYS))
    if game.is_compiled and not any(replays):
        fault = f"Once compiled, it plays differently, in {found[1]}. {CAUSES}"
    else:
        fault = (
            f"The same moves gave another position the second time, which shows in {found[1]}. "
            f"Look for randomness, and for a global variable that changes. {HIDDEN_CHANCE}"
        )
    raise UserError(plain.describe(fault, found[0]))


def _first_difference(
    game: Game, moves: Sequence[int], wanted: Sequence[Answers]
) -> tuple[int, str] | None:
    """After how many moves, and in which functions."""
    state = game.start()
    for number, answers in enumerate(wanted):
        if number:
            game.play(state, moves[number - 1])
        has_ended = number == len(moves) or game.is_over(state)
        if names := differences(answers, answers_of(game, state, has_ended)):
            return number, ", ".join(f"`{name}`" for name in names)
    return None


def differences(one: Answers, other: Answers) -> list[str]:
    names = [name for name in one if name not in other or not _are_alike(one[name], other[name])]
    # These follow from the others.
    for cause, effect in ("is_legal", "drop_pointless_moves"), ("play", "to_play"):
        if cause in names and effect in names:
            names.remove(effect)
    return names


def _are_alike(plain: Any, compiled: Any) -> bool:
    """Compiled code may round a fraction otherwise."""
    if isinstance(plain, np.void):
        return all(_are_alike(plain[name], compiled[name]) for name in plain.dtype.names or ())
    if np.asarray(plain).dtype.kind == "f" and np.shape(plain) == np.shape(compiled):
        return bool(np.allclose(plain, compiled, rtol=1e-4, atol=1e-6))
    return bool(np.array_equal(plain, compiled))
