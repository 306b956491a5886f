"""Talks to another chess engine over UCI."""

import re
from collections.abc import Sequence

from kosumi_support.errors import UserError
from selfplay.protocols.engine_process import EngineProcess

UCI_OK, READY, BEST_MOVE = (
    re.compile(rb"^[ \t]*%b\b.*\n" % word, re.MULTILINE)
    for word in (b"uciok", b"readyok", b"bestmove")
)
ELO_RANGE = re.compile(r"option name UCI_Elo .*\bmin (\d+) max (\d+)")


class UciEngine(EngineProcess):
    def greet(self, elo: int | None) -> None:
        """With an `elo`, the engine is told to play that weakly."""
        options = self.exchange("uci", UCI_OK, may_be_loading=True)
        if elo is not None:
            low, high = map(int, found.groups()) if (found := ELO_RANGE.search(options)) else (0, 0)
            if not low <= elo <= high:
                raise UserError(f"{self.name} has a UCI_Elo from {low} to {high}, and not {elo}.")
            self.send("setoption name UCI_LimitStrength value true")
            self.send(f"setoption name UCI_Elo value {elo}")
        self.exchange("isready", READY, may_be_loading=True)

    def new_game(self) -> None:
        self.send("ucinewgame")
        self.exchange("isready", READY)

    def best_move(self, moves: Sequence[str], seconds: float) -> str:
        self.send(" ".join(["position startpos", *["moves"] * bool(moves), *moves]))
        reply = self.exchange(f"go movetime {max(1, round(1000 * seconds))}", BEST_MOVE)
        return "".join(reply.splitlines()[-1].split()[1:2])
