import itertools

import numpy as np
import pytest
import tensorflow as tf

import main
from dual_net import UserError, growth, make_estimator, make_input_fn, model_fn
from dual_net.loading.load import load_model
from dual_net.settings import NetworkSettings, TrainSettings
from dual_net.steps.new_network import board_defaults
from selfplay import Predictor
from selfplay.games.go.spec import go_spec
from tests.helpers import planned


def size_of(model):
    network = load_model(model).network
    return network.blocks, network.channels


def test_training_grows_the_network_and_keeps_its_counts(tiny, tmp_path):
    work, first, grown = tmp_path / "work", tmp_path / "first", tmp_path / "grown"
    main.bootstrap(work, first, board_size=5, batch_size=32, growth_samples=640, seed=1)
    assert size_of(first) == (2, 16)
    trained = main.train(work, tiny.games, steps=30, model_save_path=grown, cores=1)
    assert (trained.step, trained.examples, size_of(grown)) == (30, 960, (3, 32))
    assert main.validate(work, tiny.games).loss < main.validate(first, tiny.games).loss
    assert make_estimator(work).params.items() >= {"blocks": 3, "channels": 32}.items()
    plain = tf.estimator.Estimator(model_fn, str(work), params={"board_size": 5})
    assert plain.evaluate(make_input_fn(tiny.holdout), steps=1)["global_step"] == 30
    assert planned(grown, board_size=7).network.channels == NetworkSettings().channels


def test_a_size_that_was_asked_for_holds_from_the_start():
    settings = planned(board_size=5, blocks=3, channels=20)
    assert growth.scheduled(0, settings.network, settings.training) == settings.network


def test_a_deeper_and_wider_heir_gives_the_same_answers(tiny, tmp_path):
    main.bootstrap(tmp_path / "heir", warm_start_from=tiny.second, blocks=5, channels=12)
    assert size_of(tmp_path / "heir") == (5, 12)
    before, after = (Predictor(m).predict("C3 B2") for m in (tiny.second, tmp_path / "heir"))
    for output in ("policy", "value", "score", "ownership"):
        np.testing.assert_allclose(getattr(after, output), getattr(before, output), atol=1e-4)
    with pytest.raises(UserError, match="has --blocks 2"):
        main.bootstrap(tmp_path / "smaller", warm_start_from=tiny.second, blocks=1)


@pytest.mark.parametrize("size", range(5, 20))
def test_every_board_grows_steadily_to_its_full_size(size):
    defaults = board_defaults(go_spec(size)) | {"board_size": size}
    full, training = NetworkSettings.pick(defaults), TrainSettings.pick(defaults)
    stages = [growth.scheduled(2**power, full, training) for power in range(40)]
    assert all(growth.larger(a, b) == b for a, b in itertools.pairwise(stages))
    assert stages[0] != stages[-1] == full


def test_the_documented_defaults_are_those_of_9x9():
    usual = NetworkSettings().as_dict() | TrainSettings().as_dict()
    assert board_defaults(go_spec(9)).items() <= usual.items()
