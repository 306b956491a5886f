"""Asks a model about a position."""

import dataclasses
from collections.abc import Iterable

from dual_net.inference.evaluator import Evaluator
from dual_net.load import load_model
from dual_net.support import files
from dual_net.support.errors import UserError
from dual_net.support.types import Array
from selfplay.games.go import history, rules
from selfplay.games.go.planes import planes_of
from selfplay.games.go.vertices import from_vertex, to_vertex
from selfplay.settings import RuleSettings


@dataclasses.dataclass(frozen=True)
class Prediction:
    """The network's answer, without search, for the player to move."""

    policy: Array  # [N*N + 1]; row * N + column from the top left, and pass last.
    best_move: str  # The legal move highest in the policy.
    value: float  # From -1 for a loss to +1 for a win.
    score: float  # The lead in points.
    ownership: Array  # [N, N], from -1 to +1.
    planes: Array  # [N, N, P]: what the network was shown.


class Predictor:
    """A model, loaded once, in float32."""

    def __init__(self, model: files.PathLike) -> None:
        self._evaluator = Evaluator(load_model(model), int8=False)

    def predict(self, moves: str | Iterable[str] = (), komi: float | None = None) -> Prediction:
        """For the position after `moves`, such as "E5 C3 pass", with Black first.

        The komi is the model's own unless one is given.
        """
        network = self._evaluator.model.network
        size = network.board_size
        chosen = self._evaluator.model.rules if komi is None else {"komi": komi}
        board = rules.new_board(size, RuleSettings.pick(chosen).komi)
        for number, vertex in enumerate(moves.split() if isinstance(moves, str) else moves, 1):
            try:
                history.check_move(board, move := from_vertex(vertex, size))
            except ValueError as error:
                raise UserError(f"Move {number}, {vertex}, cannot be played: {error}.") from None
            rules.play(board, move)
        planes = planes_of(board, network)
        policy, value, score = (output[0] for output in self._evaluator(planes[None]))
        ownership = self._evaluator.ownership(planes[None]).reshape(size, size)
        legal = (move for move in range(size**2 + 1) if rules.is_legal(board, move))
        best = to_vertex(max(legal, key=policy.__getitem__), size)
        return Prediction(policy, best, float(value), float(score), ownership, planes)
