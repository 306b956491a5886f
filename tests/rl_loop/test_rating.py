import shutil

import numpy as np
import pytest

import main
from rl_loop import bradley_terry
from selfplay.statistics import score_of

TRUTH = [0, 150, 330, 400, 420, 700]


def simulated(random, pairs, games=30):
    points = np.zeros((6, 6))
    for a, b in pairs:
        wins = random.binomial(games, score_of(TRUTH[a] - TRUTH[b]))
        points[a, b] += wins
        points[b, a] += games - wins
    return points


def test_the_intervals_cover_the_true_ratings():
    random, pairs = (
        np.random.default_rng(0),
        [(a, b) for a in range(6) for b in range(a + 1, min(a + 3, 6))],
    )
    fits = [bradley_terry.fit(simulated(random, pairs)) for _ in range(400)]
    covered = [f.elo(p, 0).low <= TRUTH[p] <= f.elo(p, 0).high for f in fits for p in range(1, 6)]
    assert 0.93 <= np.mean(covered) <= 0.98


def test_sweeps_stay_finite_and_two_players_match_the_formula():
    assert 400 < bradley_terry.fit(np.array([[0, 20.0], [0, 0]])).elo(0, 1).estimate < 1000
    fit = bradley_terry.fit(np.array([[0, 7500.0], [2500, 0]]))
    assert score_of(fit.elo(0, 1).estimate) == pytest.approx(0.75, abs=1e-3)


def test_chosen_pairs_are_close_and_varied():
    fit = bradley_terry.fit(
        simulated(np.random.default_rng(0), [(p, p + 1) for p in range(5)], 200)
    )
    pairs = bradley_terry.best_pairs(fit, list(range(6)), 4, 200)
    assert len(set(pairs)) == 4
    assert (0, 5) not in pairs


def test_rate_keeps_its_games_across_calls_runs_and_moves(learned, tmp_path):
    run = shutil.copytree(learned, tmp_path / "run")
    quick = {"readouts": 4, "seed": 1, "workers": 1}
    first = main.rate(run, models=3, anchors="random", games=120, **quick)
    ratings = {rating.player: rating for rating in first.ratings}
    assert (first.games, first.new_games, len(ratings)) == (120, 120, 4)
    assert ratings["random"].elo == 0
    assert ratings[first.best].elo_low > 100
    assert not first.best.endswith("bootstrap")

    lines = (run / "ratings.jsonl").read_text()
    moved = shutil.move(run, tmp_path / "moved")
    other = shutil.copytree(learned, tmp_path / "other", ignore=shutil.ignore_patterns("000006.*"))
    second = main.rate(moved, other, models=1, games=40, **quick)
    assert (second.games, second.new_games) == (160, 40)
    assert (moved / "ratings.jsonl").read_text().startswith(lines)
    assert {str(other / "models/000005"), str(moved / "models/000006"), "random"} <= {
        rating.player for rating in second.ratings
    }
    assert main.rate(moved, other, games=0, **quick).games == 160
