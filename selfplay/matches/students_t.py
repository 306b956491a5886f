"""Student's t distribution, for intervals that rest on a few measurements."""

import functools
import math

import numpy as np


@functools.lru_cache
def quantile(probability: float, freedom: float) -> float:
    """For a probability above a half. The arctangent of t has a density in cosines."""
    edges = np.linspace(0, min(math.pi / 2, 40 / math.sqrt(freedom)), 4001)
    mass = np.cumsum(np.cos((edges[1:] + edges[:-1]) / 2) ** (freedom - 1))
    angle = np.interp((2 * probability - 1) * mass[-1], mass, edges[1:])
    return math.sqrt(freedom) * math.tan(angle)
