"""How a finished game of self-play becomes training rows: the policy and value targets.

The policy target is the search's improved policy. The value target has two parts, which the loss
blends by `outcome_share`: the game's outcome, and the λ-return of the search's values. With
one player, both leave out what had been earned before the position, which the network cannot see.
Where chance moves, a position has a value target alone.
"""

from typing import NamedTuple

import numpy as np

from dual_net.data.schema import Rows, blank_rows
from kosumi_support.types import Array
from selfplay.compiled import kernel
from selfplay.game.interface import Game, State

POLICY_STEPS = 1 << 14


class Notes(NamedTuple):
    """What self-play notes at each move: by move number, or by slot and move number."""

    moves: Array
    policies: Array  # The search's improved policy.
    values: Array  # The search's value, from the first player's side.
    luck: Array  # What an outcome of chance has given that player, beyond its expectation.
    weights: Array  # Zero where the position is not recorded.


def new_notes(slots: int, moves: int, game: Game) -> Notes:
    """With room for so many moves of each game."""
    shape = (
        slots,
        min(moves, game.move_limit) + 1,
    )  # A search has begun before a game is known to be over.
    return Notes(
        np.zeros(shape, np.int64),
        np.zeros((*shape, game.spec.moves), np.float32),
        np.zeros(shape, np.float32),
        np.zeros(shape, np.float32),
        np.zeros(shape, np.float32),
    )


def with_more_room(notes: Notes, game: Game) -> Notes:
    """Room for the longest game that is allowed would often not fit the memory."""
    slots, room = notes.moves.shape
    larger = new_notes(slots, 2 * room, game)
    for old, new in zip(notes, larger, strict=True):
        new[:, :room] = old
    return larger


def training_rows(game: Game, state: State, notes: Notes, td_lambda: float) -> Rows:
    """The recorded positions of a game. `state` is its first position, and becomes its last."""
    recorded = notes.weights > 0
    rows = blank_rows(np.count_nonzero(recorded), game.spec)
    rows["x"], earned = game.replay(state, notes.moves, recorded)
    outcome, returns = game.result(state), notes.values.copy()
    lambda_returns(returns, notes.luck, float(outcome), td_lambda)
    rows["pi"], rows["weight"] = _rounded(notes.policies[recorded]), notes.weights[recorded]
    rows["outcome"], rows["search_value"] = outcome - earned, returns[recorded] - earned
    if game.spec.has_score:
        rows["score"] = game.score(state)
    if game.spec.has_ownership:
        rows["ownership"] = game.ownership(state).astype(np.float16)
    return rows


def _rounded(policies: Array) -> Array:
    """Still summing to one. Full precision in negligible moves would double the records' size."""
    rounded: Array = np.rint(policies * POLICY_STEPS) / POLICY_STEPS
    rounded[np.arange(len(rounded)), rounded.argmax(axis=1)] += policies.any(axis=1) - rounded.sum(
        axis=1
    )
    return rounded


@kernel
def lambda_returns(values: Array, luck: Array, outcome: float, td_lambda: float) -> None:
    """Replaces each value by an average of those that follow it, which ends in the outcome.

    Taking the luck out leaves the mean as it is, and most of the dice's noise behind (MIVAT).
    """
    later = outcome
    for number in range(len(values) - 1, -1, -1):
        later -= luck[number]
        values[number] = later = (1 - td_lambda) * values[number] + td_lambda * later
