import shutil
from itertools import combinations

import numpy as np
import pytest

import main
from dual_net import UserError
from dual_net.loading.load import load_model
from rl_loop.ratings import bradley_terry
from rl_loop.ratings.series import series_in
from rl_loop.run import rating_games
from selfplay.matches.statistics import score_of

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
    covered = [
        f.interval(p, 0).low <= TRUTH[p] <= f.interval(p, 0).high for f in fits for p in range(1, 6)
    ]
    assert 0.93 <= np.mean(covered) <= 0.98


@pytest.mark.parametrize("gap", [40, 100, 200])
def test_choosing_pairs_by_their_results_does_not_stretch_the_scale(gap):
    """Twelve players on `rate`'s default schedule."""
    random, errors, covered = np.random.default_rng(0), [], []
    for _ in range(200):
        points, pairs = np.zeros((12, 12)), [(player, player + 1) for player in range(11)]
        for count in (6, 6, 1, 0):
            for a, b in pairs:
                wins = random.binomial(20, score_of(gap * (a - b)))
                points[a, b] += wins
                points[b, a] += 20 - wins
            fit = bradley_terry.fit(points)
            pairs = bradley_terry.best_pairs(fit, list(combinations(range(12), 2)), count, 20)
        errors.append(fit.interval(11, 0).estimate - 11 * gap)
        covered.append(fit.interval(11, 0).low <= 11 * gap <= fit.interval(11, 0).high)
    assert abs(np.mean(errors)) < 0.4 * np.std(errors)
    assert np.mean(covered) >= 0.92


def test_sweeps_stay_finite_and_two_players_match_the_formula():
    assert 400 < bradley_terry.fit(np.array([[0, 20.0], [0, 0]])).interval(0, 1).estimate < 1000
    fit = bradley_terry.fit(np.array([[0, 7500.0], [2500, 0]]))
    assert score_of(fit.interval(0, 1).estimate) == pytest.approx(0.75, abs=1e-3)


def test_chosen_pairs_are_close_and_varied():
    fit = bradley_terry.fit(
        simulated(np.random.default_rng(0), [(p, p + 1) for p in range(5)], 200)
    )
    pairs = bradley_terry.best_pairs(fit, list(combinations(range(6), 2)), 4, 200)
    assert len(set(pairs)) == 4
    assert (0, 5) not in pairs


@pytest.mark.slow
def test_rate_keeps_its_games_across_calls_runs_and_moves(learned, tmp_path):
    run = shutil.copytree(learned, tmp_path / "run")
    quick = {"readouts": 4, "seed": 1, "workers": 1}
    with pytest.raises(UserError, match="--games 6 or more"):
        main.rate(run, models=3, anchors="random", games=4, **quick)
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
    with pytest.raises(UserError, match=f"There are games at --readouts {quick['readouts']}."):
        main.rate(moved, games=0, readouts=99)
    with pytest.raises(UserError, match=f"Give the run: {moved}$"):
        main.report(moved / "models")


def test_a_model_does_not_count_as_rated_for_its_namesake_in_another_run(learned, tmp_path):
    run = shutil.copytree(learned, tmp_path / "run")
    ours = load_model(run / "models/000002").checksum[: rating_games.IDENTITY_DIGITS]
    names = ["run/models/000002", "other/models/000004"]
    rating_games.store(rating_games.Result(1, [ours, "theirs"], names, 8, 7.5, 2, 1), [run])
    assert [model.name for model in series_in(run, 1, 8).models] == ["000002", "000006"]
