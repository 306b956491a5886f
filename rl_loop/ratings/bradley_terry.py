"""Fits one rating to each player, from games between pairs of them, and picks the next pairs."""

from collections.abc import Sequence

import numpy as np

from kosumi_support.types import Array
from rl_loop.ratings.fit import Fit
from selfplay.matches.statistics import ELO_PER_LOGIT

PRIOR_SPREAD = 30_000 / ELO_PER_LOGIT  # So wide that it only matters for a player without games.
DAMPING = 0.6  # The correction moves with the ratings, so full steps may overshoot.
# Pairs within this gap count as equally even. Otherwise only the gaps that came out too narrow
# would be measured again, and the scale would stretch.
EVEN_GAP = 400 / ELO_PER_LOGIT


def _expected_scores(ratings: Array) -> Array:
    scores: Array = 1 / (1 + np.exp(ratings[None, :] - ratings[:, None]))
    return scores


def fit(points: Array) -> Fit:
    """`points[a, b]` is what a scored against b, with half a point for a draw.

    Newton's method with Firth's correction, without which the gaps come out too wide, the more
    so along a chain of short matches, and a sweep is infinite.
    """
    games, mean = points + points.T, np.zeros(len(points))
    for _ in range(500):
        expected = _expected_scores(mean)
        weights = games * expected * (1 - expected)
        covariance = np.linalg.inv(np.diag(weights.sum(axis=1) + PRIOR_SPREAD**-2) - weights)
        leverage = weights * (np.add.outer(*[covariance.diagonal()] * 2) - 2 * covariance)
        surplus = points - games * expected + leverage * (0.5 - expected)
        step = covariance @ (surplus.sum(axis=1) - mean / PRIOR_SPREAD**2)
        mean += DAMPING * step / max(1.0, np.abs(step).max())
        if np.abs(step).max() < 1e-5:
            break
    return Fit(mean, covariance)


def linked(points: Array) -> Array:
    """[a, b]: whether a chain of games joins the two, without which they cannot be compared."""
    reach: Array = (points + points.T + np.eye(len(points))) > 0
    for _ in range(len(points).bit_length()):
        reach = reach @ reach
    return reach


def best_pairs(
    current: Fit, candidates: Sequence[tuple[int, int]], count: int, games: int
) -> list[tuple[int, int]]:
    """The matches of `games` games that teach most: evenly matched, and uncertain in their gap."""
    a, b = np.transpose(candidates)
    gaps = np.maximum(np.abs(current.mean[a] - current.mean[b]), EVEN_GAP)
    information = games / (2 + 2 * np.cosh(gaps))  # games * p * (1 - p)
    covariance, pairs = current.covariance, []
    for _ in range(count):
        gains = information * np.maximum(
            0, covariance[a, a] + covariance[b, b] - 2 * covariance[a, b]
        )
        best = int(gains.argmax())
        pairs.append(candidates[best])
        # What this match will have told, so that the next one asks something else.
        shift = covariance[a[best]] - covariance[b[best]]
        covariance = covariance - np.outer(shift, shift) * information[best] / (1 + gains[best])
    return pairs
