"""A game that can be taken back: every board since the start, with the moves between."""

import math

import numpy as np

from kosumi_support.types import Array
from selfplay.games.go import rules
from selfplay.games.go.handicap import CHINESE, compensation
from selfplay.games.go.rules import Board
from selfplay.games.go.sgf.reader import Move, SgfGame

REASONS = {
    rules.OCCUPIED: "a stone is played on another",
    rules.SUICIDE: "a move is suicide",
    rules.REPETITION: "a move repeats a position",
}


class IllegalMove(ValueError):
    pass


def check_move(board: Board, move: int, superko: bool = True) -> None:
    """Without `superko`, as in many recorded games, only retaking a ko at once is a repetition."""
    if not 0 <= move <= board.width**2:
        raise IllegalMove("a move is off the board")
    if rules.is_legal(board, move):
        return
    verdict = rules.judge(board, move)
    if verdict == rules.REPETITION and not superko:
        before = board.seen[(board.positions - 2) % rules.REMEMBERED]
        if board.passes or rules.hash_after(board, move) != int(before):
            return
    raise IllegalMove(REASONS[verdict])


def set_up(board: Board, stones: Array) -> None:
    if stones.shape != (board.width**2,):
        raise ValueError(f"{stones.shape} stones met a {board.width}x{board.width} board.")
    if not rules.set_up(board, stones.astype(np.int8)):
        raise IllegalMove("setup stones leave a chain without liberties")


class History:
    """The komi on its board is all that White is given: the compensation for a handicap too.

    So the network, the search and the final count all aim at the same result.
    """

    def __init__(self, size: int, komi: float, handicap: int = 0, rule_set: str = CHINESE) -> None:
        self.board = rules.new_board(size, komi)
        self._earlier: list[Board] = []
        self._handicap = handicap
        self.set_terms(komi, rule_set)

    @classmethod
    def of_game(
        cls, game: SgfGame, size: int, default_komi: float, moves: float = math.inf
    ) -> "History":
        """The game up to so many of its moves. Raises IllegalMove like `play`."""
        history = cls(size, default_komi if game.komi is None else game.komi, game.handicap)
        for step in game.steps:
            if not isinstance(step, Move):
                history.set_up(step.applied_to(history.board), history.board.to_play)
            elif history.board.moves < moves:
                history.play(*step, superko=False)
            else:
                history.board.to_play = step.colour
                return history
        if game.to_play is not None:
            history.board.to_play = game.to_play
        elif game.handicap and not history.board.moves:
            history.board.to_play = rules.WHITE
        return history

    def set_terms(self, komi: float, rule_set: str) -> None:
        self.komi, self.rule_set = komi, rule_set
        self.board.komi = komi + compensation(self._handicap, rule_set)

    def play(self, colour: int, move: int, superko: bool = True) -> None:
        """Either colour may move. An illegal move changes nothing."""
        board = self.board.copy()
        board.to_play = colour
        check_move(board, move, superko)
        rules.play(board, move)
        self._earlier.append(self.board)
        self.board = board

    def set_up(self, stones: Array, to_play: int) -> None:
        """Replaces the position. Like a handicap in GTP, it is no move and cannot be taken back."""
        board = self.board.copy()
        set_up(board, stones)
        board.to_play = to_play
        self.board = board

    def undo(self) -> bool:
        if not self._earlier:
            return False
        komi, self.board = self.board.komi, self._earlier.pop()
        self.board.komi = komi
        return True
