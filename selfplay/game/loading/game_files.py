"""Loads the file that defines a game, and says where in it something went wrong."""

import ast
import contextlib
import functools
import hashlib
import importlib
import importlib.util
import linecache
import re
import sys
import traceback
import types
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple, Self

from dual_net.settings import GO, GO_PLANE_SETS
from kosumi_support import files
from kosumi_support.errors import RunError, UserError
from selfplay.game.loading import classes, constants, endless_loops

CHESS = "chess"
BUILT_IN = {
    "go": "selfplay.games.go.definition",
    "connect_four": "selfplay.games.connect_four",
    "othello": "selfplay.games.othello",
    "hex": "selfplay.games.hex",
    CHESS: "selfplay.games.chess.definition",
}
OPENSPIEL, OPENSPIEL_GAMES = "openspiel:", "selfplay.games.openspiel.definition"
MAX_FILE_BYTES = 1 << 20
# Numba repeats this line for each function between the kernel and the fault.
COMPILER_STAGE = re.compile(r"Failed in \w+ mode pipeline \(step: [^)]*\)\s*(.+)")
# What to do about the errors that are common, and whose own words do not say.
ADVICE = {
    "in globals, is not supported": "Make that global a tuple or a NumPy array.",
    "yield in a closure": "Write a loop in place of the generator expression.",
    "'record' object has no attribute": "Add that entry to the dict that `start` returns.",
    "No module named": "Install that module, or put its directory on PYTHONPATH.",
}
TERMINAL_COLOUR = re.compile(r"\x1b\[[\d;]*m")


class GameFile(NamedTuple):
    """A user's file. Its text travels with it, so that a worker needs no shared disk."""

    path: str
    source: str

    @classmethod
    def read(cls, name: files.PathLike) -> Self:
        path = Path(name).expanduser()
        if not re.fullmatch(r"[\w.-]+", path.stem) or path.stem in (GO, *GO_PLANE_SETS):
            raise UserError(
                f"A game takes its name from its file, and cannot be called {path.stem!r}. Rename "
                f"{path}, with letters, digits and _ only, and not like Go or its planes."
            )
        data = files.read_bytes(path, MAX_FILE_BYTES)
        try:
            return cls(str(path), importlib.util.decode_source(data))
        except (SyntaxError, UnicodeDecodeError):
            raise UserError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None

    @property
    def name(self) -> str:
        return Path(self.path).stem

    @property
    def sha256(self) -> str:
        return hashlib.sha256(self.source.encode()).hexdigest()


@functools.cache
def load(game: str | GameFile) -> Any:
    """A user's file or a game that needs none, as a module or as an object with the same names."""
    if isinstance(game, GameFile):
        return run(game, f"kosumi_game_{game.sha256[:16]}")
    if game in BUILT_IN:
        return importlib.import_module(BUILT_IN[game])
    return _openspiel().definition_of(game.removeprefix(OPENSPIEL))


def needs_no_file(name: str) -> bool:
    return name in BUILT_IN or name.startswith(OPENSPIEL)


def usual_spelling(name: str) -> str:
    """OpenSpiel's parameters may be given in any order."""
    if not name.startswith(OPENSPIEL):
        return name
    return f"{OPENSPIEL}{_openspiel().usual_spelling(name.removeprefix(OPENSPIEL))}"


def _openspiel() -> types.ModuleType:
    if importlib.util.find_spec("pyspiel") is None:
        raise UserError(
            "That game needs OpenSpiel. In Kosumi's directory, run: pip install '.[openspiel]'"
        )
    return importlib.import_module(OPENSPIEL_GAMES)


def run(file: GameFile, module_name: str) -> types.ModuleType:
    """Runs a user's file anew."""
    module = types.ModuleType(module_name)
    vars(module).update(__file__=file.path, __source__=file.source)
    sys.modules[module_name] = module  # Numba's cache looks it up by name.
    linecache.cache[file.path] = len(file.source), None, file.source.splitlines(True), file.path
    with naming_faults(file):
        program = endless_loops.limit_loops(ast.parse(file.source, file.path))
        exec(compile(program, file.path, "exec"), vars(module))
    classes.lend_methods(module)
    module.__constants__ = constants.digests_of(module)  # type: ignore[attr-defined]
    return module


@contextlib.contextmanager
def naming_faults(file: GameFile | None) -> Iterator[None]:
    """Turns any error that a user's file causes, Numba's too, into a short message."""
    try:
        yield
    except (UserError, RunError, MemoryError):
        raise
    except (Exception, SystemExit) as error:
        if file is None:
            raise
        raise UserError(describe(error, file)) from error


def describe(error: BaseException, file: GameFile) -> str:
    advice = "".join(f"\n{text}" for sign, text in ADVICE.items() if sign in str(error))
    return at_line(file, _line_of(error, file), _cause_of(error)) + advice


def at_line(file: GameFile, line: int | None, message: str) -> str:
    if line is None:
        return f"{file.path}: {message}"
    code = "".join(file.source.split("\n")[line - 1 : line]).strip()
    return f"{file.path}, line {line}: {message}\n    {code}"


def is_numbas(error: BaseException | None) -> bool:
    return type(error).__module__.startswith("numba")


def _line_of(error: BaseException, file: GameFile) -> int | None:
    if isinstance(error, SyntaxError) and error.filename == file.path:
        return error.lineno
    if is_numbas(error):  # Its message names the innermost place first.
        name = re.escape(Path(file.path).name)
        place = re.search(rf'{name}(?:", line | \()(\d+)', str(error))
        return int(place[1]) if place else None
    frames = traceback.extract_tb(error.__traceback__)
    return next((f.lineno for f in reversed(frames) if f.filename == file.path), None)


def _cause_of(error: BaseException) -> str:
    if isinstance(error, SyntaxError):
        return f"SyntaxError: {error.msg}"
    if not is_numbas(error):
        return f"{type(error).__name__}: {str(error)[:300]}"
    message = TERMINAL_COLOUR.sub("", str(error))
    *_, cause = message.strip().partition("\n")[0], *COMPILER_STAGE.findall(message)
    return f"Numba cannot compile this: {cause.strip()[:300]}"
