"""How a finished game of self-play becomes training rows: the policy and value targets.

The policy target is the search's improved policy. The value target has two parts, which the loss
blends by `outcome_share`: the game's outcome, and the λ-return of the search's values.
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
    weights: Array  # Zero where the position is not recorded.


def new_notes(slots: int, game: Game) -> Notes:
    shape = slots, game.move_limit + 1  # A search has begun before a game is known to be over.
    return Notes(
        np.zeros(shape, np.int64),
        np.zeros((*shape, game.spec.moves), np.float32),
        np.zeros(shape, np.float32),
        np.zeros(shape, np.float32),
    )


def training_rows(game: Game, state: State, notes: Notes, td_lambda: float) -> Rows:
    """The recorded positions of a game. `state` is its first position, and becomes its last."""
    recorded = notes.weights > 0
    rows = blank_rows(np.count_nonzero(recorded), game.spec)
    rows["x"] = game.planes_along(state, notes.moves, recorded)
    outcome, returns = game.result(state), notes.values.copy()
    lambda_returns(returns, float(outcome), td_lambda)
    rows["pi"], rows["weight"] = _rounded(notes.policies[recorded]), notes.weights[recorded]
    rows["outcome"], rows["search_value"] = outcome, returns[recorded]
    if game.spec.has_score:
        rows["score"] = game.score(state)
    if game.spec.has_ownership:
        rows["ownership"] = game.ownership(state).astype(np.float16)
    return rows


def _rounded(policies: Array) -> Array:
    """Still summing to one. Full precision in negligible moves would double the records' size."""
    rounded: Array = np.rint(policies * POLICY_STEPS) / POLICY_STEPS
    rounded[np.arange(len(rounded)), rounded.argmax(axis=1)] += 1 - rounded.sum(axis=1)
    return rounded


@kernel
def lambda_returns(values: Array, outcome: float, td_lambda: float) -> None:
    """Replaces each value by an average of those that follow it, which ends in the outcome."""
    later = outcome
    for number in range(len(values) - 1, -1, -1):
        values[number] = later = (1 - td_lambda) * values[number] + td_lambda * later
