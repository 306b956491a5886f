"""The layers of the built-in network's trunk, as a list that each way of computing it follows."""

from typing import NamedTuple

NORM_EPSILON = 1e-3
POOLING_INTERVAL = 3
# The least part of a batch that is worth a thread. A larger board takes as many points.
PART_POSITIONS, PART_POINTS = 32, 32 * 81


class Convolution(NamedTuple):
    """A convolution of the layer before, with its batch norm and its ReLU."""

    name: str
    size: int = 3
    skip: int | None = None  # The index of the layer whose output is added before the ReLU.
    pool: str | None = None  # The name of a dense layer, from the whole board to a bias after it.


def plan_of(blocks: int) -> list[Convolution]:
    plan = [Convolution("stem")]
    for block in range(blocks):
        pool = f"block{block}_pool" if block % POOLING_INTERVAL == 1 else None
        before = len(plan) - 1
        plan.append(Convolution(f"block{block}_a", pool=pool))
        plan.append(Convolution(f"block{block}_b", skip=before))
    return [*plan, Convolution("head", size=1)]


def positions_for_a_thread(points: int) -> int:
    return min(PART_POSITIONS, PART_POINTS // points)


def threads_for(batch_size: int, points: int) -> int:
    """The most threads that can share the training on a batch of boards with so many points."""
    return max(1, batch_size // positions_for_a_thread(points))
