"""One game of Go against a person or a program: the position, and when to stop playing."""

import math
import time
from collections.abc import Iterator, Sequence

import numpy as np

from dual_net.inference.evaluator import Evaluator
from dual_net.inference.model import Model
from selfplay.game.choice import on_board, refuse_other_than_go
from selfplay.game.interface import RESIGN, Game
from selfplay.games.go import handicap, rules
from selfplay.games.go.history import History
from selfplay.games.go.rules import BLACK, EMPTY, WHITE, Board
from selfplay.games.go.scoring.ending import Ending, is_wide_open, without_early_pass
from selfplay.games.go.sgf.reader import SgfGame
from selfplay.protocols.gtp.restrictions import Restriction, restrict
from selfplay.search.searcher import Restrict, Searcher
from selfplay.search.tree import ROOT
from selfplay.search.variations import Variation
from selfplay.settings import ANALYSIS_READOUTS, EngineSettings

EARLIEST_RESIGNATION = 0.25  # In stones for each point of the board.
LOST_VALUE = -0.8  # Below this, the search sees no invasion that is worth trying.
PASS_READOUTS = 128
PASS_MARGIN = 0.3  # A move is played if its value is this much above that of a pass.


class Engine:
    def __init__(
        self,
        model: Model,
        settings: EngineSettings,
        seed: int,
        gpu: int | None = None,
        cores: int = 1,
    ) -> None:
        refuse_other_than_go(model.network.game, "The engine")
        self._model, self._seed, self._gpu, self._cores = model, seed, gpu, cores
        self._settings = settings
        self._most_readouts = max(settings.readouts, ANALYSIS_READOUTS)
        self._prepare(model)
        self._history = History(self.size, model.rules.get("komi", self._game.rules["komi"]))
        self._searched: Board = None  # The board that the tree belongs to.

    def _prepare(self, model: Model) -> None:
        self._game = Game(model.network.spec)
        evaluator = self._game.evaluator(model, gpu=self._gpu)
        self._searcher = self._new_searcher(evaluator, self._most_readouts)
        self.searches, self.size = self._searcher.searches, model.network.board_size

    def _new_searcher(self, evaluator: Evaluator, readouts: int) -> Searcher:
        return Searcher(self._game, evaluator, self._settings, readouts, self._seed, self._cores)

    def set_size(self, size: int) -> None:
        """Clears the board. If the model cannot play that size, a UserError says why."""
        if size != self.size:
            self._prepare(on_board(self._model, size))
        self.clear()

    @property
    def board(self) -> Board:
        return self._history.board

    @property
    def komi(self) -> float:
        """As it was set. The komi on the board has the compensation for a handicap added."""
        return self._history.komi

    @property
    def stones(self) -> int:
        return int(np.count_nonzero(self.board.stones[: self.size**2]))

    def clear(self) -> None:
        self._history = History(self.size, self.komi, rule_set=self._history.rule_set)

    def set_komi(self, komi: float) -> None:
        self._history.set_terms(komi, self._history.rule_set)
        self._searched = None

    def set_rules(self, rule_set: str) -> None:
        """The rules decide only the compensation for a handicap. The count is always by area."""
        self._history.set_terms(self.komi, rule_set)
        self._searched = None

    def play(self, colour: int, move: int) -> None:
        """Raises IllegalMove, and then changes nothing."""
        before = self.board
        self._history.play(colour, move)
        if self._searched is before and self.searches.states[0].to_play == colour:
            self.searches.play(0, move)
            self._searched = self.board

    def undo(self) -> bool:
        return self._history.undo()

    def load(self, game: SgfGame, size: int, moves: float = math.inf) -> None:
        """The position after so many of the game's moves. Raises IllegalMove like `play`."""
        history = History.of_game(game, size, self.komi, moves)
        history.set_terms(history.komi, self._history.rule_set)
        self.set_size(size)
        self._history = history

    def set_handicap(self, points: list[int]) -> None:
        stones = np.full(self.size**2, EMPTY)
        stones[points] = BLACK
        history = History(self.size, self.komi, len(points), self._history.rule_set)
        history.set_up(stones, WHITE)
        self._history = history

    def place_handicap(self, stones: int) -> list[int]:
        """The fixed points as far as they go, and then the network's own choice."""
        points = handicap.fixed_points(self.size, min(stones, handicap.most_stones(self.size)))
        self.set_handicap(points)
        while len(points) < stones:
            self.search(BLACK, min(self._settings.readouts, 32))
            if (point := self.best_point()) == self.size**2:
                break
            points.append(point)
            self.set_handicap(points)
        return points

    def choose(
        self,
        colour: int,
        seconds: float = math.inf,
        readouts: int | None = None,
        restrictions: Sequence[Restriction] = (),
        may_resign: bool = True,
    ) -> int:
        """A move or RESIGN. It is not played yet."""
        deadline, passing = time.monotonic() + seconds, self.size**2
        board = self._board_for(colour)
        # Judging the end takes as long as hundreds of readouts. If it is sure to be needed, it
        # comes before the search, so that the deadline covers it.
        ending = Ending(board) if board.passes or not is_wide_open(board) else None
        move = self.search(colour, readouts or self._settings.readouts, deadline, restrictions)
        wants_to_resign = may_resign and self._looks_lost()
        if not (ending or wants_to_resign or move == passing):
            return move
        ending = ending or Ending(board)
        may_pass = not any(rule.forbids(colour, passing) for rule in restrictions)
        if may_pass and board.passes and not self._has_something_to_gain(board, ending):
            return passing
        if wants_to_resign and not ending.is_ahead():
            return RESIGN
        if may_pass and self._prefers_to_pass(board, ending, move):
            return passing
        return self.best_point() if move == passing else move

    def choose_cleanup(self, colour: int, seconds: float = math.inf) -> int:
        """Like `choose`, but it never resigns, and passes only once the dead stones are taken."""
        deadline, passing = time.monotonic() + seconds, self.size**2
        ending = Ending(self._board_for(colour))
        if not ending.prisoners().any():
            move = self.choose(colour, deadline - time.monotonic())
            if move != RESIGN:
                return move
            return self.best_point() if ending.open_moves() else passing
        # The search sees no gain in a capture that is certain, and might fill its own area first.
        captures = ending.capturing_moves()
        useful = [*captures, *ending.open_moves()] if captures else range(passing)
        avoided = frozenset(range(passing + 1)).difference(useful)
        only_those = [Restriction(colour, avoided, depth=1)]
        return self.search(colour, self._settings.readouts, deadline, only_those)

    def _board_for(self, colour: int) -> Board:
        board = self.board.copy()
        board.to_play = colour
        return board

    def _has_something_to_gain(self, board: Board, ending: Ending) -> bool:
        """Whether to play on after the opponent's pass.

        The network may see a win where there is none, as in a seki, and playouts may miss a kill.
        So in a settled position, the count must bear out the search's best move. In any other,
        the two must agree that the game is lost.
        """
        if not ending.is_settled():
            return not (ending.is_lost() and self.variations()[0].value < LOST_VALUE)
        outcome, move = np.sign(board.to_play * ending.lead), self.best_point()
        if outcome > 0 or move == self.size**2:
            return False
        after = board.copy()
        rules.play(after, move)
        return bool(np.sign(board.to_play * Ending(after).lead) > outcome)

    def _looks_lost(self) -> bool:
        is_early = self.stones < EARLIEST_RESIGNATION * self.size**2
        value = max(self.variations()[0].value, -1.0)
        return value < self._settings.resign_threshold and not is_early

    def _prefers_to_pass(self, board: Board, ending: Ending, searched_move: int) -> bool:
        """Playouts can miss a kill and the search counts dead stones, so both must agree."""
        passing = self.size**2
        is_end_offered = board.passes or searched_move == passing
        if not (ending.is_settled() or (ending.is_won() and is_end_offered)):
            return False
        playing_on = next((v.value for v in self.variations() if v.moves[0] != passing), -1.0)
        return self._value_of_passing(board, ending) > playing_on - PASS_MARGIN

    def _value_of_passing(self, board: Board, ending: Ending) -> float:
        if board.passes:
            return float(np.sign(board.to_play * ending.lead))
        reply = self._new_searcher(self._searcher.evaluator, PASS_READOUTS)
        reply.start(board)
        reply.searches.play(0, self.size**2)
        reply.search(PASS_READOUTS)
        return -max(reply.variations(), key=lambda line: line.visits).value

    def analyze(self, colour: int, restrictions: Sequence[Restriction] = ()) -> Iterator[None]:
        """Searches ever deeper, and yields after each batch of evaluations."""
        return self._searcher.steps(self._most_readouts, self._get_ready(colour, restrictions))

    def variations(self, at_least: int = 0) -> list[Variation]:
        return self._searcher.variations(at_least)

    def search(
        self,
        colour: int,
        readouts: int,
        deadline: float = math.inf,
        restrictions: Sequence[Restriction] = (),
    ) -> int:
        return self._searcher.search(readouts, deadline, self._get_ready(colour, restrictions))

    def _get_ready(self, colour: int, restrictions: Sequence[Restriction]) -> Restrict | None:
        """Brings the tree to the board, and returns what keeps its search to the restrictions."""
        root, searched = without_early_pass(self._board_for(colour)), self.searches.states[0]
        has_tree = (
            self._searched is self.board
            and searched.to_play == root.to_play
            and searched.passes == root.passes
        )
        if restrictions or not has_tree:
            self._searcher.start(root)
        # A tree with moves left out is of no use to the next search.
        self._searched = None if restrictions else self.board
        if not restrictions:
            return None
        return lambda node: restrict(self.searches, node, colour, restrictions)

    def best_point(self) -> int:
        """The last search's best move other than a pass, if it had any."""
        passing, (moves, priors) = self.size**2, self.searches.options_at(0, ROOT)
        untried = priors * (moves != passing)
        searched = (line.moves[0] for line in self.variations() if line.moves[0] != passing)
        return next(searched, int(moves[untried.argmax()]) if untried.any() else passing)
