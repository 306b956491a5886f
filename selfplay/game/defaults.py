"""The settings that follow from how a game goes, for one that has no `DEFAULTS` for them.

The defaults of the settings themselves are tuned on Go. Those for the network's size and for the
schedules follow from the spec, in `dual_net.steps.new_network`.
"""

import math
import random
import statistics
from typing import Any

from dual_net.settings import GO, game_length_ratio
from selfplay.game import contract
from selfplay.game.interface import Game
from selfplay.settings import PlaySettings

# Self-play with few moves to choose from soon repeats a few lines, and learns only those. So its
# random openings go on until there are so many. In a tiny game, they thus reach every position.
OPENINGS = 1e9
MEASURED_GAMES = 16
# With dice, two moves often differ by less than the errors of their values. A policy that settles
# on one never tries the other again, and so never corrects those errors. This keeps it unsettled.
TEMPERATURE_WITH_DICE = 1.5
RETURN_WEIGHT = 10.0  # A lone player's value cost is a relative error squared, and so is small.


def defaults_for(game: Game) -> dict[str, Any]:
    return {**measured_defaults(game), **game.default_settings}


def measured_defaults(game: Game) -> dict[str, Any]:
    spec, defaults = game.spec, dict[str, Any]()
    if spec.has_chance or spec.has_one_player:
        # The outcome is mostly luck, which the λ-return leaves out. That then has to carry the
        # result back by itself, so in a long game it looks as much further ahead.
        horizon = max(1, game_length_ratio(spec)) / (1 - PlaySettings.td_lambda)
        defaults |= {"outcome_share": 0.0, "td_lambda": round(1 - 1 / horizon, 3)}
    if spec.has_one_player:
        defaults["value_weight"] = RETURN_WEIGHT
    elif spec.has_chance:
        defaults["policy_temperature"] = TEMPERATURE_WITH_DICE
    if not spec.has_chance and spec.name != GO:
        defaults["random_moves"] = _opening_length(game)
    return defaults


def _opening_length(game: Game) -> int:
    draw, lengths = random.Random(0), []
    longest = int(math.log2(OPENINGS))  # A choice of two at each move needs this many.
    for _ in range(MEASURED_GAMES):
        state, lines, length = game.start(), 1, 0
        for move in contract.random_game(game, draw, longest, to_the_end=True)[1]:
            lines *= len(game.searched_moves(state))
            game.play(state, move)
            length += 1
            if lines >= OPENINGS:
                break
        lengths.append(length)
    return round(statistics.mean(lengths))
