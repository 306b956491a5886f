"""Go, search, self-play and matches. Numba is imported when a name that needs it is first used."""

from typing import TYPE_CHECKING

from dual_net import lazy

if TYPE_CHECKING:
    from selfplay.converting import convert
    from selfplay.evaluating import evaluate
    from selfplay.generating import selfplay
    from selfplay.predicting import Predictor

__all__ = ["Predictor", "convert", "evaluate", "selfplay"]

__getattr__ = lazy.attributes(
    __name__,
    {
        "Predictor": "selfplay.predicting",
        "convert": "selfplay.converting",
        "evaluate": "selfplay.evaluating",
        "selfplay": "selfplay.generating",
    },
)
