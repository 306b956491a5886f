"""Plays a model against an opponent that is a function from a position to a move's number."""

from collections.abc import Callable
from pathlib import Path

import rl_loop
from selfplay import Position
from selfplay.matches.statistics import score_of


def score_against(opponent: Callable[[Position], int], model: Path, **flags: object) -> str:
    """The model's share of the points, with its 95% interval. The flags are those of `evaluate`."""

    def as_text(position: Position) -> str:
        return position.game.write_move(position.state, int(opponent(position)))

    match = rl_loop.evaluate(model, as_text, seed=1, **flags)
    share = (match.wins + match.draws / 2) / match.games
    low, high = score_of(match.elo_low), score_of(match.elo_high)
    return f"{share:.1%} ({low:.1%} to {high:.1%}) of {match.games:,} games"
