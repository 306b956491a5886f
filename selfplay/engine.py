"""One game against a person or a program: the position, the search, and when to stop playing."""

import math
import time
from collections.abc import Iterator

import numpy as np

from dual_net.features import Array
from dual_net.inference import Evaluator
from dual_net.model import Model
from selfplay.go import handicap
from selfplay.go.board import BLACK, EMPTY, WHITE, Board
from selfplay.go.ending import Ending
from selfplay.go.features import planes_of
from selfplay.go.history import History
from selfplay.go.sgf_games import Move, SgfGame
from selfplay.players import RESIGN
from selfplay.search.run import Searches
from selfplay.search.tree import ROOT
from selfplay.search.variations import Variation, variations
from selfplay.settings import EngineSettings, RuleSettings

ANALYSIS_READOUTS = 32_768
EARLIEST_RESIGNATION = 0.25  # In stones for each point of the board.
PASS_READOUTS = 128
PASS_MARGIN = 0.3  # A move is played if its value is this much above that of a pass.


class Engine:
    def __init__(
        self, model: Model, settings: EngineSettings, seed: int, gpu: int | None = None
    ) -> None:
        self.size, self._settings, self._seed = model.network.board_size, settings, seed
        self._evaluator = Evaluator(model, gpu=gpu)
        self._most_readouts = max(settings.readouts, ANALYSIS_READOUTS)
        self.searches = Searches(model.network, 1, self._most_readouts)
        self._history = History(self.size, RuleSettings().komi)
        self._searched: Board = None  # The board that the tree belongs to.

    @property
    def board(self) -> Board:
        return self._history.board

    @property
    def stones(self) -> int:
        return int(np.count_nonzero(self.board.stones[: self.size**2]))

    def clear(self) -> None:
        self._history = History(self.size, float(self.board.komi))

    def set_komi(self, komi: float) -> None:
        self.board.komi, self._searched = komi, None

    def play(self, colour: int, move: int) -> None:
        """Raises IllegalMove, and then changes nothing."""
        before = self.board
        self._history.play(colour, move)
        if self._searched is before and self.searches.table.boards[0].to_play == colour:
            self.searches.play(0, move)
            self._searched = self.board

    def undo(self) -> bool:
        return self._history.undo()

    def load(self, game: SgfGame, moves: float = math.inf) -> None:
        """The position after so many of the game's moves. Raises IllegalMove like `play`."""
        history = History(self.size, float(self.board.komi) if game.komi is None else game.komi)
        for step in game.steps:
            if not isinstance(step, Move):
                history.set_up(step.applied_to(history.board), history.board.to_play)
            elif history.board.moves < moves:
                history.play(*step, superko=False)
            else:
                history.board.to_play = step.colour
                break
        self._history = history

    def set_handicap(self, points: list[int]) -> None:
        stones = np.full(self.size**2, EMPTY)
        stones[points] = BLACK
        history = History(self.size, float(self.board.komi))
        history.set_up(stones, WHITE)
        self._history = history

    def place_handicap(self, stones: int) -> list[int]:
        """The fixed points as far as they go, and then the network's own choice."""
        points = handicap.fixed_points(self.size, min(stones, handicap.most_stones(self.size)))
        self.set_handicap(points)
        while len(points) < stones:
            self.search(BLACK, min(self._settings.readouts, 32))
            if (point := self._best_point()) == self.size**2:
                break
            points.append(point)
            self.set_handicap(points)
        return points

    def choose(self, colour: int, seconds: float = math.inf, readouts: int | None = None) -> int:
        """A move or RESIGN. It is not played yet."""
        move = self.search(colour, readouts or self._settings.readouts, time.monotonic() + seconds)
        value = self.variations()[0].value
        board, passing = self.searches.table.boards[0], self.size**2
        ending = Ending(board)
        is_won, is_settled = ending.is_won(), ending.is_settled()
        is_early = self.stones < EARLIEST_RESIGNATION * self.size**2
        if max(value, -1.0) < self._settings.resign_threshold and not (is_won or is_early):
            return RESIGN
        # Playouts can miss a kill and the search counts dead stones, so both must agree to a pass.
        wants_to_pass = is_settled or (is_won and (board.passes or move == passing))
        playing_on = next((v.value for v in self.variations() if v.moves[0] != passing), -1.0)
        if wants_to_pass and self._value_of_passing(board, ending) > playing_on - PASS_MARGIN:
            return passing
        return self._best_point() if move == passing else move

    def _value_of_passing(self, board: Board, ending: Ending) -> float:
        if board.passes:
            return float(np.sign(board.to_play * ending.lead))
        reply = Searches(self._evaluator.model.network, 1, PASS_READOUTS)
        reply.set_board(0, board, self._seed)
        reply.play(0, self.size**2)
        reply.begin(0, PASS_READOUTS)
        while not reply.finished()[0]:
            reply.step(self._evaluator)
        return -variations(reply.tree(0))[0].value

    def analyze(self, colour: int) -> Iterator[None]:
        """Searches ever deeper, and yields after each evaluation."""
        return self._steps(colour, self._most_readouts)

    def ownership(self) -> Array:
        """[N*N]: the network's guess at who will own each point, +1 for Black."""
        planes = planes_of(self.board, self._evaluator.model.network)
        return np.asarray(self.board.to_play * self._evaluator.ownership(planes[None])[0], float)

    def variations(self) -> list[Variation]:
        """The move that the search would play comes first, and the rest by their visits."""
        chosen = self.searches.chosen_move(0)
        return sorted(variations(self.searches.tree(0)), key=lambda line: line.moves[0] != chosen)

    def search(self, colour: int, readouts: int, deadline: float = math.inf) -> int:
        """Stops at the deadline, once it has looked at any move."""
        for _ in self._steps(colour, readouts):
            if time.monotonic() > deadline and self.variations():
                break
        return self.searches.chosen_move(0)

    def _steps(self, colour: int, readouts: int) -> Iterator[None]:
        if self._searched is not self.board or self.searches.table.boards[0].to_play != colour:
            self.searches.set_board(0, self.board, self._seed)
            self.searches.table.boards[0].to_play, self._searched = colour, self.board
        self.searches.begin(0, readouts)
        while not self.searches.finished()[0]:
            self.searches.step(self._evaluator)
            yield

    def _best_point(self) -> int:
        """The last search's best move other than a pass, if it had any."""
        passing, untried = self.size**2, self.searches.tree(0).untried[ROOT, :-1]
        searched = (line.moves[0] for line in self.variations() if line.moves[0] != passing)
        return next(searched, int(untried.argmax()) if untried.any() else passing)
