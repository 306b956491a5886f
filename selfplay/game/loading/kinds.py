"""What kind of game a file defines.

A name counts only beside the others of its kind, since a file may have a helper that is so called.
"""

from typing import Any


def has_grid(definition: Any) -> bool:
    return hasattr(definition, "BOARD_SHAPE") or hasattr(definition, "PLANES")


def has_numbers(definition: Any) -> bool:
    has_both = hasattr(definition, "NUMBERS") and hasattr(definition, "encode_numbers")
    return has_both or not has_grid(definition)


def has_chance(definition: Any) -> bool:
    return hasattr(definition, "chance_outcomes") or hasattr(definition, "play_outcome")


def has_one_player(definition: Any) -> bool:
    return len(getattr(definition, "PLAYERS", "XO")) == 1


def lists_its_moves(definition: Any) -> bool:
    return hasattr(definition, "legal_moves") and not hasattr(definition, "is_legal")


def is_compiled(definition: Any) -> bool:
    return getattr(definition, "COMPILE", True) is not False
