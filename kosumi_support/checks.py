"""Checks of single values, with errors that say what is expected."""

import math
import numbers
import sys
from typing import Any

from kosumi_support.errors import UserError

KIND_NAMES = {
    int: "a whole number",
    float: "a number",
    bool: "true or false",
    str: "text",
    dict: "a table",
}


def checked(name: str, value: Any, kind: type, within: tuple[float, float] | None = None) -> Any:
    """`value` as a plain `kind`, or an error that says what `name` takes."""
    accepted = {int: numbers.Integral, float: numbers.Real}.get(kind, kind)
    if not isinstance(value, accepted) or isinstance(value, bool) != (kind is bool):
        raise UserError(f"{name} must be {KIND_NAMES[kind]}, not {value!r}.")
    number: Any = value
    is_finite = kind is not float or abs(number) <= sys.float_info.max
    if within and not (within[0] <= number <= within[1] and is_finite):
        raise UserError(f"{name} must be {describe_range(within)}, not {value}.")
    if not is_finite:
        raise UserError(f"{name} must be a finite number, not {value}.")
    return kind(value)


def describe_range(within: tuple[float, float]) -> str:
    low, high = within
    return f"at least {low}" if high == math.inf else f"from {low} to {high}"


def check_version(version: Any, newest: int, source: object) -> None:
    """Refuses a stored format that this release does not know."""
    if type(version) is not int or version < 1:
        raise UserError(f"{source} has no valid format_version (found {version!r}).")
    if version > newest:
        raise UserError(
            f"{source} has format version {version}, and this release reads up to {newest}. "
            "Upgrade Kosumi."
        )
