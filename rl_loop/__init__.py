"""The generation loop, and every command as a function with the same parameters."""

from rl_loop.looping import loop
from rl_loop.steps import bootstrap, export, train, validate
from selfplay import evaluate, selfplay

__all__ = ["bootstrap", "evaluate", "export", "loop", "selfplay", "train", "validate"]
