"""Elo from paired games, with its interval and a sequential test; and a lone player's mean return.

The two games of an opening are not independent, so the unit is the pair: `pairs[k]` counts the
pairs in which a player scored k half-points out of four.
"""

import math
from collections.abc import Callable, Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from kosumi_support.types import Array
from selfplay.matches import students_t

PAIR_SCORES = np.linspace(0, 1, 5)
Z_95 = NormalDist().inv_cdf(0.975)
SPRT_ERROR = 0.05
SPRT_BOUND = math.log((1 - SPRT_ERROR) / SPRT_ERROR)
ELO_PER_LOGIT = 400 / math.log(10)


class Interval(NamedTuple):
    estimate: float
    low: float
    high: float


def elo_of(score: float) -> float:
    return ELO_PER_LOGIT * math.log(score / (1 - score))


def score_of(elo: float) -> float:
    return 1 / (1 + math.exp(-elo / ELO_PER_LOGIT))


def elo_interval(pairs: Sequence[int]) -> Interval:
    """The Elo difference, with the 95% interval of a likelihood-ratio test on the pairs.

    Half a drawn game is added to the estimate, so that it stays finite after a sweep.
    """
    counts = np.asarray(pairs, float)
    mean = float(counts @ PAIR_SCORES / counts.sum())
    estimate = float((counts @ PAIR_SCORES + 0.125) / (counts.sum() + 0.25))
    best = _log_likelihood(counts, mean)

    def plausible(score: float) -> bool:
        return 2 * (best - _log_likelihood(counts, score)) <= Z_95**2

    # A sweep rules out nothing beyond it; that end is put where a sweep would be 97.5% likely.
    margin = 1 - 0.975 ** (1 / (2 * counts.sum()))
    low = max(_edge(plausible, mean, 0.0), margin)
    high = min(_edge(plausible, mean, 1.0), 1 - margin)
    return Interval(elo_of(estimate), elo_of(min(low, estimate)), elo_of(max(high, estimate)))


def mean_interval(values: Sequence[float]) -> Interval:
    """The mean of at least two, with Student's 95% interval."""
    mean, error = float(np.mean(values)), float(np.std(values, ddof=1)) / math.sqrt(len(values))
    margin = students_t.quantile(0.975, len(values) - 1) * error
    return Interval(mean, mean - margin, mean + margin)


def share_interval(count: int, total: int) -> Interval:
    """A share, with Wilson's 95% interval."""
    spread = Z_95**2
    middle = (count + spread / 2) / (total + spread)
    margin = Z_95 * math.sqrt(count * (total - count) / total + spread / 4) / (total + spread)
    return Interval(count / total, max(0.0, middle - margin), min(1.0, middle + margin))


def leads(returns: Sequence[float]) -> list[float]:
    """A's over B, in each round of a game for one."""
    return [a - b for a, b in zip(returns[::2], returns[1::2], strict=True)]


def share_by_returns(returns: Sequence[float]) -> float:
    """The share of the rounds that A would win if its leads were normal.

    Unlike the share that it did win, this is above a half just when its mean return is the higher.
    """
    mean, spread = float(np.mean(leads(returns))), float(np.std(leads(returns)))
    return NormalDist().cdf(mean / spread) if spread else float(1 + np.sign(mean)) / 2


def return_text(value: float, sign: str = "") -> str:
    """With a `sign` of +, a gain shows as one."""
    return f"{value:{sign},.0f}" if abs(value) >= 100 else f"{value:{sign}.3g}"


def log_likelihood_ratio(pairs: Sequence[int], elo0: float, elo1: float) -> float:
    """The generalised ratio of "the difference is elo1" to "it is elo0"."""
    counts = np.asarray(pairs, float)
    return _log_likelihood(counts, score_of(elo1)) - _log_likelihood(counts, score_of(elo0))


def sprt_verdict(ratio: float) -> str | None:
    return "H1" if ratio >= SPRT_BOUND else "H0" if ratio <= -SPRT_BOUND else None


def _log_likelihood(counts: Array, mean: float) -> float:
    """Of the likeliest distribution of pair scores that has this mean, up to a constant.

    That distribution is counts / (1 + t * (score - mean)), with t as large in size as the
    likelihood wants and no probability negative (Owen's empirical likelihood, on a bounded scale).
    """
    if not 0 < mean < 1:
        return 0.0 if counts @ PAIR_SCORES == mean * counts.sum() else -math.inf
    seen = [(n, s - mean) for n, s in zip(counts.tolist(), PAIR_SCORES.tolist(), strict=True) if n]
    tilt = _edge(
        lambda t: sum(n * gap / (1 + t * gap) for n, gap in seen) > 0, -1 / (1 - mean), 1 / mean
    )
    return -sum(n * math.log1p(tilt * gap) for n, gap in seen)


def _edge(holds: Callable[[float], bool], inside: float, outside: float) -> float:
    """Where `holds` turns false between two points, by bisection."""
    for _ in range(30):
        middle = (inside + outside) / 2
        inside, outside = (middle, outside) if holds(middle) else (inside, middle)
    return (inside + outside) / 2
