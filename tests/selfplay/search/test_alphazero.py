import math

import numpy as np
import pytest

from dual_net.settings import NetworkSettings
from selfplay.actors.actor import Actor
from selfplay.actors.machine_share import MachineShare
from selfplay.actors.messages import Assignment
from selfplay.actors.warm_up import flat_model
from selfplay.game.interface import Game
from selfplay.search import alphazero
from selfplay.settings import PlaySettings


def play(games=8, **settings):
    model = flat_model(NetworkSettings(board_size=5))
    settings = PlaySettings(**{"readouts": 16, "komi_share": 0, "decided_share": 1} | settings)
    assignment = Assignment(Game(model.network.spec), settings, 0.0, 1)
    played = Actor(assignment, MachineShare(games), model, range(games)).play(math.inf)
    return sorted(played, key=lambda game: game.id)


def targets(games):
    return np.concatenate([game.rows["pi"] for game in games]).tolist()


@pytest.mark.parametrize("alpha", [0.03, 1.0, 5.0])
def test_the_noise_is_distributed_as_numpys_gamma(alpha):
    state = np.ones(1, np.uint64)
    ours = np.array([alphazero.gamma(alpha, state) for _ in range(20_000)])
    quantiles = np.quantile(np.random.default_rng(0).gamma(alpha, size=10**5), [0.1, 0.5, 0.9])
    assert [(ours <= q).mean() for q in quantiles] == pytest.approx([0.1, 0.5, 0.9], abs=0.015)


def test_pucts_targets_are_visit_counts_and_its_games_differ_by_noise_and_sampling():
    def openings(**settings):
        return {game.rows["x"][3].tobytes() for game in play(search="puct", **settings)}

    visits = 16 * np.array([game.rows["pi"][0] for game in play(search="puct")])
    assert np.array_equal(visits, visits.round())
    assert (visits.sum(axis=1) == 16).all()
    assert len(openings(dirichlet_share=0, sampled_moves=0)) == 1
    assert len(openings(sampled_moves=0)) > 4
    assert len(openings(dirichlet_share=0)) > 4


@pytest.mark.parametrize(
    "change",
    [{"c_puct": 5}, {"fpu_reduction": 2}, {"c_visit": 0}, {"c_scale": 1}, {"score_share": 0.9}],
    ids=str,
)
def test_each_constant_of_the_search_changes_its_targets(change):
    assert targets(play(readouts=64, **change)) != targets(play(readouts=64))


def test_td_lambda_moves_the_value_target_from_the_search_to_the_outcome():
    (own,), (final,) = play(1, td_lambda=0), play(1, td_lambda=1)
    assert own.rows["search_value"][0] == 0
    assert (final.rows["search_value"] == final.outcome).all()


def test_random_moves_open_a_game_and_are_not_recorded():
    unrecorded = {game.moves - len(game.rows) for game in play(40, random_moves=3, readouts=2)}
    assert unrecorded == {0, 1, 2, 3}
    assert all(len(game.rows) for game in play(random_moves=1000, readouts=2))
