"""Players in a match. Each has several games under way, in numbered slots."""

import functools
import random
from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np

from dual_net.inference.evaluator import Evaluator
from dual_net.support.errors import UserError
from selfplay.game import RESIGN
from selfplay.games.go import rules
from selfplay.games.go.rules import Board
from selfplay.games.go.tactics import fills_own_eye
from selfplay.games.go.vertices import COLOUR_NAMES, from_vertex, to_vertex
from selfplay.gtp.client import OutsideEngine, Refusal
from selfplay.matches.player_spec import PlayerSpec
from selfplay.search.batch import SearchBatch


class Player(ABC):
    slots: int
    evaluations = 0

    @abstractmethod
    def start(self, slot: int, board: Board, seed: int) -> None:
        """A new game begins on `board`, which the match keeps up to date."""

    def observe(self, slot: int, move: int) -> None:
        """A move of either side, or of the opening, is about to be played."""

    @abstractmethod
    def request(self, slot: int) -> None:
        """It is this player's turn."""

    @abstractmethod
    def think(self) -> Iterator[tuple[int, int]]:
        """Works a little, and yields (slot, move) for each move that is ready."""

    def close(self) -> None:
        """The match is over."""


def player_for(spec: PlayerSpec, slots: int, gpu: int | None, move_timeout: float) -> Player:
    if spec.model:
        return NetworkPlayer(Evaluator(spec.model, gpu=gpu), spec.readouts, slots)
    if spec.command:
        return EnginePlayer(OutsideEngine(spec.command, move_timeout))
    return RandomPlayer(slots)


class NetworkPlayer(Player):
    def __init__(self, evaluator: Evaluator, readouts: int, slots: int) -> None:
        self._evaluator, self._readouts = evaluator, readouts
        self._searches = SearchBatch(evaluator.model.network, slots, readouts)
        self.slots = self._searches.slots
        self._requested = np.zeros(self.slots, np.bool_)

    def start(self, slot: int, board: Board, seed: int) -> None:
        self._searches.set_board(slot, board, seed)

    def observe(self, slot: int, move: int) -> None:
        self._searches.play(slot, move)

    def request(self, slot: int) -> None:
        self._searches.begin(slot, self._readouts)
        self._requested[slot] = True

    def think(self) -> Iterator[tuple[int, int]]:
        self._searches.step(self._evaluator)
        self.evaluations = self._searches.evaluations
        for slot in np.flatnonzero(self._requested & self._searches.finished()).tolist():
            self._requested[slot] = False
            yield slot, self._searches.chosen_move(slot)


class RandomPlayer(Player):
    """Plays any legal move that fills no eye of its own, and passes when there is none."""

    def __init__(self, slots: int) -> None:
        self.slots = slots
        self._games: dict[int, tuple[Board, random.Random]] = {}
        self._requested: list[int] = []

    def start(self, slot: int, board: Board, seed: int) -> None:
        self._games[slot] = board, random.Random(seed)

    def request(self, slot: int) -> None:
        self._requested.append(slot)

    def think(self) -> Iterator[tuple[int, int]]:
        while self._requested:
            board, draw = self._games[slot := self._requested.pop()]
            points = np.flatnonzero(board.stones[: board.width**2] == rules.EMPTY).tolist()
            draw.shuffle(points)
            sensible = (
                p for p in points if rules.is_legal(board, p) and not fills_own_eye(board, p)
            )
            yield slot, next(sensible, int(board.width**2))


class EnginePlayer(Player):
    def __init__(self, engine: OutsideEngine) -> None:
        self.slots = 1
        self._engine = engine
        self._requested = self._has_played = self._has_loaded = False

    def start(self, slot: int, board: Board, seed: int) -> None:
        self._board = board
        # Some engines load before their first answer, and others once they know the board.
        ask = functools.partial(self._engine.ask, may_be_loading=not self._has_loaded)
        try:
            ask(f"boardsize {board.width}")
        except Refusal as refusal:
            raise UserError(f"{refusal}\nChoose a board size that both players have.") from None
        ask("clear_board")
        ask(f"komi {board.komi:g}")
        self._has_loaded = True

    def observe(self, slot: int, move: int) -> None:
        if not self._has_played:
            colour, vertex = COLOUR_NAMES[self._board.to_play], to_vertex(move, self._board.width)
            self._engine.ask(f"play {colour} {vertex}")
        self._has_played = False

    def request(self, slot: int) -> None:
        self._requested = True

    def think(self) -> Iterator[tuple[int, int]]:
        if self._requested:
            self._requested = False
            move = self._move(self._engine.ask(f"genmove {COLOUR_NAMES[self._board.to_play]}"))
            self._has_played = move != RESIGN
            yield 0, move

    def _move(self, reply: str) -> int:
        if reply.lower() == "resign":
            return RESIGN
        try:
            move = from_vertex(reply, int(self._board.width))
        except ValueError:
            raise self._engine.failure(
                f"played {reply!r}, which is no point of the board"
            ) from None
        if not rules.is_legal(self._board, move):
            raise self._engine.failure(
                f"played the illegal move {reply} at move {self._board.moves + 1}"
            )
        return move

    def close(self) -> None:
        self._engine.close()
