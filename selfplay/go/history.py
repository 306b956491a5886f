"""A game that can be taken back: every board since the start, with the moves between."""

import numpy as np

from dual_net.features import Array
from selfplay.go import board as rules
from selfplay.go.board import Board

REASONS = {
    rules.OCCUPIED: "a stone is played on another",
    rules.SUICIDE: "a move is suicide",
    rules.REPETITION: "a move repeats a position",
}


class IllegalMove(ValueError):
    pass


def check_move(board: Board, move: int, superko: bool = True) -> None:
    """Without `superko`, as in many recorded games, only retaking a ko at once is a repetition."""
    if rules.is_legal(board, move):
        return
    verdict = rules.judge(board, move)
    if verdict == rules.REPETITION and not superko:
        before = board.seen[(board.positions - 2) % rules.REMEMBERED]
        if board.passes or rules.hash_after(board, move) != int(before):
            return
    raise IllegalMove(REASONS[verdict])


def set_up(board: Board, stones: Array) -> None:
    if not rules.set_up(board, stones.astype(np.int8)):
        raise IllegalMove("setup stones leave a chain without liberties")


class History:
    def __init__(self, size: int, komi: float) -> None:
        self.board = rules.new_board(size, komi)
        self._earlier: list[Board] = []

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
