"""What the network knows of its input: how many planes a named set has, and whose turn it is."""

from typing import Any

AGZ = "agz"
KOSUMI_1 = "kosumi1"
PLANES = {KOSUMI_1: 21, AGZ: 17}

# A set begins with so many planes of zeros and ones. Those that follow hold one number each.
SPATIAL_PLANES = {KOSUMI_1: 19, AGZ: 16}
KOMI_PLANE = 19
BLACK_TO_MOVE_PLANE = -1
KOMI_ZERO = 128  # The komi plane holds KOMI_ZERO + 2 * komi.
MAX_KOMI = 63.5


def side_to_move(planes: Any) -> Any:
    """+1 where Black is to move and -1 where White is: [B, N, N, planes] floats -> [B].

    Multiplying by it turns Black's view into the mover's, and back. Takes arrays and tensors.
    """
    return 2 * planes[:, 0, 0, BLACK_TO_MOVE_PLANE] - 1
