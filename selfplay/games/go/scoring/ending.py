"""Whether a game is over, and how it stands if it is."""

import numpy as np

from kosumi_support.types import Array
from selfplay.games.go import rules
from selfplay.games.go.rules import BLACK, EMPTY, WHITE, Board
from selfplay.games.go.scoring import playouts
from selfplay.games.go.scoring.area import area_score
from selfplay.games.go.tactics import is_self_atari

SURE_OWNERSHIP = 0.7
# Random moves miss a kill more often than they spoil a life, so a group that is cut off needs this
# much ownership, and not merely more than 0, to count as alive.
LIVING_OWNERSHIP = 0.3
NEARLY_OVER = 0.75  # Mean certainty of ownership, below which a count means nothing.
ROUGH_MARGIN = 0.15  # How far a few playouts may put that certainty too low.


def is_wide_open(board: Board) -> bool:
    """Whether the game is clearly far from its end. This costs a twentieth of an `Ending`."""
    return bool(np.abs(playouts.rough_ownership(board)).mean() < NEARLY_OVER - ROUGH_MARGIN)


def without_early_pass(board: Board) -> Board:
    """The board as it is searched against a person, who may pass far from the end.

    In self-play, a pass comes only near the end. So the network would answer an earlier one with a
    move of the endgame, and the search would count the open board as a finished game.
    """
    board = board.copy()
    if board.passes and is_wide_open(board):
        board.passes = 0
    return board


class Ending:
    """A position, judged by what is unconditionally alive and by playouts of the rest."""

    def __init__(self, board: Board) -> None:
        self._board = board.copy()
        self._stones = self._board.stones[: board.width**2]
        self._chains = self._board.chain[: board.width**2]
        self._owners = playouts.ownership(board)
        self._is_nearly_over = bool(np.abs(self._owners).mean() > NEARLY_OVER)
        self.dead = self._dead()  # [N*N] bool.
        self.area = self._area()  # [N*N]: +1 for Black, -1 for White, 0 for neither.
        self.lead = float(self.area.sum() - board.komi)  # Black's.

    def _dead(self) -> Array:
        """The chains whose points are more often lost than kept, or are cut off and in doubt."""
        owners = self._owners.copy()
        if self._is_nearly_over:
            for colour in (BLACK, WHITE):
                owners[self._cut_off(colour)] = -colour
        dead: Array = np.bincount(self._chains, self._stones * owners)[self._chains] < 0
        return dead

    def _cut_off(self, colour: int) -> Array:
        """[N*N] bool: where the opponent's sure points bar every way to a point that lives."""
        share = colour * self._owners
        reached = np.zeros(rules.POINTS, np.bool_)
        reached[: len(share)] = share >= LIVING_OWNERSHIP
        cut_off: Array = (share > -SURE_OWNERSHIP) & (share < LIVING_OWNERSHIP)
        adjacent = rules.ADJACENT[self._board.width, : len(share)]
        while (newly_reached := cut_off & reached[adjacent].any(axis=1)).any():
            reached[: len(share)] |= newly_reached
            cut_off &= ~newly_reached
        return cut_off

    def _area(self) -> Array:
        cleared = rules.new_board(self._board.width, self._board.komi)
        rules.set_up(cleared, np.where(self.dead, EMPTY, self._stones).astype(np.int8))
        area_score(cleared)
        enclosed = cleared.owner[: len(self._stones)]
        # A gap in a border does not cost the territory behind it, if the playouts keep that.
        is_kept = (enclosed == 0) & (np.abs(self._owners) >= SURE_OWNERSHIP)
        return np.where(is_kept, np.sign(self._owners), enclosed).astype(np.int8)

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
            for point in np.flatnonzero(self.area == 0)
            if not (self._can_take(BLACK, point) or self._can_take(WHITE, point))
        ]
        heads = [head for point in shared for head in rules.chains_around(self._board, point)]
        in_seki: Array = np.isin(self._chains, heads) & (self._stones != EMPTY) & ~self.dead
        return in_seki

    def prisoners(self) -> Array:
        """[N*N] bool: the dead stones of the mover's opponent."""
        prisoners: Array = self.dead & (self._stones == -self._board.to_play)
        return prisoners

    def capturing_moves(self) -> list[int]:
        """The liberties of the opponent's dead stones that the mover can fill safely."""
        beside = np.unique(rules.ADJACENT[self._board.width, np.flatnonzero(self.prisoners())])
        return [point for point in beside.tolist() if self._can_take(self._board.to_play, point)]

    def _leads(self) -> tuple[float, float]:
        """The mover's lead with the dead stones removed, and with all stones counted."""
        return self._board.to_play * self.lead, self._board.to_play * area_score(self._board)

    def is_ahead(self) -> bool:
        """Whether the game is nearly over, and the mover wins once dead stones are removed."""
        return bool(self._is_nearly_over and self._board.to_play * self.lead > 0)

    def is_won(self) -> bool:
        """Whether the mover wins if the game ends now, however dead stones are treated."""
        return self.is_ahead() and min(self._leads()) > 0

    def is_lost(self) -> bool:
        """Whether the mover is behind, and could only play inside an area that has its owner."""
        is_behind = self._is_nearly_over and self._board.to_play * self.lead < 0
        return bool(is_behind and self.area[self.open_moves()].all())

    def open_moves(self) -> list[int]:
        """The points whose owner is still in doubt, and that the mover can fill safely."""
        is_open = (self._stones == EMPTY) & (np.abs(self._owners) < SURE_OWNERSHIP)
        points = np.flatnonzero(is_open).tolist()
        return [point for point in points if self._can_take(self._board.to_play, point)]

    def is_settled(self) -> bool:
        """Whether the mover has no open point to take and needs no capture to prove the result."""
        fair, strict = np.sign(self._leads())
        return bool(strict >= fair and not self.open_moves())
