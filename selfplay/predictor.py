"""Asks a model about a position."""

import dataclasses
from collections.abc import Iterable

from dual_net.inference.evaluator import Evaluator
from dual_net.load import load_model
from dual_net.support import files
from dual_net.support.errors import UserError
from dual_net.support.types import Array
from selfplay import game_choice
from selfplay.settings import RuleSettings


@dataclasses.dataclass(frozen=True)
class Prediction:
    """The network's answer, without search, for the player to move."""

    policy: Array  # [moves]. For Go, row * N + column from the top left, and pass last.
    best_move: str  # The legal move highest in the policy.
    value: float  # From -1 for a loss to +1 for a win.
    score: float  # The lead in points; 0 in a game without a score.
    ownership: Array  # [H, W], from -1 to +1; 0 in a game without ownership.
    planes: Array  # [H, W, P]: what the network was shown.


class Predictor:
    """A model, loaded once, in float32."""

    def __init__(self, model: files.PathLike) -> None:
        self._evaluator = Evaluator(load_model(model), int8=False)
        self._game = game_choice.game_of(self._evaluator.model.network)

    def predict(self, moves: str | Iterable[str] = (), komi: float | None = None) -> Prediction:
        """For the position after `moves`, which are written as in the game: "E5 C3 pass" in Go.

        The komi is the model's own unless one is given.
        """
        game, asked = self._game, {} if komi is None else {"komi": komi}
        game_choice.refuse_unused(game, asked)
        state = game.start(
            game.rules_in(RuleSettings.pick({**self._evaluator.model.rules, **asked}))
        )
        for number, text in enumerate(moves.split() if isinstance(moves, str) else moves, 1):
            try:
                game.play(state, game.read_move(state, text))
            except ValueError as error:
                raise UserError(f"Move {number}, {text}, cannot be played: {error}.") from None
        planes = game.planes(state)
        policy, value, score = (output[0] for output in self._evaluator(planes[None]))
        ownership = self._evaluator.ownership(planes[None]).reshape(planes.shape[:2])
        best = game.write_move(state, max(game.legal_moves(state), key=policy.__getitem__))
        return Prediction(policy, best, float(value), float(score), ownership, planes)
