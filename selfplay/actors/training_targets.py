"""How a finished game of self-play becomes training rows: the policy and value targets.

The policy target is the search's improved policy. The value target has two parts, which the loss
blends by `outcome_share`: the game's outcome, and the λ-return of the search's values. With
one player, both leave out what had been earned before the position, which the network cannot see.
Where chance moves, a position has a value target alone.
"""

from typing import NamedTuple

import numpy as np

from dual_net.data.schema import NO_MOVE, Rows, blank_rows
from dual_net.spec import GameSpec, side_to_move
from kosumi_support.types import Array
from selfplay.actors import custom_targets
from selfplay.actors.custom_targets import PlayedGame
from selfplay.actors.messages import Assignment
from selfplay.compiled import kernel
from selfplay.game.interface import SECOND, Game, State

POLICY_STEPS = 1 << 14


class Notes(NamedTuple):
    """What self-play notes at each move: by move number, or by slot and move number."""

    moves: Array
    options: Array  # The moves that the search chose among, filled up with NO_MOVE,
    policies: Array  # and the share that its improved policy gives to each.
    values: Array  # The search's value, from the first player's side.
    luck: Array  # What an outcome of chance has given that player, beyond its expectation.
    weights: Array  # Zero where the position is not recorded.


def new_notes(slots: int, moves: int, game: Game) -> Notes:
    """With room for so many moves of each game."""
    # A search has begun before a game is known to be over, and so needs one place more.
    shape = slots, min(moves, game.move_limit) + 1
    return Notes(
        np.zeros(shape, np.int64),
        np.zeros((*shape, game.spec.policy_width), np.int32),
        np.zeros((*shape, game.spec.policy_width), np.float32),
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


def training_rows(game: Game, state: State, notes: Notes, assignment: Assignment) -> Rows:
    """The recorded positions of a game. `state` is its first position, and becomes its last."""
    spec, settings, first = game.spec, assignment.settings, game.copy(state)
    recorded = notes.weights > 0
    rows = blank_rows(np.count_nonzero(recorded), spec)
    rows["x"], earned = game.replay(state, notes.moves, recorded)
    outcome, returns, policies = game.result(state), notes.values.copy(), notes.policies[recorded]
    lambda_returns(returns, notes.luck, float(outcome), settings.td_lambda)
    rows["outcome"], rows["search_value"] = outcome - earned, returns[recorded] - earned
    rows["weight"] = notes.weights[recorded]
    if settings.targets:
        after_opening = np.logical_or.accumulate(recorded)
        columns = _sides(game, game.copy(first), notes.moves), *notes[:-1]
        played = PlayedGame(outcome, *(column[after_opening] for column in columns))
        targets = custom_targets.of(played, assignment)
        policies, values = (target[recorded[after_opening]] for target in targets)
        rows["custom_value"] = values - earned
    movers = (side_to_move(rows["x"]) == SECOND).astype(int)
    _fill_policies(rows, notes.options[recorded], policies, movers, spec)
    if (score := game.score(state)) is not None:
        rows["score"] = score
        if horizon := settings.score_horizon:
            rows["score"] = _scores_to_come(game, first, notes.moves, score, horizon)[recorded]
    if spec.has_ownership:
        by_mover = game.ownership(state).astype(np.float16)[spec.views.points[:, 0]]
        rows["ownership"] = by_mover[movers]
    return rows


def _scores_to_come(game: Game, state: State, moves: Array, final: float, horizon: float) -> Array:
    scores = np.empty(len(moves), np.float32)
    game.kernels.note_scores(state, moves, scores)
    lambda_returns(scores, np.zeros_like(scores), final, 1 - 1 / horizon)
    return scores


def _sides(game: Game, state: State, moves: Array) -> Array:
    sides = np.zeros(len(moves), np.int8)
    for number, move in enumerate(moves.tolist()):
        sides[number] = 0 if game.is_chance(state) else state.to_play
        game.play(state, move)
    return sides


def _fill_policies(
    rows: Rows, options: Array, shares: Array, movers: Array, spec: GameSpec
) -> None:
    """Each move goes to the place that it has in the mover's view."""
    is_move = options != NO_MOVE
    row_numbers, _ = is_move.nonzero()
    places = spec.views.move_places[movers[row_numbers], 0, options[is_move]]
    if spec.most_legal_moves:
        rows["pi_moves"][is_move], rows["pi"] = places, _rounded(shares)
    else:
        rows["pi"][row_numbers, places] = _rounded(shares)[is_move]


def _rounded(policies: Array) -> Array:
    """Each sums to one, or to 0. Full precision in negligible moves would double the records."""
    totals = policies.sum(axis=1, keepdims=True)
    rounded: Array = np.rint(policies * (POLICY_STEPS / np.where(totals, totals, 1))) / POLICY_STEPS
    missing = policies.any(axis=1) - rounded.sum(axis=1)
    rounded[np.arange(len(rounded)), policies.argmax(axis=1)] += missing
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
