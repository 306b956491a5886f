import itertools

import numpy as np
import pytest

from rl_loop.experiments import findings, plot
from rl_loop.experiments.findings import RatedPoint, RatedRun, Ratings
from rl_loop.experiments.trials import Point
from rl_loop.ratings.bradley_terry import Fit
from selfplay.matches.statistics import ELO_PER_LOGIT
from tests.helpers import read_plan


@pytest.fixture(scope="module")
def plan(tmp_path_factory):
    path = tmp_path_factory.mktemp("plot") / "plan.toml"
    path.write_text("steps = 1\nboard_size = 5\n[arms.base]\n[arms.other]")
    return read_plan(path)


def simulated(random, minutes, seeds=3):
    """The baseline's seeds differ far more than the other arm's, which is 80 Elo ahead."""
    elos, runs = [], {}
    for arm, lead, spread in (("base", 0, 60), ("other", 80, 10)):
        runs[arm] = []
        for _ in range(seeds):
            points = [
                RatedPoint(Point(None, minute, 0, 1), len(elos) + index, 100)
                for index, minute in enumerate(minutes)
            ]
            elos += list(random.normal(lead + 200 * np.log2(minutes), spread))
            runs[arm].append(RatedRun(None, points))
    covariance = np.eye(len(elos)) * (15 / ELO_PER_LOGIT) ** 2
    return Ratings(Fit(np.array(elos) / ELO_PER_LOGIT, covariance), runs)


def test_each_curve_ends_in_the_interval_of_its_verdict(plan):
    random, verdicts = np.random.default_rng(0), set()
    for _ in range(50):
        ratings = simulated(random, [1, 2, 4])
        _, result = findings.arm_results(plan, ratings, {})
        end = ratings.curve("other")[1][-1]
        assert end == pytest.approx((result.elo, result.elo_low, result.elo_high))
        assert ratings.curve("base")[1][-1] == (0, 0, 0)
        verdicts.add(result.verdict)
    assert verdicts == {"better", "cannot tell"}


@pytest.mark.parametrize("minutes", [[0.21, 0.24], [0.3, 0.6, 0.9], [10], [1, 30, 900]], ids=str)
def test_the_axis_can_be_read_and_the_legend_hides_nothing(plan, minutes):
    axes = plot.axes_of(plan, simulated(np.random.default_rng(0), minutes))
    axes.figure.draw_without_rendering()
    labels = [label.get_window_extent() for label in axes.get_xticklabels()]
    assert len(labels) >= 3
    assert not any(a.overlaps(b) for a, b in itertools.pairwise(labels))
    (legend,) = axes.figure.legends
    assert not legend.get_window_extent().overlaps(axes.get_tightbbox())
