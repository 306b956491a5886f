"""Go, search, self-play and matches."""

from selfplay.evaluating import evaluate
from selfplay.generating import selfplay

__all__ = ["evaluate", "selfplay"]
