"""The layers of the built-in network's trunk, as a list that each way of computing it follows."""

from typing import NamedTuple

NORM_EPSILON = 1e-3
POOLING_INTERVAL = 3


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
