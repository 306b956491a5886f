"""Whether a game is over, and how it stands if it is."""

import numpy as np

from dual_net.features import Array
from selfplay.go import board as rules
from selfplay.go import playouts
from selfplay.go.board import BLACK, EMPTY, WHITE, Board
from selfplay.go.scoring import area_score
from selfplay.go.tactics import is_self_atari

SURE_OWNERSHIP = 0.7
NEARLY_OVER = 0.75  # Mean certainty of ownership, below which a count means nothing.


class Ending:
    """A position, judged by its playouts."""

    def __init__(self, board: Board) -> None:
        self._board = board.copy()
        self._owners = playouts.ownership(board)
        self.dead: Array = playouts.dead_stones(board, self._owners)
        cleared = playouts.without(board, self.dead)
        self.lead = area_score(cleared)  # Black's, once the dead stones are off the board.
        self.area: Array = cleared.owner[: len(self._owners)]

    def _open_points(self) -> list[int]:
        stones = self._board.stones[: len(self._owners)]
        return list(np.flatnonzero((stones == EMPTY) & (np.abs(self._owners) < SURE_OWNERSHIP)))

    def _can_take(self, colour: int, point: int) -> bool:
        board = self._board.copy()
        board.to_play = colour
        verdict = rules.judge(board, point)
        return verdict == rules.CAPTURE or (
            verdict == rules.QUIET and not is_self_atari(board, point)
        )

    def seki(self) -> Array:
        """[N*N] bool: the living stones beside a point that neither side dares to fill."""
        shared = [
            point
            for point in self._open_points()
            if not (self._can_take(BLACK, point) or self._can_take(WHITE, point))
        ]
        heads = [head for point in shared for head in rules.chains_around(self._board, point)]
        chains = self._board.chain[: len(self._owners)]
        in_seki: Array = np.isin(chains, heads) & (chains != rules.NOWHERE) & ~self.dead
        return in_seki

    def _leads(self) -> tuple[float, float]:
        """The mover's lead with the dead stones removed, and with all stones counted."""
        return self._board.to_play * self.lead, self._board.to_play * area_score(self._board)

    def is_won(self) -> bool:
        """Whether the mover wins if the game ends now, however dead stones are treated."""
        return min(self._leads()) > 0 and bool(np.abs(self._owners).mean() > NEARLY_OVER)

    def is_settled(self) -> bool:
        """Whether the mover has no open point to take and needs no capture to prove the result."""
        fair, strict = np.sign(self._leads())
        colour = self._board.to_play
        return strict >= fair and not any(self._can_take(colour, p) for p in self._open_points())
