"""The eight symmetries of a square board, as permutations of the moves."""

import functools

import numpy as np

from dual_net.support.types import Array

COUNT = 8


@functools.cache
def permutations(board_size: int) -> Array:
    """[8, N*N + 1]: under symmetry s, index i shows move `[s, i]`. 0 is the identity."""
    points = np.arange(board_size**2).reshape(board_size, board_size)
    images = [np.rot90(board, turns) for board in (points, points.T) for turns in range(4)]
    return np.array([[*image.flat, board_size**2] for image in images], np.int32)
