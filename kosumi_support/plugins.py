"""Users' own networks, losses and targets, which settings and models name as MODULE:FUNCTION.

A function that cannot be imported, such as a lambda, gets a name that no other has. That name
works only in the process that was passed the function. A name that comes from a stored file has to
pass `named_code.require` before it gets here.
"""

import contextlib
import functools
import importlib
import inspect
import linecache
import pickle
import secrets
import sys
import traceback
from collections.abc import Callable
from types import FunctionType
from typing import Any

from kosumi_support.errors import UserError

_passed_directly: dict[str, Callable[..., Any]] = {}


class MissingPlugin(UserError):
    pass


def name_of(function: Callable[..., Any]) -> str:
    """A name for the function that `call` knows."""
    module, own_name = function.__module__, getattr(function, "__qualname__", None)
    name = f"{module}:{own_name or type(function).__name__}"
    if getattr(sys.modules.get(module), own_name or "", None) is not function:
        earlier = (
            known for known, passed in _passed_directly.items() if _is_same(passed, function)
        )
        name = next(earlier, f"{name} {secrets.token_hex(4)}")
    _passed_directly[name] = function
    return name


def _is_same(one: Callable[..., Any], other: Callable[..., Any]) -> bool:
    """A lambda or a partial that is built again from the same parts counts as the same function."""
    try:
        return bool(_parts_of(one) == _parts_of(other))
    except (ValueError, TypeError):  # They hold different arrays, whose comparison is no bool.
        return False


def _parts_of(function: Callable[..., Any]) -> object:
    if isinstance(function, functools.partial):
        return _parts_of(function.func), function.args, function.keywords
    if isinstance(function, FunctionType):
        defaults = function.__defaults__, function.__kwdefaults__
        return function.__module__, function.__code__, defaults, function.__closure__
    return function


def is_importable(name: str) -> bool:
    """Whether loading this name may import a module."""
    return " " not in name


def standing_in(stored: Any, given: Any) -> Any:
    """`stored` if `given` is that function passed again by a later process, and else `given`."""
    if not (isinstance(stored, str) and given in _passed_directly):
        return given
    is_alike = stored.partition(" ")[0] == given.partition(" ")[0]
    if is_alike and stored not in _passed_directly:
        _passed_directly[stored] = _passed_directly[given]
    return stored if _passed_directly.get(stored) == _passed_directly[given] else given


def call(name: str, *arguments: Any) -> Any:
    function = load(name)
    try:
        return function(*arguments)
    except Exception as error:
        raise UserError(f"{name} failed: {type(error).__name__}: {error}") from error


def describe_failure(error: BaseException, file: str | None) -> str:
    """An error that came out of a user's function, with the innermost line of that one's file."""
    own = [(f.filename, f.lineno) for f in traceback.extract_tb(error.__traceback__)[1:]]
    if isinstance(error, SyntaxError):
        own.append((str(error.filename), error.lineno))
    cause = f"{type(error).__name__}: {error}"
    if not own:  # The call itself has failed.
        return cause
    name, line = next((place for place in reversed(own) if place[0] == file), own[-1])
    code = linecache.getline(name, line or 0).strip()
    return f"{name}, line {line}: {cause}\n    {code}".rstrip()


def file_of(function: Callable[..., Any]) -> str | None:
    code = getattr(inspect.unwrap(function), "__code__", None)
    return code.co_filename if code else None


def pickled(name: str) -> bytes:
    """The function, with its module's code, and its file: for a process that cannot import it."""
    import cloudpickle

    function = load(name)
    module = sys.modules.get(getattr(function, "__module__", ""))
    try:
        with contextlib.ExitStack() as undo:
            if module:
                cloudpickle.register_pickle_by_value(module)
                undo.callback(cloudpickle.unregister_pickle_by_value, module)
            return bytes(cloudpickle.dumps((function, file_of(function))))
    except (TypeError, ValueError, pickle.PicklingError) as error:
        raise UserError(f"{name} cannot be sent to the processes that play: {error}") from None


def load(name: str) -> Callable[..., Any]:
    if name in _passed_directly:
        return _passed_directly[name]
    if not is_importable(name):
        raise MissingPlugin(
            f"Cannot load {name}, which was passed as a function that has no importable name. "
            "Pass it again in this process, to this command or to trust. A loss can also be left "
            "out, with --extra_loss none."
        )
    module, _, function = name.partition(":")
    try:
        loaded: Callable[..., Any] = getattr(importlib.import_module(module), function)
    except (ImportError, AttributeError, ValueError, TypeError) as error:
        raise MissingPlugin(
            f"Cannot load {name} ({error}). Give MODULE:FUNCTION, with the module on PYTHONPATH."
        ) from None
    return loaded
