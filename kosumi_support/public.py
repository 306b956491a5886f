"""What every function that users call has: its arguments are checked, and its progress shows."""

import collections.abc
import contextlib
import functools
import inspect
import logging
import numbers
import os
import reprlib
import sys
import types
import typing
from collections.abc import Callable, Iterator
from typing import Any, ParamSpec, TypeVar

import numpy as np

from kosumi_support.checks import KIND_NAMES
from kosumi_support.errors import UserError

log = logging.getLogger("kosumi")

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

ACCEPTED: dict[Any, Any] = {
    int: numbers.Integral,
    float: numbers.Real,
    bool: (bool, np.bool_),
    collections.abc.Sequence: collections.abc.Iterable,
}
NAMES: dict[Any, str] = {
    **KIND_NAMES,
    **dict.fromkeys((collections.abc.Sequence, collections.abc.Iterable), "a list"),
    os.PathLike: "a path",
    collections.abc.Mapping: "a dict",
    collections.abc.Callable: "a function",
    type(None): "None",
}


def public(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """A call that does not fit the function's annotations is a UserError."""
    signature = inspect.signature(function)

    @functools.wraps(function)
    def checked(*arguments: Parameters.args, **keywords: Parameters.kwargs) -> Result:
        try:
            given = signature.bind(*arguments, **keywords).arguments
        except TypeError as error:
            raise UserError(f"{function.__qualname__}: {error}.") from None
        for name, value in given.items():
            parameter = signature.parameters[name]
            for each in value if parameter.kind is parameter.VAR_POSITIONAL else [value]:
                _check(name, each, parameter.annotation)
        with _showing_progress():
            return function(*arguments, **keywords)

    return checked


def _check(name: str, value: Any, annotation: Any) -> None:
    if not _fits(value, annotation):
        expected = dict.fromkeys(map(_in_words, _choices(annotation)))
        raise UserError(f"{name} must be {' or '.join(expected)}, not {reprlib.repr(value)}.")


def _in_words(choice: Any) -> str:
    kind = typing.get_origin(choice) or choice
    words = NAMES.get(kind) or f"a {kind.__name__}"
    return f"{words} of texts" if words == "a list" and typing.get_args(choice) == (str,) else words


def _choices(annotation: Any) -> tuple[Any, ...]:
    if typing.get_origin(annotation) is typing.Annotated:
        return _choices(typing.get_args(annotation)[0])
    is_union = typing.get_origin(annotation) in (typing.Union, types.UnionType)
    return typing.get_args(annotation) if is_union else (annotation,)


def _fits(value: Any, annotation: Any) -> bool:
    for choice in _choices(annotation):
        kind = typing.get_origin(choice) or choice
        if kind in (Any, inspect.Parameter.empty) or not isinstance(kind, type):
            return True
        if isinstance(value, ACCEPTED.get(kind, kind)):
            is_list = NAMES.get(kind) == "a list" and isinstance(value, list | tuple | bytes | dict)
            if not is_list or all(_fits(each, typing.get_args(choice)[0]) for each in value):
                return True
    return False


@contextlib.contextmanager
def _showing_progress() -> Iterator[None]:
    """Python's logging hides progress by default. A program that has set it up is left alone."""
    if log.level or log.handlers or log.isEnabledFor(logging.INFO):
        yield
        return

    def print_progress(record: logging.LogRecord) -> bool:
        if record.levelno < logging.WARNING:
            print(record.getMessage(), file=sys.stderr, flush=True)
        return record.levelno >= logging.WARNING

    log.setLevel(logging.INFO)
    log.addFilter(print_progress)
    try:
        yield
    finally:
        log.removeFilter(print_progress)
        log.setLevel(logging.NOTSET)
