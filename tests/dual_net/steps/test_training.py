import logging
import math
import shutil

import numpy as np
import pytest
from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator

import dual_net
import main
from dual_net import RunError, UserError, losses, optimizer
from dual_net.data import input_fn, schema
from dual_net.data.replay_buffer import ReplayBuffer, window_size
from dual_net.directories import path_kinds
from dual_net.inference.evaluator import Evaluator
from dual_net.loading.load import load_model
from dual_net.settings import NetworkSettings, TrainSettings
from dual_net.training import checkpoints
from kosumi_support.tf import tf
from selfplay.game.interface import Game
from selfplay.games.go import rules
from selfplay.games.go.planes import planes_of
from selfplay.games.go.spec import go_spec
from selfplay.search.batch import SearchBatch
from selfplay.search.variations import variations
from tests.helpers import TINY, contents, plain_examples, random_game, write_minigo_records

SPEC = go_spec(5)


def test_the_values_sign_holds_from_record_to_search_for_both_colours(tmp_path):
    """Black wins every game in the records, by 10 points, and owns the board."""
    network, random = NetworkSettings(board_size=5), np.random.default_rng(0)
    x = np.array(
        [planes_of(b, network.spec) for _ in range(30) for b, _ in random_game(5, random, 12)]
    )
    targets = {"outcome": 1, "search_value": 1, "score": 10, "ownership": np.ones(25)}
    arrays = {name: np.array([value] * len(x)) for name, value in targets.items()}
    arrays |= {"x": x, "pi": np.full((len(x), 26), 1 / 26)}
    dual_net.write_records(tmp_path / "won.tfrecord.zz", arrays)
    dual_net.bootstrap(tmp_path / "work", seed=0, **TINY)
    main.train(tmp_path / "work", tmp_path, steps=300, model_save_path=tmp_path / "model", cores=1)

    evaluator = Evaluator(load_model(tmp_path / "model"))
    for board, _ in random_game(5, random, 4):
        answer = evaluator(planes_of(board, network.spec)[None])
        assert answer.value[0] * board.to_play > 0.8
        assert 5 < answer.score[0] * board.to_play < 15
        assert (
            evaluator.ownership(planes_of(board, network.spec)[None]).mean() * board.to_play > 0.3
        )
        searches = SearchBatch(Game(SPEC), 1, 8)
        searches.set_state(0, board, 0, in_selfplay=True)
        searches.begin(0, 8, 4)
        while not searches.finished()[0]:
            searches.step(evaluator)
        assert variations(searches.tree(0))[0].value * board.to_play > 0.8
    assert board.to_play == rules.BLACK


@pytest.mark.slow
def test_the_network_can_overfit_one_batch(tiny, tmp_path):
    batch = next(input_fn.read_rows(sorted(tiny.games.iterdir()), SPEC))[::23][:16]
    batch["pi"] = np.eye(26)[batch["pi"].argmax(axis=1)]
    batch["search_value"] = np.nan
    features, labels = input_fn.split(schema.columns(batch))
    once = lambda: tf.data.Dataset.from_tensors((features, labels))  # noqa: E731
    params = TINY | {"channels": 16, "learning_rate": 0.01}
    estimator = tf.estimator.Estimator(dual_net.model_fn, str(tmp_path), params=params)
    figures = estimator.train(lambda: once().repeat(), steps=300).evaluate(once)
    assert figures["policy_accuracy_top_1"] > 0.9
    assert figures["value_cost"] < 0.15


def test_costs_are_the_formulas_and_absent_targets_weigh_nothing():
    outputs = {
        "policy_logits": tf.math.log([[0.5, 0.25, 0.15, 0.1]] * 3),
        "value_logit": tf.constant([math.log(3)] * 3),  # The mover wins three times in four.
    }
    labels = {
        "pi": tf.constant([[1.0, 0, 0, 0], [0, 0, 1.0, 0], [0, 0, 0, 0]]),
        "outcome": tf.constant([1.0, math.nan, 1.0]),
        "search_value": tf.constant([0.0, math.nan, math.nan]),
        "weight": tf.constant([1.0, 3.0, 2.0]),
    }
    measures = losses.measure(
        outputs, labels, tf.constant([1.0, 1.0, -1.0]), 0.5, NetworkSettings().spec
    )
    blended, lost = -0.75 * math.log(0.75) - 0.25 * math.log(0.25), -math.log(0.25)
    assert {name: float(measure.mean()) for name, measure in measures.items()} == pytest.approx(
        {
            "policy_cost": -(math.log(0.5) + 3 * math.log(0.15)) / 4,
            "policy_entropy": -sum(p * math.log(p) for p in (0.5, 0.25, 0.15, 0.1)),
            "policy_accuracy_top_1": 0.25,
            "policy_accuracy_top_3": 1.0,
            "value_cost": (blended + 2 * lost) / 3,
        }
    )


def test_a_flat_policy_gets_no_credit_for_its_ties():
    outputs = {"policy_logits": tf.zeros([4, 4]), "value_logit": tf.zeros(4)}
    measures = losses.measure(outputs, {"pi": tf.eye(4)}, tf.ones(4), 0.5, NetworkSettings().spec)
    assert float(measures["policy_accuracy_top_3"].mean()) == 0


def test_muon_orthogonalises():
    matrices = np.random.default_rng(0).normal(size=(2, 72, 8)) * np.logspace(0, 1.5, 8)
    (factors,) = optimizer.orthogonalizers([tf.constant(matrices, tf.float32)])
    singular = np.linalg.svd(matrices @ factors.numpy())[1]
    assert 0.6 < singular.min() < singular.max() < 1.3


def test_validation_reads_each_example_once_at_any_batch_size(tiny, work):
    results = [vars(main.validate(work, tiny.holdout, batch_size=size)) for size in (7, 4096)]
    twice = main.validate(tiny.second, tiny.holdout, tiny.holdout / "*.zz")
    estimated = dual_net.make_estimator(work, batch_size=50).evaluate(
        dual_net.make_input_fn(tiny.holdout)
    )
    assert results[0]["examples"] == twice.examples == len(plain_examples(tiny.holdout))
    estimated["loss"] = estimated.pop("total_loss")
    for name in estimated.keys() - {"global_step"}:
        wanted = pytest.approx(estimated[name], rel=1e-4)
        assert results[0][name] == wanted
        assert results[1][name] == wanted
        assert getattr(twice, name) == wanted


def test_training_lowers_the_holdout_loss_and_draws_curves(tiny, work):
    before = dual_net.validate(work, tiny.holdout, checkpoint_name="model.ckpt-0", name="held")
    after = main.validate(work, tiny.holdout, validate_name="held")
    assert (before.step, after.step) == (0, 60)
    assert after.loss < before.loss
    for folder, steps in ((work, [50, 60]), (work / "eval_held", [0, 60])):
        events = EventAccumulator(str(folder), {"tensors": 0}).Reload().Tensors("policy_cost")
        assert [event.step for event in events] == steps


def test_batches_mix_games_and_symmetries(tiny):
    dataset = dual_net.make_input_fn([tiny.games, tiny.holdout])(
        "train", TINY | {"batch_size": 256}
    )
    features, labels = next(dataset.as_numpy_iterator())
    stored = {example["x"].bytes_list.value[0] for example in plain_examples(tiny.games)}
    assert len(set(labels["score"])) > 10
    assert np.mean(labels["score"][1:] == labels["score"][:-1]) < 0.4
    assert 0.05 < np.mean([x.tobytes() in stored for x in features["x"]]) < 0.4
    assert not labels["holdout"].any()


def test_train_takes_steps_for_new_records_only_and_skips_holdout(tiny, work, tmp_path, caplog):
    with caplog.at_level(logging.INFO, "kosumi"):
        played = main.selfplay(tiny.second, tmp_path / "new", games=5, readouts=2, workers=1)
        first = main.train(work, tiny.games, tmp_path / "new", tiny.holdout, reuse=2, cores=1)
        moved = shutil.move(tmp_path / "new", tmp_path / "moved")
        again = main.train(work, tiny.games, moved)
    still_owed = len(plain_examples(tiny.games)) - 60 * 32 / TrainSettings().reuse
    assert first.steps == math.ceil(2 * (still_owed + played.positions) / 32)
    assert (first.step, first.examples) == (60 + first.steps, 32 * first.steps)
    assert (again.step, again.steps) == (first.step, 0)
    assert "marked as holdout" in caplog.text
    assert "No record is new" in caplog.text
    with pytest.raises(UserError, match="holdout"):
        main.train(work, tiny.holdout, steps=1)


def test_training_continues_the_optimiser_and_schedule(tiny, work):
    _, before = checkpoints.newest(work)
    result = main.train(work, tiny.games, max_steps=61, decay_samples=960, cores=1)
    _, after = checkpoints.newest(work)
    rate = TrainSettings().learning_rate * 2 ** -TrainSettings().decay_power
    assert result.costs["learning_rate"] == pytest.approx(rate)
    assert after["beta2_power"] == pytest.approx(0.99 * before["beta2_power"])
    assert (before["samples"], after["samples"]) == (60 * 32, 61 * 32)
    assert not np.allclose(after["average/stem_norm/moving_variance"], 1, atol=0.1)


def test_minigos_records_train_alone_and_among_ours(agz, tmp_path):
    work = shutil.copytree(agz.work, tmp_path / "work")
    theirs = write_minigo_records(tmp_path / "theirs" / "0.tfrecord.zz", 50)
    main.selfplay(agz.model, tmp_path / "ours", games=2, readouts=2, workers=1)
    alone, ours, mixed = (main.validate(work, p) for p in (theirs, tmp_path / "ours", tmp_path))
    assert (alone.examples, alone.ownership_cost, alone.score_cost) == (50, None, None)
    assert mixed.examples == 50 + ours.examples
    assert mixed.ownership_cost == pytest.approx(ours.ownership_cost)
    assert main.train(work, tmp_path, steps=3).costs["ownership_cost"] > 0


def test_records_that_do_not_fit_name_the_flags_that_would(tiny, tmp_path):
    nine = write_minigo_records(tmp_path / "9.tfrecord.zz", 3, size=9)
    before = contents(tiny.work)
    for command in (main.train, main.validate):
        with pytest.raises(UserError, match="--board_size 9 --features agz"):
            command(tiny.work, tiny.games, nine)
    assert contents(tiny.work) == before


def test_a_generators_own_error_comes_through_and_its_steps_are_kept(tiny, work):
    def examples():
        yield from dual_net.read_records(tiny.games, ["x", "pi"]).take(70)
        raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        dual_net.train(work, examples())
    assert path_kinds.checkpoints_in(work)[-1].name == "model.ckpt-62"
    with pytest.raises(UserError, match=r"shape \(5, 5, 21\)"):
        dual_net.train(work, [{"x": np.zeros((9, 9, 21))}])
    with pytest.raises(UserError, match="none of the targets"):
        dual_net.train(work, [{"x": np.zeros(SPEC.input_shape), "value": 1}])
    with pytest.raises(UserError, match="whole numbers"):
        dual_net.train(work, [{"x": np.full(SPEC.input_shape, 0.5), "outcome": 1}])


def test_a_dataset_of_serialized_examples_trains(tiny, work):
    dataset = tf.data.TFRecordDataset(sorted(map(str, tiny.games.iterdir())), "ZLIB").take(100)
    assert main.train(work, dataset).examples == 100


def explodes_at_step_63(outputs, labels, planes):
    step = tf.compat.v1.train.get_or_create_global_step()
    return tf.where(step >= 62, math.nan, 0.0) * outputs["value_logit"]


def test_nan_never_reaches_a_checkpoint_or_a_model(tiny, work, tmp_path, monkeypatch):
    monkeypatch.setattr("dual_net.training.training_hook.CHECKPOINT_SECONDS", 0)
    with pytest.raises(RunError, match=r"diverged.*--learning_rate"):
        main.train(
            work,
            tiny.games,
            steps=9,
            extra_loss=explodes_at_step_63,
            model_save_path=tmp_path / "m",
        )
    assert not list(tmp_path.glob("m.*"))
    assert 60 < path_kinds.step_of(path_kinds.checkpoints_in(work)[-1]) < 64
    assert not any(
        checkpoints.non_finite(checkpoints.read(p)) for p in path_kinds.checkpoints_in(work)
    )


@pytest.mark.slow
def test_a_warm_start_takes_every_variable_to_another_board_size(tiny, tmp_path, caplog):
    with caplog.at_level(logging.INFO, "kosumi"):
        main.bootstrap(tmp_path / "w", tmp_path / "m", warm_start_from=tiny.second, board_size=7)
    old, (_, new) = checkpoints.read(tiny.second), checkpoints.newest(tmp_path / "w")
    weights = [name for name in old if name.startswith("average/")]
    for name in weights:
        assert (new[name] == old[name]).all()
        assert (new[name.replace("average/", "trained/")] == old[name]).all()
    assert f"takes {len(weights)} of {len(weights)} variables" in caplog.text
    main.bootstrap(tmp_path / "w", tmp_path / "m", warm_start_from=tmp_path / "w")
    assert all((checkpoints.read(tmp_path / "m")[name] == old[name]).all() for name in weights)
    assert load_model(tmp_path / "m").network == NetworkSettings(7, 2, 8)
    with pytest.raises(UserError, match=r"has --channels 8.* with --channels 4"):
        main.bootstrap(tmp_path / "other", warm_start_from=tiny.work, channels=4)


def test_bootstrap_repeats_with_a_seed_and_never_overwrites_training(tiny, work, tmp_path):
    main.bootstrap(tmp_path / "again", seed=1, **TINY)
    old, new = checkpoints.read(tiny.first), checkpoints.read(tmp_path / "again")
    assert all((old[name] == new[name]).all() for name in old)
    before = contents(tmp_path)
    with pytest.raises(UserError, match="never overwrites"):
        main.bootstrap(work, tmp_path / "new")
    with pytest.raises(UserError, match="a trained model"):
        main.bootstrap(tmp_path / "fresh", tiny.second)
    assert contents(tmp_path) == before


def test_the_window_holds_the_newest_rows():
    window, random, added = ReplayBuffer(SPEC), np.random.default_rng(0), 0
    settings = TrainSettings(min_window=50, max_window=300)
    for count in random.integers(0, 90, 200):
        batch = schema.blank_rows(count, SPEC)
        batch["score"], added = np.arange(added, added + count), added + count
        window.add(batch, size := window_size(added, settings))
        assert window.rows()["score"].tolist() == list(range(added - size, added))
    assert len(window) == 300
    assert set(window.sample(5000, random)["score"]) == set(range(added - 300, added))
