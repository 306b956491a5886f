"""Players in a match. Each has several games under way, in numbered slots."""

import random
from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np

from dual_net.inference.evaluator import Evaluator
from selfplay.game.interface import Game, State
from selfplay.game.position import Position
from selfplay.matches.bots import Bot
from selfplay.search.batch import SearchBatch
from selfplay.search.tree import ROOT
from selfplay.search.variations import variations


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
            yield slot, self._choice(slot)

    def _choice(self, slot: int) -> int:
        """A side that expects to win does not pass while that would lose the game as it stands.

        A network learns little of such games, whose dead stones a good opponent would not leave,
        and a short search does not see the danger.
        """
        chosen = self._searches.chosen_move(slot)
        if not self._is_losing_pass(slot, chosen):
            return chosen
        tree, (moves, priors) = self._searches.tree(slot), self._searches.options_at(slot, ROOT)
        if tree.nodes[ROOT].value <= 0:
            return chosen
        searched = [line.moves[0] for line in variations(tree) if line.moves[0] != chosen]
        likeliest = int(moves[priors.argmax()]) if priors.any() else chosen
        return searched[0] if searched else likeliest

    def _is_losing_pass(self, slot: int, move: int) -> bool:
        """Whether the move is a pass, and loses at once or if the opponent passes too."""
        game = self._searches.game
        if not game.ends_by_agreement or move < game.spec.moves - game.spec.extra_moves:
            return False
        state = game.copy(self._searches.states[slot])
        mover = int(state.to_play)
        game.play(state, move)
        if not game.is_over(state) and move in game.legal_moves(state):
            game.play(state, move)
        return game.is_over(state) and mover * game.result(state) < 0


class PromptPlayer(Player):
    """One that chooses each move in a single call."""

    def __init__(self, slots: int) -> None:
        self.slots, self._requested = slots, list[int]()

    @abstractmethod
    def choose(self, slot: int) -> int:
        """A legal move, or RESIGN."""

    def request(self, slot: int) -> None:
        self._requested.append(slot)

    def think(self) -> Iterator[tuple[int, int]]:
        for _ in range(len(self._requested)):
            slot = self._requested.pop(0)
            yield slot, self.choose(slot)


class RandomPlayer(PromptPlayer):
    """Plays any move that is not pointless, such as filling its own eye. It passes if it must."""

    def __init__(self, game: Game, slots: int) -> None:
        super().__init__(slots)
        self._game, self._games = game, dict[int, tuple[State, random.Random]]()

    def start(self, slot: int, state: State, seed: int) -> None:
        self._games[slot] = state, random.Random(seed)

    def choose(self, slot: int) -> int:
        return self._game.random_move(*self._games[slot])


class BotPlayer(PromptPlayer):
    def __init__(self, game: Game, bot: Bot, slots: int) -> None:
        super().__init__(slots)
        self._game, self._bot, self._positions = game, bot, dict[int, Position]()

    def start(self, slot: int, state: State, seed: int) -> None:
        self._positions[slot] = Position.first(self._game)

    def observe(self, slot: int, move: int) -> None:
        self._positions[slot] = self._positions[slot].after(move)

    def choose(self, slot: int) -> int:
        return self._bot.choose(self._positions[slot])
