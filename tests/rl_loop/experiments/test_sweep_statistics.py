"""A sweep's design and fit, against counting and against simulated runs with known effects."""

import itertools
from collections import Counter

import numpy as np
import pytest

from rl_loop.experiments.sweeps import design
from rl_loop.experiments.sweeps.effects import Effects
from rl_loop.experiments.sweeps.sweep import RATING_GAMES
from rl_loop.ratings import bradley_terry
from selfplay.matches.statistics import score_of

TWELVE = [2] * 12


def counts(rows):
    return Counter(map(tuple, rows.tolist()))


def rated(random, elos, games=RATING_GAMES):
    """Each run plays about so many games, evenly against the others."""
    each = games // (len(elos) - 1)
    won = np.triu(random.binomial(each, np.vectorize(score_of)(np.subtract.outer(elos, elos))), 1)
    return bradley_terry.fit(won + np.tril(each - won.T, -1.0))


@pytest.mark.parametrize(("runs", "copies"), [(12, {1}), (24, {2}), (32, {2, 3})])
def test_runs_that_cover_the_grid_run_all_of_it(runs, copies):
    found = counts(design.choose([2, 3, 2], runs))
    assert (len(found), found.total(), set(found.values())) == (12, runs, copies)


@pytest.mark.parametrize(
    ("sizes", "runs"), [(TWELVE, 32), ([2] * 5, 16), ([2, 3, 4, 2, 3], 24), ([3] * 4, 11)]
)
def test_a_part_of_the_grid_is_balanced(sizes, runs):
    rows = design.choose(sizes, runs)
    assert len(counts(rows)) == runs
    assert design.tells_all_apart(rows, sizes)
    for column in rows.T:
        assert np.ptp(np.bincount(column)) <= 1
    for pair in itertools.combinations(range(len(sizes)), 2):
        assert np.ptp(list(counts(rows[:, pair]).values())) <= 2


def test_more_runs_or_a_further_value_keep_the_earlier_runs():
    first = design.choose([2] * 4, 8).tolist()
    assert len(counts(more := design.choose([2] * 4, 16, first))) == 16
    wider = design.choose([3, 2, 2, 2], 12, first)
    assert more[:8].tolist() == wider[:8].tolist() == first
    assert np.bincount(wider[:, 0]).tolist() == [4, 4, 4]
    # With no run to spare for the new value, the design has to begin again.
    assert design.tells_all_apart(design.choose([3, 2, 2, 2], 8, first), [3, 2, 2, 2])


@pytest.mark.slow
def test_the_intervals_hold_and_32_runs_find_30_elo_among_12_settings():
    random, rows = np.random.default_rng(0), design.choose(TWELVE, 32)
    covered, found, false_pairs = [], [], []
    for number in range(360):
        truth = 30 * np.eye(12)[number % 12]
        fitted = Effects(rows, TWELVE, rated(random, random.normal(rows @ truth, 25)))
        estimates = [values[1] for values in fitted.of_values]
        covered += [
            abs(e.gain - true) <= e.margin() for e, true in zip(estimates, truth, strict=True)
        ]
        found.append(estimates[number % 12].gain > estimates[number % 12].margin())
        false_pairs.append(bool(fitted.interactions))
    assert 0.94 <= np.mean(covered) <= 0.97
    assert np.mean(found) >= 0.8
    assert np.mean(false_pairs) <= 0.07  # The draws add 0.02.


def test_a_pair_that_interacts_is_named_and_chosen_together():
    """Each of the first two settings gains alone, and on average, but both together lose."""
    random, rows = np.random.default_rng(0), design.choose([2, 2, 3], 24)
    a, b, c = rows.T
    truth = 200 * a + 150 * b - 250 * a * b + 60 * (c == 2)
    fitted = Effects(rows, [2, 2, 3], rated(random, random.normal(truth, 10)))
    ((settings, values, estimate),) = fitted.interactions
    assert (settings, values, fitted.pairs_shown) == ((0, 1), (1, 1), 3)
    assert estimate.gain == pytest.approx(-250, abs=estimate.margin())
    assert fitted.of_values[1][1].gain > 0
    assert fitted.best() == [1, 0, 2]


def test_a_value_whose_runs_all_failed_has_no_elo_and_is_not_the_best():
    rows = design.choose([3, 2], 12)
    rows = rows[rows[:, 0] != 1]
    fitted = Effects(rows, [3, 2], rated(np.random.default_rng(0), -100 * rows.sum(axis=1)))
    assert fitted.of_values[0][1] is None
    assert fitted.of_values[0][2].gain == pytest.approx(-200, abs=40)
    assert fitted.best() == [0, 0]


def test_without_a_run_to_spare_there_is_no_interval():
    fitted = Effects(
        design.choose([2], 2), [2], rated(np.random.default_rng(0), np.array([0, 200]))
    )
    assert fitted.of_values[0][1].margin() is None
    assert fitted.best() == [1]
