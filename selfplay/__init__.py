"""Go, search, self-play and matches. Numba is imported when a name that needs it is first used."""

from typing import TYPE_CHECKING

from kosumi_support import lazy

if TYPE_CHECKING:
    from selfplay.actors.selfplay_command import selfplay
    from selfplay.conversion.convert import convert
    from selfplay.matches.evaluate import evaluate
    from selfplay.predictor import Predictor

__all__ = ["Predictor", "convert", "evaluate", "selfplay"]

__getattr__ = lazy.attributes(
    __name__,
    {
        "Predictor": "selfplay.predictor",
        "convert": "selfplay.conversion.convert",
        "evaluate": "selfplay.matches.evaluate",
        "selfplay": "selfplay.actors.selfplay_command",
    },
)
