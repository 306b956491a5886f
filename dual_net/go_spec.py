"""The spec of Go, which its files do not spell out: they name a board size and a set of planes.

Every other game's spec is stored with its networks. Go's rules are in `selfplay/games/go`.
"""

import functools

from dual_net.spec import GameSpec, NumberPlane, Symmetry

NAME = "go"
BOARD_SIZES = (5, 19)
USUAL_KOMI = 7.5

# The sets of planes. A released set never changes; a different one gets a new name.
AGZ = "agz"
KOSUMI_1 = "kosumi1"
PLANES = {KOSUMI_1: 21, AGZ: 17}
TRUNK_PLANES = {KOSUMI_1: 19, AGZ: 16}
KOMI_PLANE = NumberPlane(plane=19, zero=128, scale=30.0)  # In half points. Only kosumi1 has it.

SYMMETRIES = (
    *("identity", "quarter_turn_left", "half_turn", "quarter_turn_right"),
    *("mirror_diagonal", "mirror_top_bottom", "mirror_antidiagonal", "mirror_left_right"),
)


@functools.cache
def go_spec(board_size: int, features: str = KOSUMI_1) -> GameSpec:
    return GameSpec(
        NAME,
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
