"""All that the network knows of a game: the shapes of its input and output, and its symmetries.

A point is `row * width + column`, from the top left. A move at a point is
`point * moves_per_point + kind`, and the moves that belong to no point, such as a pass, come last.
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


class Symmetry(NamedTuple):
    grid: str  # One of GRID_SYMMETRIES.
    kinds: tuple[int, ...] = (0,)  # On the turned grid, kind i of a move shows kind `kinds[i]`.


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
    # The usual number of moves in a game. Schedules follow it, and no stored array depends on it.
    game_length: float = dataclasses.field(default=81.0, compare=False)
    source_sha256: str = dataclasses.field(default="", compare=False)  # Of a user's own file.

    @property
    def points(self) -> int:
        return self.height * self.width

    @property
    def moves(self) -> int:
        return self.points * self.moves_per_point + self.extra_moves

    @property
    def input_shape(self) -> tuple[int, int, int]:
        return self.height, self.width, self.planes

    @functools.cached_property
    def point_permutations(self) -> Array:
        """[symmetries, points]: under symmetry s, place i shows the point `[s, i]`."""
        grid = np.arange(self.points, dtype=np.int32).reshape(self.height, self.width)
        return np.array([GRID_SYMMETRIES[s.grid](grid).ravel() for s in self.symmetries])

    @functools.cached_property
    def move_permutations(self) -> Array:
        """[symmetries, moves]: under symmetry s, place i shows the move `[s, i]`."""
        kinds = np.array([symmetry.kinds for symmetry in self.symmetries])
        at_points = self.point_permutations[:, :, None] * self.moves_per_point + kinds[:, None, :]
        extra = range(self.moves - self.extra_moves, self.moves)
        return np.array([[*moves.flat, *extra] for moves in at_points], np.int32)

    def scalars_of(self, planes: Any) -> list[Any]:
        """Which player is to move, and each number as that player sees it: each is [B].

        They bypass the convolutions, whose eight-bit weights are too coarse for a number. It takes
        arrays and tensors of floats.
        """
        side = side_to_move(planes)
        numbers = [(planes[:, 0, 0, at] - zero) / scale for at, zero, scale in self.number_planes]
        return [side, *(side * number for number in numbers)]

    def describe(self) -> str:
        return f"{self.name} on {self.width}x{self.height}"

    def to_json(self) -> str:
        return json.dumps(dataclasses.asdict(self))

    @classmethod
    def from_json(cls, text: str) -> Self:
        """Raises ValueError, KeyError or TypeError for text that `to_json` did not write."""
        fields = json.loads(text)
        fields["symmetries"] = tuple(Symmetry(g, tuple(k)) for g, k in fields["symmetries"])
        fields["number_planes"] = tuple(NumberPlane(*plane) for plane in fields["number_planes"])
        return cls(**fields)


def side_to_move(planes: Any) -> Any:
    """+1 where the first player is to move and -1 where the second is: [B, H, W, P] -> [B].

    Multiplying by it turns the first player's view into the mover's, and back. It takes arrays
    of any type, and tensors of floats.
    """
    return 2.0 * planes[:, 0, 0, FIRST_PLAYER_PLANE] - 1
