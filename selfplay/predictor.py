"""Asks a model about a position."""

import dataclasses
from collections.abc import Iterable

import numpy as np

from dual_net.loading.load import load_model
from dual_net.rules import RuleSettings
from kosumi_support import checks, files
from kosumi_support.errors import UserError
from kosumi_support.types import Array
from selfplay.game import choice, contract
from selfplay.game.interface import State
from selfplay.search.batch import SearchBatch
from selfplay.search.variations import variations
from selfplay.settings import READOUTS, SearchSettings


@dataclasses.dataclass(frozen=True)
class Prediction:
    """The answer for the player to move: the network's own, or that of a search."""

    policy: Array  # [moves]. For Go, row * N + column from the top left, and pass last.
    # After a search, it is each move's share of the visits.
    best_move: str  # The legal move highest in the policy, or the one that the search plays.
    value: float  # From -1 for a loss to +1 for a win. With one player, the whole game's return.
    score: float  # The lead in points; 0 in a game without a score.
    ownership: Array  # [H, W], from -1 to +1; 0 in a game without ownership.
    planes: Array  # [H, W, P]: what the network was shown.


class Predictor:
    """A model, loaded once, in float32.

    `game` is the Python file of a game of your own, and `board_size` replaces the model's own.
    """

    def __init__(
        self,
        model: files.PathLike,
        game: files.PathLike | None = None,
        board_size: int | None = None,
    ) -> None:
        loaded = choice.on_board(load_model(model), board_size, game)
        self._game = choice.with_rules(choice.game_of(loaded.network, game), loaded.rules, {})
        self._evaluator = self._game.evaluator(loaded, int8=False)

    def predict(
        self,
        moves: str | Iterable[str] = (),
        komi: float | None = None,
        readouts: int | None = None,
    ) -> Prediction:
        """For the position after `moves`, which are written as in the game: "E5 C3 pass" in Go.

        The komi is the model's own unless one is given. With `readouts`, it searches first.
        """
        game = self._game
        state = choice.with_rules(game, game.rules, RuleSettings(komi=komi).by_name()).start()
        played: list[int] = []
        with contract.explaining_faults(game, lambda: [played]):
            for number, text in enumerate(moves.split() if isinstance(moves, str) else moves, 1):
                try:
                    played.append(game.read_move(state, text))
                except ValueError as error:
                    raise UserError(f"Move {number}, {text}, cannot be played: {error}.") from None
                game.play(state, played[-1])
            return self._answer(state, played, readouts)

    def _answer(self, state: State, played: list[int], readouts: int | None) -> Prediction:
        game = self._game
        is_over = game.is_over(state) and not game.ends_by_agreement
        if is_over or len(played) >= game.stopped_after:
            raise UserError("The game is over after these moves, so there is nothing to predict.")
        if game.is_chance(state):
            raise UserError(f"No player is to move: {game.outcome_is_due(state)}.")
        planes = game.planes(state)
        policy, value, score = (output[0] for output in self._evaluator(planes[None]))
        ownership = self._evaluator.ownership(planes[None]).reshape(planes.shape[:2])
        best = max(game.legal_moves(state), key=policy.__getitem__)
        value += game.result(state) if game.spec.has_one_player else 0
        if readouts is not None:
            policy, best, value = self._search(
                state, played, checks.checked("readouts", readouts, int, READOUTS)
            )
        best_move = game.write_move(state, best)
        return Prediction(policy, best_move, float(value), float(score), ownership, planes)

    def _search(self, state: State, played: list[int], readouts: int) -> tuple[Array, int, float]:
        """The shares of the visits, the move that is chosen, and its value."""
        settings = SearchSettings().suited_to(self._evaluator.model.network)
        searches = SearchBatch(self._game, 1, readouts, settings)
        searches.set_state(0, state, seed=0, moves=played)
        searches.begin(0, readouts)
        while not searches.finished()[0]:
            searches.step(self._evaluator)
        lines = {line.moves[0]: line for line in variations(searches.tree(0))}
        visits, best = np.zeros(self._game.spec.moves, np.float32), searches.chosen_move(0)
        visits[list(lines)] = [line.visits for line in lines.values()]
        return visits / visits.sum(), best, lines[best].value
