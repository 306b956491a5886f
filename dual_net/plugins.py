"""Users' own networks and losses, which settings and models name as MODULE:FUNCTION."""

import importlib
from collections.abc import Callable, Mapping
from typing import Any

from dual_net.errors import UserError

_passed_directly: dict[str, Callable[..., Any]] = {}


def by_name(flags: Mapping[str, Any]) -> dict[str, Any]:
    """The flags with each function replaced by a name that `call` knows."""
    named = dict(flags)
    for flag, value in flags.items():
        if callable(value):
            function = getattr(value, "__qualname__", type(value).__name__)
            is_anonymous = "<" in function or not hasattr(value, "__qualname__")
            named[flag] = f"{value.__module__}:{function}" + f" as {flag}" * is_anonymous
            _passed_directly[named[flag]] = value
    return named


def call(name: str, *arguments: Any) -> Any:
    function = _load(name)
    try:
        return function(*arguments)
    except Exception as error:
        raise UserError(f"{name} failed: {type(error).__name__}: {error}") from error


def _load(name: str) -> Callable[..., Any]:
    if name in _passed_directly:
        return _passed_directly[name]
    module, _, function = name.partition(":")
    try:
        loaded: Callable[..., Any] = getattr(importlib.import_module(module), function)
    except (ImportError, AttributeError, ValueError, TypeError) as error:
        raise UserError(
            f"Cannot load {name} ({error}). Give MODULE:FUNCTION, with the module on PYTHONPATH."
        ) from None
    return loaded
