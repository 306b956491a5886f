"""A person's game against the engine, and what the page shows of it."""

from typing import Any

import numpy as np

from dual_net.inference.model import Model
from dual_net.support import checks
from dual_net.support.errors import UserError
from selfplay.game import RESIGN
from selfplay.games.go import handicap as handicaps
from selfplay.games.go.history import IllegalMove
from selfplay.games.go.rules import BLACK, WHITE
from selfplay.games.go.scoring.area import result_text
from selfplay.games.go.scoring.ending import Ending
from selfplay.games.go.sgf import writer
from selfplay.gtp.engine import Engine
from selfplay.settings import MATCH_READOUTS, EngineSettings, RuleSettings

HANDICAP_KOMI = 0.5
HINT_READOUTS = 256
MOST_READOUTS = 20_000
CANDIDATES = 5


class BrowserGame:
    def __init__(self, model: Model, seed: int, komi: float | None = None) -> None:
        """Without a `komi`, an even game has the model's, and a handicap game half a point."""
        self._komi = komi if komi is None else RuleSettings(komi).komi
        self._model, self._engine = model, Engine(model, EngineSettings(), seed)
        self._handicaps = [0, *range(2, max(3, handicaps.most_stones(self._engine.size) + 1))]
        self.new()

    def new(self, colour: int = BLACK, readouts: int = MATCH_READOUTS, handicap: int = 0) -> None:
        readouts = checks.checked("readouts", readouts, int, (1, MOST_READOUTS))
        if colour not in (BLACK, WHITE) or handicap not in self._handicaps:
            raise UserError(f"The colour is 1 or -1, and the handicap one of {self._handicaps}.")
        self._human, self._readouts = int(colour), readouts
        usual_komi = HANDICAP_KOMI if handicap else RuleSettings.pick(self._model.rules).komi
        self._engine.set_komi(usual_komi if self._komi is None else self._komi)
        self._engine.clear()
        self._handicap = self._engine.place_handicap(int(handicap)) if handicap else []
        self._moves: list[tuple[int, int]] = []
        self._resigned: int | None = None

    def play(self, point: int) -> None:
        point = checks.checked("point", point, int, (0, self._engine.size**2))
        if self._is_over() or self._engine.board.to_play != self._human:
            raise UserError("It is not your turn.")
        try:
            self._move(self._human, point)
        except IllegalMove as error:
            raise UserError(f"Not allowed: {error}.") from None

    def reply(self) -> None:
        if not self._is_over() and self._engine.board.to_play != self._human:
            move = self._engine.choose(-self._human, readouts=self._readouts)
            if move == RESIGN:
                self._resigned = -self._human
            else:
                self._move(-self._human, move)

    def undo(self) -> None:
        """Takes back the person's resignation, or else their last move and what followed."""
        if self._can_undo() and self._resigned != self._human:
            while self._engine.undo() and self._moves.pop()[0] != self._human:
                pass
        self._resigned = None

    def resign(self) -> None:
        if not self._is_over():
            self._resigned = self._human

    def _move(self, colour: int, move: int) -> None:
        self._engine.play(colour, move)
        self._moves.append((colour, move))

    def _can_undo(self) -> bool:
        return self._resigned == self._human or any(c == self._human for c, _ in self._moves)

    def _is_over(self) -> bool:
        return self._resigned is not None or bool(self._engine.board.passes >= 2)

    def _result(self) -> str | None:
        if self._resigned:
            return f"{writer.COLOUR_LETTERS[-self._resigned]}+R"
        return result_text(Ending(self._engine.board).lead) if self._is_over() else None

    def state(self) -> dict[str, Any]:
        board, size = self._engine.board, self._engine.size
        state = {
            "model": str(self._model.path),
            "size": size,
            "komi": self._engine.komi,
            "handicaps": self._handicaps,
            "stones": board.stones[: size**2].tolist(),
            "last": int(board.last_move),
            "to_play": int(board.to_play),
            "human": self._human,
            "can_undo": self._can_undo(),
            "result": self._result(),
            "dead": [],
            "candidates": [],
            "black_wins": None,
            "ownership": self._engine.ownership().round(2).tolist(),
        }
        if board.passes >= 2:
            ending = Ending(board)
            state["dead"] = np.flatnonzero(ending.dead).tolist()
            state["ownership"] = ending.area.tolist()
            state["black_wins"] = float(1 + np.sign(ending.lead)) / 2
        elif not self._is_over() and board.to_play == self._human:
            self._engine.search(self._human, HINT_READOUTS)
            lines = self._engine.variations()[:CANDIDATES]
            state["candidates"] = [{"point": v.moves[0], "wins": (1 + v.value) / 2} for v in lines]
            state["black_wins"] = (1 + self._human * lines[0].value) / 2
        return state

    def sgf(self) -> str:
        black, white = ("You", f"Kosumi {self._model.name}")[:: self._human]
        about = {"PB": black, "PW": white} | ({"RE": result} if (result := self._result()) else {})
        return writer.write(
            self._engine.size, self._engine.komi, self._moves, about, self._handicap
        )
