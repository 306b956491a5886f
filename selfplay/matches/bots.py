"""A user's Python function as a player: how it is loaded, and what is said when it fails."""

import dataclasses
import hashlib
import importlib.util
import inspect
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, Self

from kosumi_support import files, plugins
from kosumi_support.errors import RunError, UserError
from selfplay.game.loading.game_files import MAX_FILE_BYTES
from selfplay.game.position import Position


class Bot(NamedTuple):
    name: str
    function: Callable[[Position], object]
    version: str = ""  # The checksum of its file, so that an edited bot is rated anew.

    @classmethod
    def of(cls, function: Callable[[Position], object]) -> Self:
        return cls(plugins.name_of(function), function)

    @classmethod
    def from_file(cls, argument: str) -> Self:
        """`argument` is FILE:FUNCTION."""
        file, _, name = argument.rpartition(":")
        if not file.lower().endswith(".py"):
            raise UserError("python: needs a file and a function, as in python:my_bot.py:choose.")
        path = Path(file).expanduser()
        version = hashlib.sha256(files.read_bytes(path, MAX_FILE_BYTES)).hexdigest()[:16]
        function: Any = getattr(_run(path, f"kosumi_bot_{version}"), name, None)
        if not callable(function):
            raise UserError(f"{path} defines no function called {name!r}.")
        return cls(f"python:{argument}", function, version)

    def choose(self, position: Position) -> int:
        # It gets a copy of the state, which it may well play on.
        copy = dataclasses.replace(position, state=position.game.copy(position.state))
        try:
            move = self.function(copy)
        except (Exception, SystemExit) as error:
            what = plugins.describe_failure(error, plugins.file_of(self.function))
            raise self._failure(f"failed. {what}", position) from error
        try:
            return position.number_of(move)
        except ValueError as reason:
            code = getattr(inspect.unwrap(self.function), "__code__", None)
            where = (
                f" It is defined in {code.co_filename}, line {code.co_firstlineno}." if code else ""
            )
            what = f"returned {move!r:.60}, which cannot be played: {reason}.{where}"
            raise self._failure(what, position) from None

    def _failure(self, what: str, position: Position) -> RunError:
        moves = " ".join(position.moves) or "none"
        return RunError(f"The bot {self.name} {what}\nThe moves so far: {moves}")


def _run(path: Path, module_name: str) -> Any:
    """As Python runs a script, with the file's own folder open to its imports."""
    spec: Any = importlib.util.spec_from_file_location(module_name, path)
    module = sys.modules[module_name] = importlib.util.module_from_spec(spec)
    if (folder := str(path.resolve().parent)) not in sys.path:
        sys.path.append(folder)
    try:
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        what = plugins.describe_failure(error, str(path))
        raise UserError(f"{path} cannot be loaded. {what}") from error
    return module
