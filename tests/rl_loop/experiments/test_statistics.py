import itertools

import numpy as np
import pytest

from rl_loop.experiments import statistics
from rl_loop.experiments.statistics import Curve
from rl_loop.ratings import bradley_terry
from selfplay.matches.statistics import ELO_PER_LOGIT, score_of


def simulated(random, seeds, spread, lead=0, within=40, between=40):
    """Two arms whose runs differ by `spread` Elo, with so many games for each pair of runs."""
    truth = random.normal(np.repeat([lead, 0], seeds), spread)
    points = np.zeros((2 * seeds, 2 * seeds))
    for a, b in itertools.combinations(range(2 * seeds), 2):
        games = within if a // seeds == b // seeds else between
        points[a, b] = random.binomial(games, score_of(truth[a] - truth[b]))
        points[b, a] = games - points[a, b]
    return statistics.compare(bradley_terry.fit(points), range(seeds), range(seeds, 2 * seeds))


@pytest.mark.parametrize(
    "how",
    [
        {"seeds": 2, "spread": 100},
        {"seeds": 3, "spread": 0},
        {"seeds": 3, "spread": 80},
        {"seeds": 5, "spread": 80},
        {"seeds": 3, "spread": 10, "within": 400, "between": 4},
    ],
    ids=str,
)
@pytest.mark.slow
def test_equal_arms_get_a_winner_one_time_in_twenty_at_most(how):
    random = np.random.default_rng(0)
    verdicts = [simulated(random, **how).verdict for _ in range(400)]
    assert 1 - verdicts.count("cannot tell") / len(verdicts) <= 0.06  # The draws add 0.01.


def test_a_real_lead_is_found_and_lies_in_the_interval():
    random = np.random.default_rng(0)
    found = [simulated(random, 3, 20, lead=150) for _ in range(100)]
    assert sum(one.verdict == "better" for one in found) >= 90
    assert sum(abs(one.gain - 150) <= one.margin for one in found) >= 93
    assert simulated(random, 3, 20, lead=-300).verdict == "worse"
    assert simulated(random, 1, 20, lead=300)[1:3] == (None, "cannot tell")


def ratings_of(elos):
    """As if the matches had measured each run exactly."""
    return bradley_terry.Fit(np.ravel(elos) / ELO_PER_LOGIT, np.zeros((np.size(elos),) * 2))


def compared(elos):
    seeds = len(elos[0])
    return statistics.compare(ratings_of(elos), range(seeds), range(seeds, 2 * seeds))


@pytest.mark.parametrize("lead", [30, 60, 100])
def test_the_seeds_that_it_asks_for_settle_four_cases_in_five(lead):
    """The first three seeds show exactly the true lead, and the true spread of 60 Elo."""
    random, means = np.random.default_rng(0), np.array([[lead], [0]])
    seeds = 3 + compared(means + np.array([-60, 0, 60])).more_seeds
    verdicts = [compared(random.normal(means, 60, (2, seeds))).verdict for _ in range(500)]
    assert 0.76 <= verdicts.count("better") / len(verdicts) <= 0.88


@pytest.mark.parametrize(("freedom", "table"), [(1, 12.706), (4, 2.776), (30, 2.042), (1e5, 1.96)])
def test_students_t_matches_the_tables(freedom, table):
    assert statistics.t_95(freedom) == pytest.approx(table, abs=2e-3)


def test_the_speedup_is_the_shift_between_the_curves():
    minutes = np.array([1.0, 2, 4, 8])

    def curve(factor):
        return Curve(minutes, 200 * np.log2(factor * minutes))

    assert statistics.speedup(curve(1.4), curve(1)) == (pytest.approx(1.4), False)
    assert statistics.speedup(curve(1), curve(3)) == (pytest.approx(1 / 3), False)
    assert statistics.speedup(curve(20), curve(1)) == (pytest.approx(8), True)
    only_ends = (Curve(minutes[-1:], np.array([elo])) for elo in (100, 0))
    assert statistics.speedup(*only_ends) == (None, False)


@pytest.mark.parametrize(
    ("arm", "baseline", "wanted"),
    [
        ([-300, -100, 20, 10], [-300, -100, 20, 0], 1.0),
        ([-400, -200, 0, 60], [-100, 0, 5, 0], 0.5),
        ([3, 6, 4, 5], [4, 7, 2, 0], None),
    ],
)
def test_an_arm_that_has_levelled_off_is_charged_only_until_it_did(arm, baseline, wanted):
    curves = (Curve(np.array([1.0, 2, 4, 8]), np.array(elos)) for elos in (arm, baseline))
    assert statistics.speedup(*curves) == (wanted and pytest.approx(wanted), False)
