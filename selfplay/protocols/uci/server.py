"""The engine behind the Universal Chess Interface, on stdin and stdout."""

import collections
import logging
import time
from typing import BinaryIO

from dual_net import VERSION
from dual_net.inference.model import Model
from dual_net.loading.load import load_model
from kosumi_support import files
from kosumi_support.errors import UserError
from selfplay.game import choice
from selfplay.game.position import Position
from selfplay.protocols import serving
from selfplay.protocols.serving import MAX_LINE_BYTES, Requests
from selfplay.protocols.uci import messages
from selfplay.protocols.uci.messages import Limits, Request
from selfplay.protocols.uci.timed_search import IDLE_SECONDS, TimedSearch
from selfplay.search.searcher import Searcher
from selfplay.settings import UciSettings

log = logging.getLogger("kosumi")

REPORT_SECONDS = 0.5
WARM_UP_READOUTS = 200  # Enough for the largest batch, whose scratch space is then ready.
MOST = {"Threads": 512, "MultiPV": 256}


def serve(model: files.PathLike, settings: UciSettings) -> None:
    with serving.own_output() as output:
        player = load_model(model)
        choice.refuse_other_than_chess(player.network.spec, "UCI")
        Server(player, settings, Requests(serving.own_input(), messages.parse), output).serve()


class Server:
    def __init__(
        self, model: Model, settings: UciSettings, requests: Requests[Request], output: BinaryIO
    ) -> None:
        self._model, self._settings, self._seed = model, settings, settings.process.draw_seed()
        self._requests, self._output = requests, output
        self._game = choice.game_of(model.network)
        self._options = {
            "Threads": min(settings.process.core_count(), MOST["Threads"]),
            "MultiPV": 1,
        }
        self._ready: Searcher | None = None
        self._put_off = collections.deque[Request | None]()  # What came during a search.
        # The last `position` that could be read: its start, and the position after each move.
        self._start: str | None = None
        self._line: list[tuple[str, Position]] = []
        self._position: Position | None = Position.first(self._game)

    def serve(self) -> None:
        log.info("%s plays chess, with seed %d.", self._model.label, self._seed)
        while request := self._put_off.popleft() if self._put_off else self._requests.next():
            try:
                match request.command:
                    case "quit":
                        return
                    case "uci":
                        self._introduce()
                    case "isready":
                        self._searcher()
                        self._write("readyok")
                    case "setoption":
                        self._set_option(request.words)
                    case "ucinewgame":
                        self._line = []
                    case "position":
                        self._set_position(request)
                    case "go":
                        self._write(f"bestmove {self._go(messages.limits_in(request.words))}")
            except UserError as mistake:
                self._write(f"info string Error: {' '.join(str(mistake).split())}")

    def _write(self, line: str) -> None:
        self._output.write(f"{line}\n".encode(errors="replace"))
        self._output.flush()

    def _introduce(self) -> None:
        self._write(f"id name Kosumi {VERSION}\nid author the Kosumi developers")
        for name, value in self._options.items():
            self._write(f"option name {name} type spin default {value} min 1 max {MOST[name]}")
        self._write("option name Ponder type check default false\nuciok")

    def _set_option(self, words: list[str]) -> None:
        name, _, value = " ".join(words[1:]).lower().partition(" value ")
        for option, most in MOST.items():
            if name == option.lower():
                if not (messages.NUMBER.fullmatch(value) and 1 <= int(value) <= most):
                    raise UserError(f"{option} takes a number from 1 to {most}.")
                if option == "Threads" and int(value) != self._options[option]:
                    self._ready = None
                self._options[option] = int(value)

    def _searcher(self) -> Searcher:
        """It is made late, since that may compile, and `uci` must be answered at once."""
        if not self._ready:
            game, engine, cores = self._game, self._settings.engine, self._options["Threads"]
            evaluator = game.evaluator(self._model, gpu=serving.gpu_for(self._settings.process))
            self._ready = Searcher(game, evaluator, engine, engine.readouts, self._seed, cores)
            self._ready.go_to(first := Position.first(game))
            move = self._ready.search(min(WARM_UP_READOUTS, engine.readouts))
            self._ready.go_to(first.play(first.write_line([move])))
        return self._ready

    def _set_position(self, request: Request) -> None:
        """The moves that it shares with the last one are not read again, and keep their tree."""
        self._position = None  # A search must not answer for an older one.
        if request.too_long:
            raise UserError(f"The line is longer than {MAX_LINE_BYTES} bytes.")
        words = request.words
        end = words.index("moves") if "moves" in words else len(words)
        if words[:1] not in (["startpos"], ["fen"]):
            raise UserError("position takes startpos or fen, and then any moves.")
        start, moves = " ".join(words[1:end]) if words[0] == "fen" else None, words[end + 1 :]
        if start != self._start or not self._line:
            self._line, self._start = [("", Position.first(self._game, start))], start
        for number, move in enumerate(moves, 1):
            if number >= len(self._line) or self._line[number][0] != move:
                self._line[number:] = [(move, _after(self._line[number - 1][1], move, number))]
        self._position = self._line[len(moves)][1]

    def _go(self, limits: Limits) -> str:
        """Searches until a limit or `stop`, and returns the words of `bestmove`."""
        started, position, searcher = time.monotonic(), self._position, self._searcher()
        if not (position and self._game.legal_moves(position.state)):
            while limits.is_endless and not self._is_told_to_stop(limits):
                time.sleep(IDLE_SECONDS)
            return "0000"
        search = TimedSearch(searcher, position, limits, self._settings.engine.readouts, started)
        lines, reported_at, is_stopped = self._options["MultiPV"], started, False
        while not (search.step() or (is_stopped and searcher.has_a_move)):
            is_stopped = is_stopped or self._is_told_to_stop(limits)
            if time.monotonic() - reported_at > REPORT_SECONDS and searcher.has_a_move:
                self._write(search.report(lines))
                reported_at = time.monotonic()
        self._write(search.report(lines))
        return " ponder ".join(search.best_line()[:2])

    def _is_told_to_stop(self, limits: Limits) -> bool:
        """Takes the commands that have come. Those that need a resting engine are put off."""
        while self._requests.waiting():
            request = self._requests.next()
            match request.command if request else None:
                case "stop":
                    return True
                case "isready":
                    self._write("readyok")
                case "ponderhit":
                    limits.ponder = False
                case _:
                    self._put_off.append(request)
        # At the end of the input, a search with a limit is finished first.
        return any(each.command == "quit" if each else limits.is_endless for each in self._put_off)


def _after(position: Position, move: str, number: int) -> Position:
    """A controller may play on where a draw could have been claimed."""
    try:
        return position.after(position.game.definition.read_move(position.state, move))
    except ValueError as fault:
        raise UserError(f"Move {number}, {move:.60}, cannot be played: {fault}.") from None
