"""The games, the search, self-play and matches.

Numba is imported when a name that needs it is first used. Three of the commands are offered here
too, for users' scripts. Nothing in this package calls them.
"""

from typing import TYPE_CHECKING

from kosumi_support import lazy

if TYPE_CHECKING:
    from rl_loop import convert, evaluate, selfplay
    from selfplay.predictor import Predictor

__all__ = ["Predictor", "convert", "evaluate", "selfplay"]

__getattr__ = lazy.attributes(
    __name__, dict.fromkeys(__all__, "rl_loop") | {"Predictor": "selfplay.predictor"}
)
