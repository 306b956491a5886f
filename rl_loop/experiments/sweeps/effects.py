"""What each value is worth, by least squares on the ratings of a sweep's runs.

What the fit leaves unexplained shows how much a run varies by its seed and by its matches. As in a
comparison of arms, any error that the ratings share is added from their own fit.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from kosumi_support.types import Array
from rl_loop.experiments.sweeps.design import terms
from rl_loop.ratings.fit import Fit
from selfplay.matches import students_t

FALSE_ALARMS = 0.05  # For an interval, and for all the pairs of settings together.


class Estimate(NamedTuple):
    gain: float
    error: float | None  # The standard error, if any runs are left over to show it,
    freedom: int  # and how many are.

    def margin(self, false_alarms: float = FALSE_ALARMS) -> float | None:
        if self.error is None:
            return None
        return students_t.quantile(1 - false_alarms / 2, self.freedom) * self.error


class Interaction(NamedTuple):
    """What two values gain together, beyond the sum of their gains alone."""

    settings: tuple[int, int]
    values: tuple[int, int]
    estimate: Estimate


class Effects:
    """`ratings` has a player for each row of `design`."""

    def __init__(self, design: Array, sizes: Sequence[int], ratings: Fit) -> None:
        self._design, self._sizes = design, sizes
        self._strengths = ratings.measure.scale * ratings.mean
        self._covariance = ratings.measure.scale**2 * ratings.covariance
        estimates = iter(self._fit(terms(design, sizes))[1:])
        # By setting and value. It is None where the runs that ended cannot tell it from others.
        self.of_values = [
            [Estimate(0.0, 0.0, 1), *itertools.islice(estimates, size - 1)] for size in sizes
        ]
        shown = list(self._interactions())
        self.pairs_shown = len({each.settings for each in shown})
        self.interactions = [each for each in shown if _is_sure(each.estimate, among=len(shown))]

    def best(self) -> list[int]:
        """The best value of each setting. Those of a pair that interacts are chosen together."""
        known = [{v: e.gain for v, e in enumerate(values) if e} for values in self.of_values]
        best = [max(gains, key=gains.__getitem__) for gains in known]
        pairs = list(dict.fromkeys(each.settings for each in self.interactions))
        weights = np.linalg.lstsq(self._terms_with(self._design, pairs), self._strengths, None)[0]
        for a, b in pairs:
            rows = np.tile(best, (len(known[a]) * len(known[b]), 1))
            rows[:, [a, b]] = list(itertools.product(known[a], known[b]))
            best = rows[np.argmax(self._terms_with(rows, pairs) @ weights)].tolist()
        return best

    def _terms_with(self, design: Array, pairs: Sequence[tuple[int, int]]) -> Array:
        both = (
            np.all(design[:, pair] == values, axis=1, keepdims=True)
            for pair in pairs
            for values in self._values_of(pair)
        )
        return np.hstack([terms(design, self._sizes), *both])

    def _values_of(self, pair: tuple[int, int]) -> list[tuple[int, int]]:
        return list(
            itertools.product(range(1, self._sizes[pair[0]]), range(1, self._sizes[pair[1]]))
        )

    def _interactions(self) -> Iterator[Interaction]:
        """Each pair is added to the fit on its own, since the runs are too few for all at once."""
        for pair in itertools.combinations(range(len(self._sizes)), 2):
            values, estimates = (
                self._values_of(pair),
                self._fit(self._terms_with(self._design, [pair])),
            )
            for of_pair, estimate in zip(values, estimates[-len(values) :], strict=True):
                if estimate and estimate.error is not None:
                    yield Interaction(pair, of_pair, estimate)

    def _fit(self, x: Array) -> list[Estimate | None]:
        """For each column of `x`. That of the constant means nothing."""
        weights = np.linalg.pinv(x, 1e-9)  # [terms, runs]
        gains, is_known = weights @ self._strengths, np.isclose((weights @ x).diagonal(), 1)
        unexplained = np.eye(len(x)) - x @ weights
        if not (freedom := round(unexplained.trace())):
            errors = [None] * len(gains)
        else:
            spread = np.sum((unexplained @ self._strengths) ** 2) / freedom
            from_matches = np.trace(unexplained @ self._covariance) / freedom
            squares = np.sum(weights**2, axis=1)
            shared = np.sum(weights @ self._covariance * weights, axis=1) - from_matches * squares
            # A few ratings may lie closer together than the matches can tell, but only by luck.
            variances = max(spread, from_matches) * squares + np.maximum(shared, 0)
            errors = np.sqrt(variances).tolist()
        rows = zip(gains.tolist(), errors, is_known, strict=True)
        return [Estimate(gain, error, freedom) if known else None for gain, error, known in rows]


def _is_sure(estimate: Estimate, among: int) -> bool:
    """Bonferroni's correction allows for how many are looked at."""
    return abs(estimate.gain) > (estimate.margin(FALSE_ALARMS / among) or math.inf)
