"""The spec of Go, which its files do not spell out: they name a board size and a set of planes.

Every other game's spec is stored with its networks. This file needs no Numba, since opening any
stored network of Go imports it.
"""

from dual_net.settings import GO, GO_PLANE_SETS
from dual_net.spec import GameSpec, NumberPlane, Symmetry
from kosumi_support.checks import checked
from kosumi_support.errors import UserError

BOARD_SIZES = (5, 19)
USUAL_KOMI = 7.5
MAX_KOMI = 63.5  # The most that the komi plane can hold.

# The sets of planes. A released set never changes; a different one gets a new name.
KOSUMI_1, AGZ = GO_PLANE_SETS
PLANES = {KOSUMI_1: 21, AGZ: 17}
TRUNK_PLANES = {KOSUMI_1: 19, AGZ: 16}
KOMI_PLANE = NumberPlane(plane=19, zero=128, scale=30.0)  # In half points. Only kosumi1 has it.

SYMMETRIES = (
    *("identity", "quarter_turn_left", "half_turn", "quarter_turn_right"),
    *("mirror_diagonal", "mirror_top_bottom", "mirror_antidiagonal", "mirror_left_right"),
)


def checked_komi(komi: float) -> float:
    if checked("komi", komi, float, (-MAX_KOMI, MAX_KOMI)) % 0.5:
        raise UserError(f"komi must be a multiple of 0.5, not {komi}.")
    return float(komi)


def go_spec(board_size: int, features: str = KOSUMI_1) -> GameSpec:
    checked("board_size", board_size, int, BOARD_SIZES)
    return GameSpec(
        GO,
        height=board_size,
        width=board_size,
        planes=PLANES[features],
        plane_set=features,
        trunk_planes=TRUNK_PLANES[features],
        extra_moves=1,
        symmetries=tuple(map(Symmetry, SYMMETRIES)),
        has_score=True,
        has_ownership=True,
        number_planes=(KOMI_PLANE,) if features == KOSUMI_1 else (),
        game_length=board_size**2,
    )
