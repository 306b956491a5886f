"""The model_fn under MirroredStrategy, on two logical CPUs, against one device."""

import numpy as np
import pytest

import main
from dual_net import gpus, model_fn
from dual_net.data import input_fn, schema
from dual_net.training.hardware import Hardware
from dual_net.training.training_hook import TrainingHook
from kosumi_support.tf import tf, tf1
from selfplay.games.go.spec import go_spec
from tests.helpers import QUICK_LOOP, metrics_of

SPEC, HALF, STEPS = go_spec(5), 6, 3
NETWORK = {"board_size": 5, "blocks": 1, "channels": 4, "on_gpu": False, "warm_up_steps": 1}


def without_batch_norm(planes, training, settings):
    x = tf.keras.layers.Flatten()(tf.keras.layers.Conv2D(2, 3, name="conv")(planes[..., :19]))
    outputs = tf.keras.layers.Dense(settings.spec.moves + 1, name="heads")(x)
    return {"policy_logits": outputs[:, 1:], "value_logit": outputs[:, 0]}


def half_batch(seed, weight):
    random, rows = np.random.default_rng(seed), schema.blank_rows(HALF, SPEC)
    rows["x"] = random.integers(0, 2, rows["x"].shape)
    rows["pi"] = random.dirichlet(np.ones(SPEC.moves), HALF)
    rows["outcome"], rows["weight"] = random.choice([-1, 1], HALF), weight
    return rows


class Watch(tf.estimator.SessionRunHook):
    """Gives every copy of a weight the same known start, and keeps all the copies at the end."""

    def __init__(self, strategy):
        self._strategy = strategy

    def begin(self):
        copies_of = self._strategy.experimental_local_results
        self._copies = {v.op.name: copies_of(v) for v in tf1.global_variables()}
        self._starts = [
            copy.assign(np.random.default_rng(0).normal(0, 0.2, copy.shape).astype(np.float32))
            for name, copies in self._copies.items()
            for copy in copies
            if name.endswith("kernel")
        ]

    def after_create_session(self, session, _):
        session.run(self._starts)

    def end(self, session):
        self.copies = session.run(self._copies)


def trained(directory, halves, replicas, **params):
    with tf.Graph().as_default():  # Eager TensorFlow has one CPU, and only the session has two.
        strategy = tf1.distribute.MirroredStrategy(["/cpu:0", "/cpu:1"]) if replicas > 1 else None
    sessions = tf1.ConfigProto(device_count={"CPU": 2, "GPU": 0})
    sessions.graph_options.rewrite_options.disable_meta_optimizer = True  # It takes seconds.
    config = tf.estimator.RunConfig(train_distribute=strategy, session_config=sessions)

    def batches():
        columns = schema.columns(schema.join(halves))
        dataset = tf.data.Dataset.from_tensor_slices(input_fn.split(columns))
        return dataset.repeat().batch(2 * HALF // replicas, drop_remainder=True)

    estimator = tf.estimator.Estimator(model_fn, str(directory), config, NETWORK | params)
    watch = Watch(strategy or tf.distribute.get_strategy())
    estimator.train(batches, [watch], steps=STEPS)
    stored = {name: estimator.get_variable_value(name) for name in estimator.get_variable_names()}
    return stored, watch.copies


def assert_alike(found, wanted, but=()):
    assert found.keys() == wanted.keys()
    for name in (name for name in wanted if not name.endswith(("recent_planes", *but))):
        np.testing.assert_allclose(found[name], wanted[name], atol=2e-4, rtol=1e-3, err_msg=name)


@pytest.mark.slow
@pytest.mark.parametrize("optimizer", ["muon", "sgd"])
def test_two_replicas_take_the_step_of_one_device_on_the_whole_batch(tmp_path, optimizer):
    """The halves differ in their weights, so a mean of the replicas' means would be wrong."""
    halves = [half_batch(1, weight=1), half_batch(2, weight=5)]
    params = {"network": f"{__name__}:without_batch_norm", "optimizer": optimizer}
    one, two = (trained(tmp_path / str(n), halves, n, **params)[0] for n in (1, 2))
    assert_alike(two, one)
    assert (two["global_step"], two["samples"]) == (STEPS, STEPS * 2 * HALF)


@pytest.mark.slow
def test_the_built_in_network_matches_one_device_where_the_halves_have_equal_statistics(tmp_path):
    halves = [half_batch(1, weight=1)] * 2
    one, two = (trained(tmp_path / str(n), halves, n)[0] for n in (1, 2))
    assert_alike(two, one, but=["moving_variance"])  # Its correction depends on the batch's size.


@pytest.mark.slow
def test_the_replicas_stay_equal_and_a_checkpoint_has_their_mean_statistics(tmp_path):
    stored, copies = trained(tmp_path, [half_batch(1, weight=1), half_batch(2, weight=5)], 2)
    del copies["recent_planes"]  # Only the first replica has it.
    for name, (first, second) in copies.items():
        if name.startswith("trained/") and "moving" in name:
            assert not np.array_equal(first, second)
            np.testing.assert_allclose(stored[name], (first + second) / 2, atol=1e-6)
        else:
            np.testing.assert_array_equal(first, second, err_msg=name)
    assert np.abs(stored["momentum/3x3x4x4"]).max() > 0


@pytest.mark.parametrize(
    ("gpus", "batch_size", "count"),
    [(1, 8192, 0), (4, 1024, 0), (4, 2048, 2), (3, 8192, 2), (3, 3072, 3)],
)
def test_as_many_gpus_train_as_get_a_large_and_even_part(gpus, batch_size, count):
    assert len(Hardware(1, gpus).devices_for(batch_size, points=81)) == count


@pytest.mark.slow
def test_the_loop_trains_grows_and_resumes_on_two_devices(tmp_path, monkeypatch):
    """Two logical CPUs stand in for GPUs."""
    differing, end = set(), TrainingHook.end

    def compare_copies(hook, session):
        copies = session.run(hook._copies)
        differing.update(n for n, each in copies.items() if not np.array_equal(each[0], each[-1]))
        end(hook, session)

    sessions = tf1.ConfigProto(device_count={"CPU": 2, "GPU": 0})
    sessions.graph_options.rewrite_options.disable_meta_optimizer = True
    monkeypatch.setattr(gpus, "for_training", lambda _: 2)
    monkeypatch.setattr(Hardware, "devices_for", lambda self, *_: ["/cpu:0", "/cpu:1"][: self.gpus])
    monkeypatch.setattr(Hardware, "session_config", lambda *_, **__: sessions)
    monkeypatch.setattr(TrainingHook, "end", compare_copies)
    main.loop(tmp_path, steps=10, **QUICK_LOOP | {"growth_stages": "1x4", "growth_samples": 160})
    assert main.loop(tmp_path, steps=15).step == 15
    first, *_, last = metrics_of(tmp_path)
    assert (first["channels"], last["channels"], last["samples"]) == (4, 8, 15 * 32)
    assert differing
    assert [n for n in differing if not ("moving" in n and n.startswith("trained/"))] == []
