import dataclasses
import json
import logging
import shutil
import struct
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dual_net
import main
from dual_net import UserError
from dual_net.data import input_fn
from dual_net.directories.path_kinds import file_of
from dual_net.inference import int8
from dual_net.inference.evaluator import Evaluator
from dual_net.loading.load import load_model
from dual_net.steps import export
from dual_net.trunk.arithmetic import integers
from dual_net.trunk.playing.rounding import round_keeping_sums
from kosumi_support.tf import tf, tf1
from selfplay.games.go.spec import go_spec
from tests.helpers import contents, run

STRANGER = """
import os, sys
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import numpy as np, onnxruntime, tensorflow as tf
x, names, answers = np.load("x.npy"), ["policy_output", "value_output"], {}
tensors = [name + ":0" for name in names]

served = tf.saved_model.load("saved_model").signatures["serving_default"](pos_tensor=tf.constant(x))
answers["saved_model"] = [served[name] for name in names]
answers["onnx"] = onnxruntime.InferenceSession("onnx").run(names, {"pos_tensor": x})
answers["model.onnx"] = onnxruntime.InferenceSession("model.onnx").run(names, {"pos_tensor": x})
with tf.compat.v1.Session(graph=tf.Graph()) as session:
    tf.import_graph_def(tf.compat.v1.GraphDef.FromString(open("frozen", "rb").read()), name="")
    answers["frozen"] = session.run(tensors, {"pos_tensor:0": x})
with tf.compat.v1.Session(graph=tf.Graph()) as session:
    tf.compat.v1.train.import_meta_graph("model.meta").restore(session, "./model")
    answers["model"] = session.run(tensors, {"pos_tensor:0": x})
assert "dual_net" not in sys.modules
np.savez("answers.npz", **{key: np.column_stack(value) for key, value in answers.items()})
"""


def planes_in(directory):
    paths = sorted(directory.rglob("*.zz"))
    return next(input_fn.read_rows(paths, go_spec(5), 200))["x"].astype(np.float32)


def test_every_format_gives_the_checkpoints_answers_to_a_stranger(tiny, work, tmp_path):
    x = planes_in(tiny.holdout)
    predictions = dual_net.make_estimator(work).predict(
        lambda: tf.data.Dataset.from_tensors({"x": x})
    )
    wanted = np.array([[*p["policy_output"], p["value_output"]] for p in predictions])
    for name in ("model", "saved_model", "frozen", "onnx"):
        main.export(work, tmp_path / name, format=name)
    np.save(tmp_path / "x.npy", x)
    subprocess.run([sys.executable, "-I", "-c", STRANGER], cwd=tmp_path, check=True)
    answers = np.load(tmp_path / "answers.npz")
    assert len(answers) == 5
    assert wanted.std(axis=0).min() > 1e-3
    for found in answers.values():
        assert found == pytest.approx(wanted, abs=1e-4)


@pytest.mark.parametrize("fast_trunk", [False, True])
def test_int8_runs_in_integers_and_stays_close(learned, fast_trunk):
    if fast_trunk and not integers.IS_AVAILABLE:
        pytest.skip("Without VNNI, the fast trunk plays in float32.")
    model, x = load_model(learned), planes_in(learned / "data" / "holdout")
    exact, rounded = Evaluator(model, int8=False)(x), Evaluator(model, fast_trunk=fast_trunk)(x)
    assert b"QuantizeLinear" in int8.quantize(model.graph, model.int8_ranges)
    assert 0 < np.abs(exact.value - rounded.value).mean() < 0.04
    assert np.abs(exact.policy - rounded.policy).sum(axis=1).mean() < 0.15


def test_rounding_keeps_each_patchs_sum_and_the_weights_range():
    weights = np.random.default_rng(0).uniform(-70, 70, (8, 16, 3, 3)).clip(-63, 63)
    rounded = round_keeping_sums(weights)
    assert (rounded % 1 == 0).all()
    assert np.abs(rounded).max() == 63
    assert np.abs(rounded - weights).max() < 1
    assert np.abs((rounded - weights).sum(axis=(2, 3))).max() <= 0.5


def test_export_falls_back_to_float_when_int8_disagrees(learned, caplog):
    exact = dataclasses.replace(load_model(learned), int8_ranges=None)
    x = planes_in(learned / "data" / "holdout")
    x[::2, ..., :16] *= 200  # Outliers, which leave no resolution for the rest.
    with caplog.at_level(logging.WARNING, "kosumi"):
        assert export.with_int8(exact, x).int8_ranges is None
    assert "run in float" in caplog.text


def test_export_replaces_nothing_unasked(tiny, tmp_path):
    main.export(tiny.work, tmp_path / "m", checkpoint_name=0)
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "notes").write_text("keep")
    (tmp_path / "served.onnx").write_text("keep")
    before = contents(tmp_path)
    for path, how in (
        ("served.onnx", {}),
        ("m", {}),
        ("m.onnx", {"format": "onnx", "overwrite": True}),
        ("mine", {"format": "saved_model", "overwrite": True}),
        ("mine/notes", {"format": "frozen"}),
        ("new", {"checkpoint_name": "7"}),
    ):
        with pytest.raises(UserError):
            main.export(tiny.work, tmp_path / path, **how)
    assert contents(tmp_path) == before
    assert main.export(tiny.work, tmp_path / "m", overwrite=True).step == 60
    assert load_model(tmp_path / "m").step == 60


def test_a_model_is_named_by_any_of_its_files(tiny):
    paths = list(tiny.second.parent.glob("second.*"))
    assert len(paths) == 5
    assert {load_model(path).path for path in paths} == {tiny.second}


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=5,
)


@given(data=st.data(), value=JSON)
def test_any_header_loads_or_gets_a_message(tiny, tmp_path_factory, data, value):
    prefix = tmp_path_factory.getbasetemp() / "fuzzed"
    shutil.copy(file_of(tiny.second, ".onnx"), file_of(prefix, ".onnx"))
    header = json.loads(file_of(tiny.second, ".json").read_text())
    key = data.draw(st.sampled_from([None, *header]))
    file_of(prefix, ".json").write_text(json.dumps(header | {key: value} if key else value))
    try:
        assert 5 <= load_model(prefix).network.board_size <= 19
    except UserError as error:
        message = str(error)
        assert "fuzzed" in message


@pytest.fixture(scope="module")
def minigo_model(tmp_path_factory):
    """A frozen graph shaped like Minigo's, with TensorFlow's answers for some planes."""
    random, directory = np.random.default_rng(0), tmp_path_factory.mktemp("minigo")
    x = random.integers(0, 2, (6, 5, 5, 17)).astype(np.float32)
    x[..., 16] = (np.arange(6) % 2)[:, None, None]
    with tf.Graph().as_default() as graph, tf1.Session() as session:
        planes = tf1.placeholder(tf.float32, [None, 5, 5, 17], "pos_tensor")
        kernel, dense = (
            random.normal(0, 0.1, s).astype(np.float32) for s in ((3, 3, 17, 2), (50, 27))
        )
        logits = tf.reshape(tf.nn.relu(tf.nn.conv2d(planes, kernel, 1, "SAME")), [-1, 50]) @ dense
        outputs = (
            tf.nn.softmax(logits[:, 1:], name="policy_output"),
            tf.tanh(logits[:, 0], name="value_output"),
        )
        policy, value = session.run(outputs, {planes: x})
    (directory / "m.pb").write_bytes(graph.as_graph_def().SerializeToString())
    (directory / "m.minigo").write_bytes(wrapped((directory / "m.pb").read_bytes()))
    return directory, x, policy, value


def wrapped(graph, input_features="agz"):
    metadata = json.dumps({"engine": "tf", "input_features": input_features}).encode()
    sizes = struct.pack("<QQQ", 1, 32 + len(metadata) + len(graph), len(metadata))
    return b"<minigo>" + sizes + metadata + graph


@pytest.mark.parametrize("name", ["m.pb", "m.minigo"])
def test_a_minigo_model_answers_for_the_player_to_move(minigo_model, name):
    directory, x, policy, value = minigo_model
    answer = Evaluator(load_model(directory / name))(x)
    assert answer.policy == pytest.approx(policy, abs=1e-5)
    assert answer.value == pytest.approx(value * [-1, 1, -1, 1, -1, 1], abs=1e-5)


@pytest.mark.slow
def test_a_minigo_model_plays(minigo_model, agz, tmp_path):
    path = minigo_model[0] / "m.minigo"
    played = main.selfplay(path, tmp_path, games=2, readouts=2, workers=1)
    assert main.validate(agz.model, tmp_path).examples == played.positions
    assert main.evaluate(path, agz.model, games=2, readouts=2, workers=1).games == 2
    assert run("gtp", path, input="boardsize 5\nplay b c3\n").stdout == "= \n\n= \n\n"


def test_a_minigo_model_that_cannot_be_used_says_why(minigo_model, tmp_path):
    graph = (minigo_model[0] / "m.pb").read_bytes()
    for data, reason in (
        (wrapped(graph)[:-1], "size is not"),
        (wrapped(graph)[:20], "damaged"),
        (wrapped(graph, "mlperf07"), "mlperf07"),
        (b"", "no pos_tensor"),
        (b"hello", "damaged"),
    ):
        (tmp_path / "m.minigo").write_bytes(data)
        with pytest.raises(UserError, match=reason):
            load_model(tmp_path / "m.minigo")
