"""Plays a model against an opponent that is a function of the position."""

from collections.abc import Callable
from pathlib import Path

import rl_loop
from selfplay import Position
from selfplay.matches.statistics import score_of


def score_against(opponent: Callable[[Position], int], model: Path, **flags: object) -> str:
    """The model's share of the points, with its 95% interval. The flags are those of `evaluate`."""
    match = rl_loop.evaluate(model, opponent, seed=1, **flags)
    share = (match.wins + match.draws / 2) / match.games
    low, high = score_of(match.elo_low), score_of(match.elo_high)
    return f"{share:.1%} ({low:.1%} to {high:.1%}) of {match.games:,} games"
