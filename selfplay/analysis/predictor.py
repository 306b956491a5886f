"""Asks a model about a position."""

import dataclasses
from collections.abc import Iterable
from typing import Any

import numpy as np

from dual_net.loading.load import load_model
from dual_net.rules import Rules, given_rules
from kosumi_support import checks, files
from kosumi_support.public import public
from kosumi_support.types import Array
from selfplay.game import choice, contract, drawing, picture
from selfplay.game.position import Position
from selfplay.search.searcher import Searcher
from selfplay.settings import READOUTS, SearchSettings

SHOWN_MOVES = 5


@dataclasses.dataclass(frozen=True)
class Prediction:
    """The answer for the player to move: the network's own, or that of a search."""

    policy: Array  # [moves]. For Go, row * N + column from the top left, and pass last.
    # After a search, it is each move's share of the visits.
    best_move: str  # The legal move highest in the policy, or the one that the search plays.
    value: float  # From -1 for a loss to +1 for a win. With one player, the whole game's return.
    score: float | None  # The lead in points, if the network predicts one.
    ownership: Array | None  # [H, W], from -1 to +1, likewise.
    planes: Array  # [H, W, P]: what the network was shown.
    to_play: int  # 1 for the first player, and -1 for the second,
    player: str  # and that side's name.
    position: Position

    def _repr_html_(self) -> str:
        game, state, marks = self.position.game, self.position.state, dict[int, str]()
        best = sorted(game.legal_moves(state), key=lambda move: -self.policy[move])[:SHOWN_MOVES]
        for move in reversed(best):
            points = drawing.points_of(game, state, move)
            marks |= dict.fromkeys(points[-1:], f"{self.policy[move]:.0%}")
        shares = ", ".join(f"{game.write_move(state, m)} {self.policy[m]:.0%}" for m in best)
        caption = (
            f"{self.player} would play {self.best_move}, with a value of {self.value:+z.2f}. "
            f"The policy: {shares}."
        )
        return picture.html_of(game, state, caption, marks)


class Predictor:
    """A model, loaded once, in float32.

    `game` is the Python file of a game of your own, and `board_size` replaces the model's own.
    """

    @public
    def __init__(
        self,
        model: files.PathLike,
        game: files.PathLike | None = None,
        board_size: int | None = None,
    ) -> None:
        loaded = choice.on_board(load_model(model), board_size, game)
        self._game = choice.with_rules(choice.game_of(loaded.network, game), loaded.rules, {})
        self._evaluator = self._game.evaluator(loaded, int8=False)

    @public
    def predict(
        self,
        moves: str | Iterable[str] | Position = (),
        komi: float | None = None,
        readouts: int | None = None,
        position: str | Position | None = None,
        rules: Rules | str | None = None,
    ) -> Prediction:
        """For the position after `moves`, which are written as in the game: "E5 C3 pass" in Go.

        They follow the start, or a `position`, which may be in the game's own text. The rules are
        the model's own unless others are given. With `readouts`, it searches first.
        """
        if readouts is not None:
            checks.checked("readouts", readouts, int, READOUTS)
        if isinstance(moves, Position):
            position, moves = moves, ()
        game = choice.with_rules(self._game, self._game.rules, given_rules(rules, komi))
        asked = Position.first(game, position).play(moves)
        asked.require_a_choice()
        with contract.explaining_faults(asked.game, lambda: [asked.move_numbers]):
            return self._answer(asked, readouts)

    def _answer(self, position: Position, readouts: int | None) -> Prediction:
        game, state, network = self._game, position.state, self._evaluator.model.network
        planes = game.planes(state)
        seen, value, score = (output[0] for output in self._evaluator(planes[None]))
        policy = game.policy_by_move(state, seen)
        best = max(game.legal_moves(state), key=policy.__getitem__)
        value += game.result(state) if game.spec.has_one_player else 0
        if readouts is not None:
            policy, best, value = self._search(position, readouts)
        ownership: Any = self._evaluator.ownership(planes[None]).reshape(planes.shape[:2])
        has_heads = network.extra_heads and not self._evaluator.model.is_minigo
        return Prediction(
            policy,
            game.write_move(state, best),
            float(value),
            float(score) if has_heads and game.spec.has_score else None,
            game.on_board(state, ownership) if has_heads and game.spec.has_ownership else None,
            *(planes, position.to_play, position.player, position),
        )

    def _search(self, position: Position, readouts: int) -> tuple[Array, int, float]:
        """The shares of the visits, the move that is chosen, and its value."""
        searcher = Searcher(self._game, self._evaluator, SearchSettings(), readouts, seed=0)
        searcher.go_to(position)
        searcher.search(readouts)
        lines, visits = searcher.variations(), np.zeros(self._game.spec.moves, np.float32)
        visits[[line.moves[0] for line in lines]] = [line.visits for line in lines]
        return visits / visits.sum(), lines[0].moves[0], lines[0].value
