"""Compares arms, given each run's rating. The unit is the run, since seeds differ.

A rating is noisy for two reasons: the seed, and the matches. The spread of an arm's ratings shows
both. It misses an error that the arm's runs share, as when they have mostly played each other, so
that is added from the fit. The interval is Welch's.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kosumi_support.types import Array
from rl_loop.ratings.fit import Fit
from selfplay.matches import students_t

BETTER, WORSE, CANNOT_TELL = "better", "worse", "cannot tell"
MOST_SEEDS = 100
POWER = 0.8  # The chance that the seeds which are asked for bring a verdict.
LEAST_BOUND = 1.1


class Comparison(NamedTuple):
    gain: float
    margin: float | None  # Half of the 95% interval. One seed gives none.
    verdict: str
    more_seeds: int | None  # For each arm, if it cannot tell and up to MOST_SEEDS have the POWER.


class _Spread(NamedTuple):
    runs: int
    variance: float  # Of the mean rating,
    from_matches: float  # and the part of it that the matches alone would cause.


class _Error(NamedTuple):
    """The standard error of a difference, and its degrees of freedom."""

    size: float
    freedom: float

    @property
    def margin(self) -> float:
        return t_95(self.freedom) * self.size

    @property
    def least_found(self) -> float:
        """The true difference whose interval excludes zero with the chance POWER."""
        return self.margin + students_t.quantile(POWER, self.freedom) * self.size


def t_95(freedom: float) -> float:
    """The two-sided 95% point of Student's t."""
    return students_t.quantile(0.975, freedom)


def _spread(fit: Fit, players: Sequence[int]) -> _Spread:
    runs, covariance = len(players), fit.covariance[np.ix_(players, players)]
    from_matches = max(0.0, (covariance.trace() - covariance.sum() / runs) / (runs - 1))
    # A few ratings may lie closer together than the matches can tell, but only by luck.
    variance = max(float(fit.mean[list(players)].var(ddof=1)), from_matches)
    return _Spread(runs, variance / runs, from_matches / runs)


def _error(spreads: Sequence[_Spread], shared: float, more_seeds: int = 0) -> _Error:
    """With `more_seeds`, what it would shrink to if the spread stayed as it is."""
    parts = [(s.variance * s.runs / (s.runs + more_seeds), s.runs + more_seeds) for s in spreads]
    fewest = min(spread.runs for spread in spreads)
    variance = sum(part for part, _ in parts)
    if not variance:
        return _Error(0.0, 1.0)
    freedom = variance**2 / sum(part**2 / (runs - 1) for part, runs in parts)
    variance += shared * fewest / (fewest + more_seeds)  # More seeds also play more games.
    return _Error(math.sqrt(variance), round(freedom, 2))


def mean_gain(fit: Fit, players: Sequence[int], zero: Sequence[int]) -> float:
    """Against the mean of `zero`."""
    return float(fit.mean[list(players)].mean() - fit.mean[list(zero)].mean()) * fit.measure.scale


def compare(fit: Fit, arm: Sequence[int], baseline: Sequence[int]) -> Comparison:
    """`arm` and `baseline` are players in `fit`, one from each of their runs."""
    gain, scale = mean_gain(fit, arm, baseline), fit.measure.scale
    if min(len(arm), len(baseline)) < 2:
        return Comparison(gain, None, CANNOT_TELL, 2)
    count, spreads = len(fit.mean), [_spread(fit, arm), _spread(fit, baseline)]
    weights = np.bincount(arm, minlength=count) / len(arm)
    weights -= np.bincount(baseline, minlength=count) / len(baseline)
    from_matches = float(weights @ fit.covariance @ weights)
    shared = max(0.0, from_matches - sum(spread.from_matches for spread in spreads))
    margin = scale * _error(spreads, shared).margin
    if abs(gain) > margin:
        return Comparison(gain, margin, BETTER if gain > 0 else WORSE, None)
    counts = range(1, MOST_SEEDS + 1)
    least = abs(gain) / scale
    enough = (more for more in counts if _error(spreads, shared, more).least_found <= least)
    return Comparison(gain, margin, CANNOT_TELL, next(enough, None))


class Curve(NamedTuple):
    cpu_minutes: Array
    strengths: Array


def speedup(arm: Curve, baseline: Curve) -> tuple[float | None, bool]:
    """The baseline's compute over the arm's, to reach the strength that the weaker one ends with.

    So nothing is extrapolated. Also returns whether the ratio is only a bound, because one of
    them was past that strength at its first rated point. A bound that tells nothing gives None.
    """
    level = min(arm.strengths[-1], baseline.strengths[-1])
    (of_arm, arm_was_past), (of_baseline, baseline_was_past) = (
        _compute_to_reach(level, curve) for curve in (arm, baseline)
    )
    if arm_was_past and baseline_was_past:
        return None, False
    ratio, is_bound = of_baseline / of_arm, arm_was_past or baseline_was_past
    if is_bound and (ratio if arm_was_past else 1 / ratio) < LEAST_BOUND:
        return None, False
    return ratio, is_bound


def _compute_to_reach(level: float, curve: Curve) -> tuple[float, bool]:
    """From when on the curve stays at `level` or above. It is linear in the log of compute."""
    below = np.flatnonzero(curve.strengths < level)
    if not len(below):
        return float(curve.cpu_minutes[0]), True
    around = slice(below[-1], below[-1] + 2)
    return math.exp(
        np.interp(level, curve.strengths[around], np.log(curve.cpu_minutes[around]))
    ), False
