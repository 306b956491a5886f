"""A model's search of one position at a time, as the engines, the browser and `analyze` need it."""

import itertools
import math
import time
from collections.abc import Callable, Iterator, Sequence
from typing import TypeAlias

import numpy as np

from dual_net.inference.evaluator import Evaluator
from selfplay.game.interface import Game, State
from selfplay.game.position import Position
from selfplay.search.parallel import ParallelSearch
from selfplay.search.tree import ROOT
from selfplay.search.variations import Variation, variations
from selfplay.settings import SearchSettings

# It is called with each node that has just been evaluated, and may clear some of its priors.
Restrict: TypeAlias = Callable[[int], None]


class Searcher:
    def __init__(
        self,
        game: Game,
        evaluator: Evaluator,
        settings: SearchSettings,
        most_readouts: int,
        seed: int,
        cores: int = 1,
    ) -> None:
        settings = settings.suited_to(evaluator.model.network)
        self.searches = ParallelSearch(game, most_readouts, settings, cores)
        self.evaluator, self._seed = evaluator, seed
        self._position: Position | None = None  # The one that `go_to` has brought the tree to.

    def start(self, state: State, moves: Sequence[int] = ()) -> None:
        """Begins a new tree. `moves` are those that have led to `state`."""
        self.searches.set_state(0, state, self._seed, moves=moves)
        self._position = None

    def go_to(self, position: Position) -> None:
        """Keeps the tree if the position follows from the one before."""
        since = list(
            itertools.takewhile(lambda p: p is not self._position, position.back_to_start())
        )
        if since and since[-1].before is None:
            self.start(position.state, position.move_numbers)
        else:
            for each in reversed(since):
                self.searches.play(0, each.last_move)
        self._position = position

    def steps(self, readouts: int, restrict: Restrict | None = None) -> Iterator[None]:
        """Yields after each batch of evaluations. A restricted search needs a new tree."""
        self.searches.begin(0, readouts)
        while not self.searches.finished()[0]:
            self.searches.step(self.evaluator)
            if restrict:
                for node in self.searches.newest_nodes.tolist():
                    restrict(node)
            yield

    def search(
        self, readouts: int, deadline: float = math.inf, restrict: Restrict | None = None
    ) -> int:
        """The best move. It stops at the deadline, once it has looked at any move."""
        for _ in self.steps(readouts, restrict):
            if time.monotonic() > deadline and self.has_a_move:
                break
        return self.searches.chosen_move(0)

    def keeping_to(self, allowed: Sequence[int]) -> Restrict:
        """What keeps a search to these first moves, unless another wins at once."""

        def restrict(node: int) -> None:
            moves, priors = self.searches.options_at(0, node)
            if node == ROOT and (is_allowed := np.isin(moves, allowed)).any():
                priors *= is_allowed / priors[is_allowed].sum()

        return restrict

    @property
    def readouts(self) -> int:
        """Those of the tree so far."""
        return int(self.searches.trees.nodes["visits"][0, ROOT]) - 1

    @property
    def has_a_move(self) -> bool:
        return self.readouts > 0

    def variations(self, at_least: int = 0) -> list[Variation]:
        """The move that the search would play comes first, and the rest by their visits.

        If they are too few, moves without a visit follow by their priors, with the root's value.
        """
        tree, chosen = self.searches.tree(0), self.searches.chosen_move(0)
        lines = sorted(variations(tree), key=lambda line: line.moves[0] != chosen)
        if (missing := at_least - len(lines)) > 0:
            root, (moves, priors) = tree.nodes[ROOT], self.searches.options_at(0, ROOT)
            value = root.value_sum / max(root.visits, 1)
            untried = [place for place in np.argsort(-priors).tolist() if priors[place] > 0]
            lines += [
                Variation([int(moves[i])], 0, value, float(priors[i])) for i in untried[:missing]
            ]
        return lines
