"""The games, the search, self-play and matches.

Numba is imported when a name that needs it is first used. Four of the commands are offered here
too, for users' scripts. Nothing in this package calls them.
"""

from typing import TYPE_CHECKING

from kosumi_support import lazy

if TYPE_CHECKING:
    from rl_loop import analyze, convert, evaluate, selfplay
    from selfplay.analysis.predictor import Predictor
    from selfplay.game.position import Position, load_game

__all__ = ["Position", "Predictor", "analyze", "convert", "evaluate", "load_game", "selfplay"]

__getattr__ = lazy.attributes(
    __name__,
    dict.fromkeys(__all__, "rl_loop")
    | dict.fromkeys(("Position", "load_game"), "selfplay.game.position")
    | {"Predictor": "selfplay.analysis.predictor"},
)
