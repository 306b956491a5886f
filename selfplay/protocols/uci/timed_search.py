"""One search that `go` has asked for: when it has done enough, and what it has found."""

import time

from selfplay.game.position import Position
from selfplay.protocols.uci import messages
from selfplay.protocols.uci.messages import Limits
from selfplay.search.searcher import Searcher

IDLE_SECONDS = 0.002


class TimedSearch:
    def __init__(
        self,
        searcher: Searcher,
        position: Position,
        limits: Limits,
        most_readouts: int,
        started: float,
    ) -> None:
        self._searcher, self._position, self._limits = searcher, position, limits
        self._started = self._timed_from = started
        game, state = position.game, position.state
        legal = game.legal_moves(state)
        self._allowed = [m for m in legal if game.write_move(state, m) in limits.searchmoves]
        self._seconds = limits.seconds(position.to_play)
        readouts = max(1, min(limits.numbers.get("nodes", most_readouts), most_readouts))
        if self._allowed:
            searcher.start(state)
        else:
            searcher.go_to(position)
        restrict = searcher.keeping_to(self._allowed) if self._allowed else None
        self._steps = searcher.steps(readouts, restrict)

    def step(self) -> bool:
        """Evaluates one batch, and returns whether it is time to answer."""
        searcher, limits, is_finished = self._searcher, self._limits, bool(next(self._steps, True))
        if limits.is_endless:
            self._timed_from = time.monotonic()  # The clock runs only after a `ponderhit`.
            time.sleep(IDLE_SECONDS * is_finished)
            return False
        if not searcher.has_a_move:
            return False
        if is_finished or time.monotonic() - self._timed_from >= self._seconds:
            return True
        asks_of_the_line = not limits.numbers.keys().isdisjoint(("depth", "mate"))
        return asks_of_the_line and limits.are_met_by(searcher.variations()[0])

    def report(self, lines: int) -> str:
        nodes, seconds = self._searcher.readouts, time.monotonic() - self._started
        return "\n".join(
            messages.info(line, self._position.write_line(line.moves), rank, nodes, seconds)
            for rank, line in enumerate(self._searcher.variations()[:lines], 1)
        )

    def best_line(self) -> list[str]:
        moves = self._searcher.variations()[0].moves
        # Where there is a mate in one, the search has dropped all other moves.
        is_left_out = bool(self._allowed) and moves[0] not in self._allowed
        return self._position.write_line(self._allowed[:1] if is_left_out else moves)
