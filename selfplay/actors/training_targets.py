"""What self-play notes at each move, and how a finished game's notes become training rows."""

from typing import NamedTuple

import numpy as np

from dual_net import symmetries
from dual_net.data.schema import Rows, blank_rows
from dual_net.settings import NetworkSettings
from dual_net.support.types import Array
from selfplay.compiled import kernel
from selfplay.games.go import rules
from selfplay.games.go.planes import encode
from selfplay.games.go.rules import Board
from selfplay.games.go.scoring.area import area_score

RETURN_LAMBDA = 0.92
POLICY_STEPS = 1 << 14


class Notes(NamedTuple):
    """By move number, or by slot and move number."""

    moves: Array
    policies: Array  # The search's improved policy.
    values: Array  # The search's value, from Black's side.
    weights: Array  # Zero where the position is not recorded.


def new_notes(slots: int, size: int) -> Notes:
    shape = slots, rules.move_limit(size)
    return Notes(
        np.zeros(shape, np.int64),
        np.zeros((*shape, size**2 + 1), np.float32),
        np.zeros(shape, np.float32),
        np.zeros(shape, np.float32),
    )


def training_rows(notes: Notes, komi: float, network: NetworkSettings) -> tuple[Rows, float]:
    """The recorded positions of a game that began on an empty board, and Black's final lead."""
    size, _, plane_count = network.input_shape
    recorded = notes.weights > 0
    rows = blank_rows(np.count_nonzero(recorded), network.input_shape)
    planes = np.empty((len(rows), size**2, plane_count), np.float32)
    board = rules.new_board(size, komi)
    identity, legal = symmetries.permutations(size)[0], np.empty(size**2 + 1, np.bool_)
    _replay(board, notes.moves, recorded, identity, planes, legal)
    lead = area_score(board)
    returns = notes.values.copy()
    lambda_returns(returns, float(np.sign(lead)))

    rows["x"] = planes.reshape(rows["x"].shape)
    rows["pi"], rows["weight"] = _rounded(notes.policies[recorded]), notes.weights[recorded]
    rows["outcome"], rows["score"], rows["search_value"] = np.sign(lead), lead, returns[recorded]
    rows["ownership"] = board.owner[: size**2].astype(np.float16)
    return rows, lead


def _rounded(policies: Array) -> Array:
    """Still summing to one. Full precision in negligible moves would double the records' size."""
    rounded: Array = np.rint(policies * POLICY_STEPS) / POLICY_STEPS
    rounded[np.arange(len(rounded)), rounded.argmax(axis=1)] += 1 - rounded.sum(axis=1)
    return rounded


@kernel
def _replay(
    board: Board, moves: Array, recorded: Array, order: Array, planes: Array, legal: Array
) -> None:
    row = 0
    for number, move in enumerate(moves):
        if recorded[number]:
            encode(board, order, planes[row], legal)
            row += 1
        rules.play(board, move)


@kernel
def lambda_returns(values: Array, outcome: float) -> None:
    """Replaces each value by an average of those that follow it, which ends in the outcome."""
    later = outcome
    for number in range(len(values) - 1, -1, -1):
        values[number] = later = (1 - RETURN_LAMBDA) * values[number] + RETURN_LAMBDA * later
