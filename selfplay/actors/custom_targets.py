"""Has a user's own function make the policy and value targets of a finished game."""

import functools
import pickle
from typing import Any, NamedTuple

import numpy as np

from dual_net.data.schema import NO_MOVE
from kosumi_support import plugins
from kosumi_support.errors import UserError
from kosumi_support.types import Array
from selfplay.actors.messages import Assignment

ROUNDING = 1e-4  # A sum of float32 values may pass its bound by so much.


class PlayedGame(NamedTuple):
    """A game of self-play after its random opening. Each array has a row for each move."""

    outcome: float  # Like all values here, it is from the first player's side.
    players: Array  # Who was to move: 1, -1, or 0 for chance.
    moves: Array
    options: Array  # The moves that the search chose among, filled up with -1,
    policies: Array  # and the share that its improved policy gave to each.
    values: Array  # The search's value of the position before the move.
    luck: Array  # What an outcome of chance gave, beyond its expectation.


def of(game: PlayedGame, assignment: Assignment) -> tuple[Array, Array]:
    name, is_move = assignment.settings.targets, game.options != NO_MOVE
    function, file = _unpickled(assignment.pickled_targets)
    try:
        targets = function(game)
    except Exception as error:
        sent_as = plugins.file_of(function)  # A pickle gives its code another file's name.
        what = plugins.describe_failure(error, sent_as).replace(str(sent_as), str(file), 1)
        raise UserError(f"{name} failed. {what}") from error
    try:
        policies, values = (np.asarray(target, np.float32) for target in targets)
        has_shapes = (policies.shape, values.shape) == (is_move.shape, is_move.shape[:1])
    except (TypeError, ValueError):
        has_shapes = False
    if not has_shapes:
        raise UserError(
            f"{name} must return two arrays, with the shapes of game.policies and game.values, "
            f"which are {game.policies.shape} and {game.values.shape} in this game."
        )
    policies = np.where(is_move, policies, 0)
    if not (np.isfinite(policies).all() and np.isfinite(values).all() and (policies >= 0).all()):
        raise UserError(f"{name} must return finite numbers, and no policy below 0.")
    if not assignment.game.spec.has_one_player and (np.abs(values) > 1 + ROUNDING).any():
        raise UserError(f"{name} must return values from -1 to 1.")
    return policies, values


@functools.cache
def _unpickled(function: bytes) -> Any:
    return pickle.loads(function)
