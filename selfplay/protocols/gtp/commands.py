"""The GTP commands that every game has. Each is a method of the same name."""

import contextlib
import inspect
import time
from collections.abc import Callable, Iterator
from typing import Any, NewType

from dual_net import VERSION
from selfplay.game.interface import FIRST, SECOND
from selfplay.games.go.vertices import COLOURS
from selfplay.protocols.clock import Clock
from selfplay.protocols.gtp.framing import Failure, Request
from selfplay.protocols.serving import MAX_LINE_BYTES

Colour = NewType("Colour", int)  # Black is the first player, in any game.

FEWEST_MOVES_TO_COME = 15


class Commands:
    """A method's annotations say how its arguments are read."""

    def __init__(self) -> None:
        self._clocks = {FIRST: Clock(), SECOND: Clock()}
        self._methods: dict[str, Callable[..., Any]] = {
            name.replace("lz_", "lz-").replace("kgs_", "kgs-"): method
            for name, method in inspect.getmembers(self, inspect.ismethod)
            if not name.startswith("_") and name != "run"
        }

    def run(self, request: Request) -> str | Iterator[str] | None:
        if request.too_long:
            raise Failure(f"line longer than {MAX_LINE_BYTES} bytes")
        if request.command not in self._methods:
            raise Failure("unknown command")
        method = self._methods[request.command]
        signature = inspect.signature(method)
        kinds = [parameter.annotation for parameter in signature.parameters.values()]
        try:
            signature.bind(*request.arguments)
            arguments = [
                self._read(kinds[min(index, len(kinds) - 1)], word)
                for index, word in enumerate(request.arguments)
            ]
        except (TypeError, ValueError, KeyError):
            raise Failure("syntax error") from None
        answer: str | Iterator[str] | None = method(*arguments)
        return answer

    def _read(self, kind: Any, word: str) -> Any:
        if kind is Colour:
            return COLOURS[word.lower()]
        if kind is str or (kind in (int, float) and "_" not in word and abs(kind(word)) < 2**31):
            return kind(word)
        raise ValueError(word)

    def protocol_version(self) -> str:
        return "2"

    def name(self) -> str:
        return "Kosumi"

    def version(self) -> str:
        return VERSION

    def known_command(self, name: str) -> str:
        return str(name.lower() in self._methods).lower()

    def list_commands(self) -> str:
        return "\n".join(self._methods)

    def quit(self) -> None:
        """The server stops once it has answered."""

    def time_settings(self, main_time: float, period: float, stones: int) -> None:
        if min(main_time, period, stones) < 0:
            raise Failure("syntax error")
        self._clocks = {colour: Clock(main_time, period, stones) for colour in self._clocks}

    def time_left(self, colour: Colour, seconds: float, stones: int) -> None:
        self._clocks[colour].set_left(seconds, max(stones, 0))

    def _reset_clocks(self) -> None:
        for clock in self._clocks.values():
            clock.reset()

    @contextlib.contextmanager
    def _on_the_clock(self, colour: int, moves_to_come: int) -> Iterator[float]:
        """Gives the seconds that a move may take, and charges those that it has taken."""
        clock, started = self._clocks[colour], time.monotonic()
        yield clock.allowance(max(FEWEST_MOVES_TO_COME, moves_to_come))
        clock.spend(time.monotonic() - started)
