"""Brings the ways in which a flag may be written to the one form that absl is given.

absl alone knows neither `--flag-name`, `--no-gate` nor `--gate false`.
"""

import difflib
from collections import deque
from collections.abc import Mapping, Sequence

from kosumi_support.errors import UserError

TRUE_WORDS = ("true", "1", "yes")
FALSE_WORDS = ("false", "0", "no")


class HelpWanted(Exception):
    """The words ask for the command's help."""


class VersionWanted(Exception):
    """The words ask for Kosumi's version."""


def name_of(word: str) -> str:
    """`flag_name`, for `--flag-name=value` and the like."""
    return word.partition("=")[0].lstrip("-").replace("-", "_")


def separate(
    words: Sequence[str], kinds: Mapping[str, type], see_help: str
) -> tuple[list[tuple[str, str]], list[str]]:
    """The flags as pairs of a name and a value, and the other words. `kinds` has the known flags.

    Flags may stand anywhere before a `--`.
    """
    flags: list[tuple[str, str]] = []
    positional: list[str] = []
    remaining = deque(words)
    while remaining:
        word = remaining.popleft()
        if word == "--":
            return flags, [*positional, *remaining]
        if word in ("-h", "--help"):
            raise HelpWanted
        if word == "--version":
            raise VersionWanted
        if word.startswith("-") and word != "-":
            flags.append(read_flag(word, remaining, kinds, see_help))
        else:
            positional.append(word)
    return flags, positional


def read_flag(
    word: str, remaining: deque[str], kinds: Mapping[str, type], see_help: str
) -> tuple[str, str]:
    """One flag's name and value. A value that is a word of its own is taken off `remaining`."""
    written, equals, value = word.partition("=")
    name = name_of(word)
    if name not in kinds:
        switch = name.removeprefix("no").removeprefix("_")
        if name.startswith("no") and kinds.get(switch) is bool and not equals:
            return switch, "false"
        close = difflib.get_close_matches(name, kinds, n=1)
        way_out = f"Did you mean --{close[0]}?" if close else see_help
        raise UserError(f"Unknown flag {written}. {way_out}")
    if kinds[name] is bool:
        return name, _truth(written, value if equals else _take_switch_value(remaining))
    if equals:
        return name, value
    if not remaining or remaining[0].startswith("--"):
        raise UserError(f"{written} needs a value.")
    return name, remaining.popleft()


def _take_switch_value(remaining: deque[str]) -> str:
    """Only `true` and `false` count, since a next word such as `1` may well be a path."""
    has_value = bool(remaining) and remaining[0].lower() in ("true", "false")
    return remaining.popleft() if has_value else "true"


def _truth(written: str, value: str) -> str:
    if value.lower() in TRUE_WORDS:
        return "true"
    if value.lower() in FALSE_WORDS:
        return "false"
    raise UserError(f"{written} takes true or false, not {value!r}.")
