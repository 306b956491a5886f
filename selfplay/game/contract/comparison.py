"""Compares a compiled game with its plain Python. Compiled integers wrap, and Python's do not."""

import hashlib
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from kosumi_support.errors import UserError
from selfplay.game.contract.plain_play import PlainPlay
from selfplay.game.interface import Game, State

Answers: TypeAlias = dict[str, Any]  # By the name of the function that gives each.

CAUSES = (
    "Look for a number that does not fit its type, since a compiled integer has at most 64 bits, "
    "for randomness, and for a global variable that changes."
)


def answers_of(game: Game, state: State, has_ended: bool) -> Answers:
    """What the functions that are compiled say of a position."""
    answers = {"play": state.copy(), "is_over": game.is_over(state)}
    if has_ended:
        return answers | {"result": game.result(state), "score": game.score(state) or 0.0}
    searched = [game.searched_moves(state, in_selfplay) for in_selfplay in (False, True)]
    return answers | {
        "is_legal": _digest(np.array(game.legal_moves(state))),
        "drop_pointless_moves": _digest(np.concatenate(searched)),
        "encode": _digest(game.planes(state)),
    }


def _digest(array: Any) -> bytes:
    """A large game's answers would not fit in memory."""
    return hashlib.sha256(array.tobytes()).digest()


def compare(game: Game, plain: PlainPlay, moves: Sequence[int], wanted: Sequence[Answers]) -> None:
    """`moves` are those of the plain game that has just been played, which gave `wanted`."""
    state = game.start()
    for number, answers in enumerate(wanted):
        if number:
            game.play(state, moves[number - 1])
        found = answers_of(game, state, has_ended=number == len(moves))
        differing = [name for name in answers if not _are_alike(answers[name], found[name])]
        if "is_legal" in differing and "drop_pointless_moves" in differing:
            differing.remove("drop_pointless_moves")  # It starts from the legal moves.
        if differing:
            names = ", ".join(f"`{name}`" for name in differing)
            fault = f"Once compiled, it plays differently, in {names}. {CAUSES}"
            raise UserError(plain.describe(fault, number))


def _are_alike(plain: Any, compiled: Any) -> bool:
    """Compiled code may round a fraction otherwise."""
    if isinstance(plain, np.void):
        return all(_are_alike(plain[name], compiled[name]) for name in plain.dtype.names or ())
    if np.asarray(plain).dtype.kind == "f":
        return bool(np.allclose(plain, compiled, rtol=1e-4, atol=1e-6))
    return bool(np.array_equal(plain, compiled))
