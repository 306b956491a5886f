"""The layers of a trunk, as `network.py` lists them for both ways of computing it."""

from typing import NamedTuple

NORM_EPSILON = 1e-3


class Convolution(NamedTuple):
    """A convolution of the layer before, with its batch norm and its ReLU."""

    name: str
    size: int = 3
    skip: int | None = None  # The index of the layer whose output is added before the ReLU.
    pool: str | None = None  # The name of a dense layer, from the whole board to a bias after it.
