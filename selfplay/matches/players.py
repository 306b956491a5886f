"""Players in a match. Each has several games under way, in numbered slots."""

import functools
import random
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from dual_net.inference.evaluator import Evaluator
from kosumi_support.errors import UserError
from selfplay.game.interface import FIRST, RESIGN, SECOND, Game, State
from selfplay.matches.match import Match
from selfplay.matches.player_spec import PlayerSpec
from selfplay.protocols.gtp.client import OutsideEngine, Refusal
from selfplay.search.batch import SearchBatch

GTP_COLOURS = {FIRST: "black", SECOND: "white"}


class Player(ABC):
    slots: int
    evaluations = 0

    @abstractmethod
    def start(self, slot: int, state: State, seed: int) -> None:
        """A new game begins on `state`, which the match keeps up to date."""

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


def player_for(spec: PlayerSpec, match: Match, slots: int, gpu: int | None) -> Player:
    game = match.game
    if spec.model:
        as_it_sees_it = replace(game, spec=spec.model.network.spec)  # Its planes may be its own.
        settings = spec.search.suited_to(spec.model.network)
        searches = SearchBatch(as_it_sees_it, slots, spec.readouts, settings)
        return NetworkPlayer(searches, game.evaluator(spec.model, gpu=gpu), spec.readouts)
    if spec.command:
        engine = OutsideEngine(spec.command, match.settings.move_timeout)
        return EnginePlayer(game, engine)
    return RandomPlayer(game, slots)


class NetworkPlayer(Player):
    def __init__(self, searches: SearchBatch, evaluator: Evaluator, readouts: int) -> None:
        self._searches, self._evaluator, self._readouts = searches, evaluator, readouts
        self.slots = self._searches.slots
        self._requested = np.zeros(self.slots, np.bool_)

    def start(self, slot: int, state: State, seed: int) -> None:
        self._searches.set_state(slot, state, seed)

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
    """Plays any move that is not pointless, such as filling its own eye. It passes if it must."""

    def __init__(self, game: Game, slots: int) -> None:
        self._game, self.slots = game, slots
        self._games: dict[int, tuple[State, random.Random]] = {}
        self._requested: list[int] = []

    def start(self, slot: int, state: State, seed: int) -> None:
        self._games[slot] = state, random.Random(seed)

    def request(self, slot: int) -> None:
        self._requested.append(slot)

    def think(self) -> Iterator[tuple[int, int]]:
        while self._requested:
            state, draw = self._games[slot := self._requested.pop()]
            yield slot, self._game.random_move(state, draw)


class EnginePlayer(Player):
    def __init__(self, game: Game, engine: OutsideEngine) -> None:
        self.slots = 1
        self._game, self._engine = game, engine
        self._requested = self._has_played = self._has_loaded = False

    def start(self, slot: int, state: State, seed: int) -> None:
        self._state = state
        # Some engines load before their first answer, and others once they know the board.
        ask = functools.partial(self._engine.ask, may_be_loading=not self._has_loaded)
        try:
            ask(f"boardsize {self._game.spec.width}")
        except Refusal as refusal:
            raise UserError(f"{refusal}\nChoose a board size that both players have.") from None
        ask("clear_board")
        for rule, value in self._game.rules.items():
            ask(f"{rule} {value:g}")
        self._has_loaded = True

    def observe(self, slot: int, move: int) -> None:
        if not self._has_played:
            self._tell(move)
        self._has_played = False

    def _tell(self, move: int) -> None:
        text = self._game.write_move(self._state, move)
        try:
            self._engine.ask(f"play {self._colour} {text}")
        except Refusal:
            # Some engines, such as GRhino, make a forced pass by themselves and refuse to be told.
            is_forced_pass = text == "pass" and self._game.legal_moves(self._state) == [move]
            if not is_forced_pass:
                raise

    def request(self, slot: int) -> None:
        self._requested = True

    def think(self) -> Iterator[tuple[int, int]]:
        if self._requested:
            self._requested = False
            move = self._move(self._engine.ask(f"genmove {self._colour}"))
            self._has_played = move != RESIGN
            yield 0, move

    def _move(self, reply: str) -> int:
        if reply.lower() == "resign":
            return RESIGN
        try:
            return self._game.read_move(self._state, reply)
        except ValueError as reason:
            raise self._engine.failure(f"played the illegal move {reply[:50]}: {reason}") from None

    @property
    def _colour(self) -> str:
        return GTP_COLOURS[self._state.to_play]

    def close(self) -> None:
        self._engine.close()
