"""The GTP commands for Go."""

import functools
import logging
import math
import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NewType

import numpy as np

from kosumi_support.errors import UserError
from selfplay.game.interface import RESIGN
from selfplay.games.go import handicap
from selfplay.games.go.history import IllegalMove
from selfplay.games.go.scoring.area import result_text
from selfplay.games.go.scoring.ending import Ending
from selfplay.games.go.sgf import reader
from selfplay.games.go.sgf.parser import BadGame
from selfplay.games.go.vertices import VERTEX, draw, from_vertex, to_vertex
from selfplay.protocols.clock import Clock, JapaneseClock
from selfplay.protocols.gtp import analysis
from selfplay.protocols.gtp.commands import Colour, Commands
from selfplay.protocols.gtp.engine import Engine
from selfplay.protocols.gtp.framing import Failure

log = logging.getLogger("kosumi")

Vertex = NewType("Vertex", int)

IDLE_SECONDS = 0.01


class GoCommands(Commands):
    def __init__(self, engine: Engine, command_waits: Callable[[], bool]) -> None:
        super().__init__()
        self._engine, self._command_waits = engine, command_waits

    def _read(self, kind: Any, word: str) -> Any:
        if kind is Vertex and VERTEX.fullmatch(word):
            try:
                return from_vertex(word, self._engine.size)
            except ValueError:
                return None  # Well formed, but off this board.
        return super()._read(kind, word)

    def _vertices(self, moves: Any) -> str:
        return " ".join(to_vertex(int(move), self._engine.size) for move in moves)

    def boardsize(self, size: int) -> None:
        try:
            self._engine.set_size(size)
        except UserError as reason:
            log.warning("boardsize: %s", reason)
            raise Failure("unacceptable size") from None
        self.clear_board()

    def clear_board(self) -> None:
        self._engine.clear()
        self._reset_clocks()

    def komi(self, komi: float) -> None:
        self._engine.set_komi(komi)

    def play(self, colour: Colour, move: Vertex) -> None:
        try:
            if move is None:
                raise IllegalMove
            self._engine.play(colour, move)
        except IllegalMove:
            raise Failure("illegal move") from None

    def genmove(self, colour: Colour) -> str:
        return self._play_on_the_clock(colour, self._engine.choose)

    def _play_on_the_clock(self, colour: int, choose: Callable[[int, float], int]) -> str:
        """`choose` takes the colour and the seconds that the move may take."""
        engine = self._engine
        with self._on_the_clock(colour, (engine.size**2 - engine.stones) // 2) as seconds:
            move = choose(colour, seconds)
        if move == RESIGN:
            return "resign"
        engine.play(colour, move)
        return self._vertices([move])

    def undo(self) -> None:
        if not self._engine.undo():
            raise Failure("cannot undo")

    def loadsgf(self, *words: str) -> None:
        moves = math.inf
        if len(words) > 1 and words[-1].isdecimal() and not os.path.exists(" ".join(words)):
            words, moves = words[:-1], float(words[-1]) - 1
        if not words:
            raise Failure("syntax error")
        try:
            path, size = Path(" ".join(words)), self._engine.size
            game = next(reader.read(path, size))
            if isinstance(game, reader.OtherBoard):
                game = next(reader.read(path, size := game.size))
            if isinstance(game, BadGame):
                raise game
            self._engine.load(game, size, moves)
        except (BadGame, IllegalMove, UserError) as fault:
            log.warning("loadsgf: %s", fault)
            raise Failure("cannot load file") from None

    def fixed_handicap(self, stones: int) -> str:
        self._check_handicap(
            stones, handicap.most_stones(self._engine.size), "invalid number of stones"
        )
        return self._vertices(self._engine.place_handicap(stones))

    def place_free_handicap(self, stones: int) -> str:
        self._check_handicap(stones, self._engine.size**2 - 1, "invalid number of stones")
        return self._vertices(self._engine.place_handicap(stones))

    def set_free_handicap(self, *points: Vertex) -> None:
        self._check_handicap(len(points), self._engine.size**2 - 1, "bad vertex list")
        if len(set(points) - {None, self._engine.size**2}) < len(points):
            raise Failure("bad vertex list")
        self._engine.set_handicap(list(points))

    def _check_handicap(self, stones: int, most: int, complaint: str) -> None:
        if self._engine.stones:
            raise Failure("board not empty")
        if not 2 <= stones <= most:
            raise Failure(complaint)

    def showboard(self) -> str:
        return "\n" + draw(self._engine.board.stones, self._engine.size)

    def final_score(self) -> str:
        return result_text(Ending(self._engine.board).lead)

    def final_status_list(self, status: str) -> str:
        board, ending = self._engine.board, Ending(self._engine.board)
        stones, chains = board.stones[: board.width**2] != 0, board.chain[: board.width**2]
        seki = ending.seki()
        chosen = {"dead": ending.dead, "seki": seki, "alive": stones & ~ending.dead & ~seki}
        if status.lower() not in chosen:
            raise Failure("syntax error")
        heads = np.unique(chains[chosen[status.lower()]])
        return "\n".join(self._vertices(np.flatnonzero(chains == head)) for head in heads)

    def kgs_time_settings(self, system: str, *numbers: float) -> None:
        match system.lower(), numbers:
            case "none", ():
                self._clocks = {colour: Clock() for colour in self._clocks}
            case "absolute", (main_time,):
                self.time_settings(main_time, 0, 0)
            case "canadian", (main_time, period, stones):
                self.time_settings(main_time, period, int(stones))
            case "byoyomi", (main_time, period, periods) if min(numbers) >= 0:
                self._clocks = {
                    colour: JapaneseClock(main_time, period if periods else 0, 1)
                    for colour in self._clocks
                }
            case _:
                raise Failure("syntax error")

    def kgs_rules(self, rule_set: str) -> None:
        if (rule_set := rule_set.lower()) not in handicap.RULE_SETS:
            raise Failure("unknown rules")
        if rule_set == handicap.JAPANESE:
            log.warning("Kosumi counts by area, so a close game under Japanese rules may be lost.")
        self._engine.set_rules(rule_set)

    def kgs_genmove_cleanup(self, colour: Colour) -> str:
        return self._play_on_the_clock(colour, self._engine.choose_cleanup)

    def kgs_game_over(self) -> None:
        """The position stays until `clear_board`, and nothing else is kept of a game."""

    def lz_analyze(self, *words: str) -> Iterator[str]:
        return self._stream_analysis(self._analysis_request(words))

    def lz_genmove_analyze(self, *words: str) -> Iterator[str]:
        request = self._analysis_request(words)
        choose = functools.partial(self._engine.choose, restrictions=request.restrictions)
        return iter([f"play {self._play_on_the_clock(request.colour, choose)}"])

    def _analysis_request(self, words: tuple[str, ...]) -> analysis.AnalysisRequest:
        try:
            return analysis.read_request(words, int(self._engine.board.to_play), self._engine.size)
        except ValueError:
            raise Failure("syntax error") from None

    def _stream_analysis(self, request: analysis.AnalysisRequest) -> Iterator[str]:
        search = self._engine.analyze(request.colour, request.restrictions)
        due = time.monotonic() + request.interval
        while not self._command_waits():
            if next(search, True):  # The search has reached its limit.
                time.sleep(IDLE_SECONDS)
            if time.monotonic() >= due and (lines := self._engine.variations(request.min_moves)):
                yield analysis.report(lines, self._engine.size)
                due = time.monotonic() + request.interval
