"""The statistics, by simulating matches whose truth is known."""

import functools
import math

import numpy as np
import pytest

from selfplay.matches import statistics
from selfplay.matches.statistics import PAIR_SCORES, elo_interval, elo_of, score_of


def pair_odds(elo, opening_bias, draws=0.0):
    """The chances of each pair score, where an opening gives one colour `opening_bias` Elo."""

    def game(bias):
        score = score_of(elo + bias)
        drawn = draws * min(score, 1 - score)
        return [1 - score - drawn / 2, drawn, score - drawn / 2]

    return np.convolve(game(opening_bias), game(-opening_bias))


@pytest.mark.parametrize(
    ("pairs", "odds"),
    [
        (20, pair_odds(0, 0)),
        (20, pair_odds(200, 100)),
        (50, pair_odds(50, 300)),
        (50, pair_odds(-100, 0, draws=0.5)),
        (200, pair_odds(400, 100)),
        (50, np.array([0.4, 0, 0.1, 0, 0.5])),  # Openings that suit one player with either colour.
    ],
)
def test_the_interval_covers_the_truth_about_95_times_in_100(pairs, odds):
    truth, interval = elo_of(odds @ PAIR_SCORES), functools.cache(elo_interval)
    matches = np.random.default_rng(0).multinomial(pairs, odds, 600)
    covered = [interval(tuple(m)).low <= truth <= interval(tuple(m)).high for m in matches]
    assert 0.925 <= np.mean(covered) <= 0.98


@pytest.mark.parametrize("pairs", [1, 2, 20, 5000])
@pytest.mark.parametrize("kind", range(5))
def test_one_sided_matches_have_finite_intervals(pairs, kind):
    counts = [pairs * (index == kind) for index in range(5)]
    elo, mirrored = elo_interval(counts), elo_interval(counts[::-1])
    assert -math.inf < elo.low < elo.estimate < elo.high < math.inf
    assert elo == pytest.approx((-mirrored.estimate, -mirrored.high, -mirrored.low), abs=0.1)


def test_split_pairs_say_more_than_the_same_score_in_whole_pairs():
    assert elo_interval([2, 0, 46, 0, 2]).high < elo_interval([25, 0, 0, 0, 25]).high / 2


@pytest.mark.parametrize("opening_bias", [0, 200])
def test_the_sprt_keeps_its_error_rates(opening_bias):
    random = np.random.default_rng(1)
    low, high = pair_odds(0, opening_bias), pair_odds(100, opening_bias)
    bounds = elo_of(low @ PAIR_SCORES), elo_of(high @ PAIR_SCORES)
    ratio = functools.cache(lambda pairs: statistics.log_likelihood_ratio(pairs, *bounds))

    def verdict(odds):
        pairs = [0] * 5
        for kind in random.choice(5, 2000, p=odds):
            pairs[kind] += 1
            if decided := statistics.sprt_verdict(ratio(tuple(pairs))):
                return decided
        return None

    for odds, right in ((low, "H0"), (high, "H1")):
        assert 0.93 <= np.mean([verdict(odds) == right for _ in range(600)]) < 0.99
