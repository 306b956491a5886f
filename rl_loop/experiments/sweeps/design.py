"""Chooses the combinations that a sweep runs.

A design is an array [runs, settings] of indexes, in which 0 is a setting's baseline. A good one has
each value equally often, then each pair of values, then each triple. Xu and Wu (2001) measure that
by how much the runs resemble each other, and call the best design that of minimum aberration. The
libraries for designs need SciPy, and cannot add runs to a design whose settings differ in size.
"""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from kosumi_support.types import Array

ORDER_WEIGHT = 0.1  # How much an imbalance among k + 1 settings counts against one among k.
ATTEMPTS = 20


def terms(design: Array, sizes: Sequence[int]) -> Array:
    """[runs, terms]: a constant, and then a 1 for each value that is not the baseline."""
    columns = (design[:, [k]] == np.arange(1, size) for k, size in enumerate(sizes))
    return np.hstack([np.ones((len(design), 1)), *columns])


def term_count(sizes: Sequence[int]) -> int:
    return 1 + sum(size - 1 for size in sizes)


def tells_all_apart(design: Array, sizes: Sequence[int]) -> bool:
    return bool(np.linalg.matrix_rank(terms(design, sizes)) == term_count(sizes))


def choose(sizes: Sequence[int], runs: int, earlier: Sequence[Sequence[int]] = ()) -> Array:
    """For settings with so many values each. It begins with the `earlier` runs, if it can."""
    kept = np.array(earlier[:runs], int).reshape(-1, len(sizes))
    if math.prod(sizes) <= runs:
        kept = _with_whole_grids(kept, sizes, runs)
    random = np.random.default_rng(0)
    attempts = [
        _improved(_filled(kept, sizes, runs, random), sizes, len(kept)) for _ in range(ATTEMPTS)
    ]
    best = min(
        attempts, key=lambda d: (not tells_all_apart(d, sizes), _likeness(d, sizes).prod(0).sum())
    )
    return best if tells_all_apart(best, sizes) or not earlier else choose(sizes, runs)


def _with_whole_grids(kept: Array, sizes: Sequence[int], runs: int) -> Array:
    """Adds what is missing of as many copies of the grid as fit in the runs."""
    grid = list(itertools.product(*map(range, sizes)))
    missing = grid * (runs // len(grid))
    for row in map(tuple, kept.tolist()):
        if row in missing:
            missing.remove(row)
    return np.array([*kept, *missing][:runs])


def _filled(kept: Array, sizes: Sequence[int], runs: int, random: np.random.Generator) -> Array:
    """Adds runs in a random order, which make each setting's values as even as they can."""
    columns = []
    for column, size in zip(kept.T, sizes, strict=True):
        counts, added = np.bincount(column, minlength=size), []
        for _ in range(runs - len(kept)):
            added.append(rarest := random.choice(np.flatnonzero(counts == counts.min())))
            counts[rarest] += 1
        columns.append([*column, *random.permutation(added)])
    return np.array(columns, int).T


def _likeness(design: Array, sizes: Sequence[int]) -> Array:
    """[settings, runs, runs]. Its product over the settings sums to the design's imbalance."""
    is_same = design.T[:, :, None] == design.T[:, None, :]
    likeness: Array = 1 + ORDER_WEIGHT * (np.array(sizes)[:, None, None] * is_same - 1)
    return likeness


def _improved(design: Array, sizes: Sequence[int], first_free: int) -> Array:
    """Has two runs swap their values of a setting, for as long as that lowers the imbalance."""
    likeness, has_changed = _likeness(design, sizes), first_free < len(design)
    while has_changed:
        has_changed = False
        for k, column in enumerate(design.T):
            otherwise = likeness.prod(0) / likeness[k]
            np.fill_diagonal(otherwise, 0)
            is_same = column[:, None] == column
            crowding = otherwise @ is_same  # [a, b]: how like run a those with b's value are.
            moves = crowding - crowding.diagonal()[:, None] - otherwise
            swaps = np.where(is_same, 0, moves + moves.T)[first_free:, first_free:]
            if swaps.min() < -1e-9:
                a, b = first_free + np.array(np.unravel_index(swaps.argmin(), swaps.shape))
                column[[a, b]], has_changed = column[[b, a]], True
                likeness[k] = _likeness(design[:, [k]], [sizes[k]])[0]
    return design
