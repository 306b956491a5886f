"""All that the network knows of a game: the shapes of its input and output, and its symmetries.

A point is `row * width + column`, from the top left. A move at a point is
`point * moves_per_point + kind`, and the moves that belong to no point, such as a pass, come last.
A game without a grid has one point, and no move belongs to that.
"""

import dataclasses
import functools
import json
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np

from kosumi_support.types import Array

# The ways to lay a grid onto itself. The last four need a square.
GRID_SYMMETRIES: dict[str, Callable[[Array], Array]] = {
    "identity": lambda grid: grid,
    "mirror_left_right": np.fliplr,
    "mirror_top_bottom": np.flipud,
    "half_turn": lambda grid: np.rot90(grid, 2),
    "quarter_turn_left": np.rot90,
    "quarter_turn_right": lambda grid: np.rot90(grid, 3),
    "mirror_diagonal": np.transpose,
    "mirror_antidiagonal": lambda grid: np.rot90(grid.T, 2),
}
FIRST_PLAYER_PLANE = -1  # In every game, the last plane is ones when the first player is to move.
SCORE_SCALE = 20.0  # The points for which the built-in network's last layer gives 1.
# Where no move belongs to a point, the policy reads so many features of each point.
FEATURES_PER_POINT = 8
# The JSON leaves these out at their defaults, since stored experiments are known by that text.
UNUSUAL_FIELDS = (
    *("numbers", "has_chance", "players", "return_scale"),
    *("second_view", "most_legal_moves"),
)


class Symmetry(NamedTuple):
    grid: str  # One of GRID_SYMMETRIES.
    # On the turned grid, kind i of a move shows kind `kinds[i]`. Where no move belongs to a point,
    # each move is a kind of its own, and an empty tuple leaves them as they are.
    kinds: tuple[int, ...] = (0,)


class Views(NamedTuple):
    """The ways to show a position. Each array's first two axes are the mover and the symmetry.

    The mover is 0 for the first player and 1 for the second. Symmetry 0 is the mover's own view.
    """

    points: Array  # Place i shows the point `points[..., i]`.
    move_places: Array  # The move m is shown at the place `move_places[..., m]`.


class NumberPlane(NamedTuple):
    """A plane that holds one number, which is in the second player's favour, at every point."""

    plane: int
    zero: int  # What the plane holds for the number 0.
    scale: float  # The network is given (plane - zero) / scale.


@dataclasses.dataclass(frozen=True)
class GameSpec:
    name: str
    height: int
    width: int
    planes: int
    plane_set: str  # The name by which records tell these planes from others.
    trunk_planes: int  # So many of the planes, from the first on, go through the convolutions.
    moves_per_point: int = 1
    extra_moves: int = 0
    symmetries: tuple[Symmetry, ...] = (Symmetry("identity"),)  # The identity comes first.
    has_score: bool = False
    has_ownership: bool = False
    number_planes: tuple[NumberPlane, ...] = ()
    numbers: int = 0  # So many planes, just before the last, each hold a number at every point.
    has_chance: bool = False
    players: int = 2
    # How the board and the moves are turned when the second player is to move. The network's inputs
    # and outputs, and so the records, are always in the mover's view.
    second_view: Symmetry | None = None
    # Unless it is 0, a policy target covers the legal moves alone, and has room for so many.
    most_legal_moves: int = 0
    # With one player: the usual size of the return that is still to come, in random play.
    return_scale: float = dataclasses.field(default=1.0, compare=False)
    # The usual number of moves in a game. Schedules follow it, and no stored array depends on it.
    game_length: float = dataclasses.field(default=81.0, compare=False)
    source_sha256: str = dataclasses.field(default="", compare=False)  # Of a user's own file.

    @property
    def points(self) -> int:
        return self.height * self.width

    @property
    def has_grid(self) -> bool:
        return self.points > 1

    @property
    def has_one_player(self) -> bool:
        return self.players == 1

    @property
    def plane_type(self) -> str:
        return "float32" if self.numbers else "uint8"

    @property
    def planes_of_numbers(self) -> range:
        return range(self.planes - 1 - self.numbers, self.planes - 1)

    @property
    def policy_units(self) -> int:
        """What the built-in network's policy reads at each point."""
        return self.moves_per_point or FEATURES_PER_POINT

    @property
    def moves(self) -> int:
        return self.points * self.moves_per_point + self.extra_moves

    @property
    def policy_width(self) -> int:
        """The length of a policy target."""
        return self.most_legal_moves or self.moves

    @property
    def input_shape(self) -> tuple[int, int, int]:
        return self.height, self.width, self.planes

    @functools.cached_property
    def point_permutations(self) -> Array:
        """[symmetries, points]: under symmetry s, place i shows the point `[s, i]`."""
        return np.array([self._points_under(symmetry) for symmetry in self.symmetries])

    @functools.cached_property
    def move_permutations(self) -> Array:
        """[symmetries, moves]: under symmetry s, place i shows the move `[s, i]`."""
        return np.array([self._moves_under(symmetry) for symmetry in self.symmetries], np.int32)

    def _points_under(self, symmetry: Symmetry) -> Array:
        grid = np.arange(self.points, dtype=np.int32).reshape(self.height, self.width)
        return GRID_SYMMETRIES[symmetry.grid](grid).ravel()

    def _moves_under(self, symmetry: Symmetry) -> Array:
        if not self.moves_per_point:
            return np.array(symmetry.kinds or range(self.moves))
        at_points = self._points_under(symmetry)[:, None] * self.moves_per_point + symmetry.kinds
        return np.array([*at_points.flat, *range(self.moves - self.extra_moves, self.moves)])

    @functools.cached_property
    def move_places(self) -> Array:
        """[symmetries, moves]: under symmetry s, the move m is shown at place `[s, m]`."""
        return np.argsort(self.move_permutations).astype(np.int32)

    @functools.cached_property
    def views(self) -> Views:
        own = self.symmetries[0], self.second_view or self.symmetries[0]
        points = [self._points_under(view)[self.point_permutations] for view in own]
        moves = [self._moves_under(view)[self.move_permutations] for view in own]
        return Views(np.array(points), np.argsort(moves).astype(np.int32))

    def scalars_of(self, planes: Any, asinh: Callable[[Any], Any]) -> list[Any]:
        """Which player is to move, and each number as that player sees it: each is [B].

        They bypass the convolutions, whose eight-bit weights are too coarse for a number. It takes
        arrays or tensors of floats, with the `asinh` for those, which tames a large number.
        """
        side = side_to_move(planes)
        leads = [(planes[:, 0, 0, at] - zero) / scale for at, zero, scale in self.number_planes]
        numbers = [asinh(planes[:, 0, 0, at]) for at in self.planes_of_numbers]
        return [side, *(side * lead for lead in leads), *numbers]

    @property
    def scalars(self) -> int:
        return 1 + len(self.number_planes) + self.numbers

    def value_of(self, logit: Any, functions: Any) -> Any:
        """The value that a network's logit stands for. `functions` is NumPy, or `tf.math`.

        With one player it is the return that is still to come. That has no bound, and may grow
        a hundredfold during a run, which the sinh makes a matter of a few units in the logit.
        """
        if self.has_one_player:
            return self.return_scale * functions.sinh(logit)
        return functions.tanh(logit / 2)

    def describe(self) -> str:
        return f"{self.name} on {self.width}x{self.height}" if self.has_grid else self.name

    def to_json(self) -> str:
        fields = dataclasses.asdict(self)
        usual = [name for name in UNUSUAL_FIELDS if fields[name] == getattr(GameSpec, name)]
        return json.dumps({name: value for name, value in fields.items() if name not in usual})

    @classmethod
    def from_json(cls, text: str) -> Self:
        """Raises ValueError, KeyError or TypeError for text that `to_json` did not write."""
        fields = json.loads(text)
        fields["symmetries"] = tuple(Symmetry(g, tuple(k)) for g, k in fields["symmetries"])
        if view := fields.get("second_view"):
            fields["second_view"] = Symmetry(view[0], tuple(view[1]))
        fields["number_planes"] = tuple(NumberPlane(*plane) for plane in fields["number_planes"])
        return cls(**fields)


def side_to_move(planes: Any) -> Any:
    """+1 where the first player is to move and -1 where the second is: [B, H, W, P] -> [B].

    Multiplying by it turns the first player's view into the mover's, and back. It takes arrays
    of any type, and tensors of floats.
    """
    return 2.0 * planes[:, 0, 0, FIRST_PLAYER_PLANE] - 1
