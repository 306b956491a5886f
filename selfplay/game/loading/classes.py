"""Lets a file in plain Python hold its game in a class, whose methods are the game's functions."""

import inspect
from types import ModuleType

from selfplay.game.loading import kinds

METHODS = (
    *("is_legal", "legal_moves", "play", "is_over", "result", "encode", "encode_numbers"),
    *("write_move", "read_move", "write_state", "pieces", "score", "ownership", "clone"),
    *("is_chance", "chance_outcomes", "play_outcome", "write_outcome", "drop_pointless_moves"),
)


def game_class(definition: ModuleType) -> type | None:
    """The last class of the file that has a method `play`, unless the file has another `play`."""
    classes = [value for value in vars(definition).values() if inspect.isclass(value)]
    own = [c for c in classes if c.__module__ == definition.__name__ and hasattr(c, "play")]
    return own[-1] if own and getattr(definition, "play", own[-1].play) is own[-1].play else None


def lend_methods(definition: ModuleType) -> None:
    """The file gets each method and constant of that class that it does not define itself."""
    if kinds.is_compiled(definition) or not (held_in := game_class(definition)):
        return
    for name, value in inspect.getmembers(held_in):
        if name.isupper() or (name in METHODS and inspect.isfunction(value)):
            vars(definition).setdefault(name, value)
    vars(definition).setdefault("start", held_in)
