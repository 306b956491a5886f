"""The fast trunk in play, against TensorFlow's own operations and ONNX Runtime."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import hypothesis
import numpy as np
import onnx
import pytest

from dual_net import network
from dual_net.inference.evaluator import Evaluator
from dual_net.inference.model import load_exported
from dual_net.trunk.arithmetic import integers
from dual_net.trunk.plan import NORM_EPSILON, plan_of
from dual_net.trunk.playing.exported import Linear, Weights, weights_of
from dual_net.trunk.playing.player import Player
from kosumi_support.tf import new_session, tf, tf1
from selfplay.games.go.planes import planes_of
from tests.dual_net.trunk.cases import EXTREMES, cases, random_variables
from tests.helpers import random_game

FIXTURES = Path(__file__).parents[2] / "fixtures"
FOLDERS = sorted({path.parent for path in FIXTURES.rglob("*.onnx")})


def by_tensorflow(case):
    """The answers, the weights with batch norm folded in, and the range of each layer's input."""
    with tf.Graph().as_default() as graph, random_variables():
        planes = tf.constant(case.random_planes())
        outputs = network.residual_network(planes, False, case.settings)
        score = outputs.get("score", tf.zeros(case.batch))
        answers = (
            tf.nn.softmax(outputs["policy_logits"]),
            tf.tanh(outputs["value_logit"] / 2),
            score,
        )
        inputs = [op.inputs[0] for op in graph.get_operations() if op.type == "Conv2D"]
        variables, session = {v.op.name: v for v in tf1.global_variables()}, new_session(graph)
        session.run(tf1.global_variables_initializer())
        answers, values, inputs = session.run([answers, variables, inputs])

    def dense(name):
        return Linear(values[f"{name}/kernel"], values[f"{name}/bias"])

    def folded(name):
        parts = "gamma", "beta", "moving_mean", "moving_variance"
        gamma, beta, mean, variance = (values[f"{name}_norm/{part}"] for part in parts)
        scale = gamma / np.sqrt(variance + NORM_EPSILON)
        return Linear(values[f"{name}/kernel"] * scale, beta - mean * scale)

    plan = plan_of(case.blocks)
    pools = {index: dense(layer.pool) for index, layer in enumerate(plan) if layer.pool}
    heads = dense("policy"), dense("summary"), values["peaks/kernel"], dense("board")
    ranges = [(min(x.min(), 0), max(x.max(), 1e-3)) for x in inputs[1:-1]]
    return answers, Weights([folded(layer.name) for layer in plan], [], pools, *heads), ranges


def compare(case):
    wanted, weights, ranges = by_tensorflow(case)
    ways = [(None, 1e-4), (ranges, 0.05)] if integers.IS_AVAILABLE else [(None, 1e-4)]
    for limits, tolerance in ways:
        player = Player(weights, case.spec, limits)
        player(np.ones((2, *case.spec.input_shape)))  # This must leave nothing behind.
        policy, value, score = player(case.random_planes())
        assert np.abs(policy - wanted[0]).sum(axis=1).max() < tolerance
        np.testing.assert_allclose(value, wanted[1], atol=tolerance)
        np.testing.assert_allclose(score, wanted[2], atol=40 * tolerance)


@hypothesis.settings(max_examples=8, phases=["generate"])
@hypothesis.given(cases)
def test_the_answers_are_tensorflows(case):
    compare(case)


@pytest.mark.parametrize("case", EXTREMES)
def test_so_they_are_at_the_extremes(case):
    compare(case)


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda path: str(path.relative_to(FIXTURES)))
def test_the_models_of_every_release_give_the_answers_of_onnx_runtime(folder):
    model = load_exported(max(folder.glob("*.onnx")))
    size, spec = model.network, model.network.spec
    is_read = weights_of(model.graph, spec, size.blocks, size.channels) is not None
    assert is_read == (size.network is None)
    planes = np.random.default_rng(0).integers(0, 2, (7, *spec.input_shape))
    found, wanted = (Evaluator(model, int8=False, fast_trunk=f)(planes) for f in (True, False))
    for ours, theirs in zip(found, wanted, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-3)


def test_a_new_model_is_read_though_its_biases_are_zero(tiny):
    model = load_exported(tiny.first)
    size = model.network
    assert not weights_of(model.graph, size.spec, size.blocks, size.channels).policy.bias.any()


def test_a_graph_of_another_size_than_its_model_declares_is_not_read():
    model = load_exported("pretrained")
    blocks, channels = model.network.blocks, model.network.channels
    for size in ((blocks - 1, channels), (blocks + 3, channels), (blocks, channels + 16)):
        assert weights_of(model.graph, model.network.spec, *size) is None


def test_nor_is_one_with_another_activation():
    model = load_exported("pretrained")
    changed, size = onnx.load_from_string(model.graph), model.network
    next(node for node in changed.graph.node if node.op_type == "Relu").op_type = "Tanh"
    assert weights_of(changed.SerializeToString(), size.spec, size.blocks, size.channels) is None


@pytest.fixture(scope="module")
def pretrained():
    model, game = load_exported("pretrained"), random_game(9, np.random.default_rng(0), 60)
    return model, np.array([planes_of(board, model.network.spec) for board, _ in game])


def test_it_rounds_no_more_than_onnx_runtime_does(pretrained):
    model, planes = pretrained
    exact = Evaluator(model, int8=False, fast_trunk=False)(planes)
    found, theirs = (Evaluator(model, fast_trunk=fast)(planes) for fast in (True, False))
    for wanted, *rounded in zip(exact, found, theirs, strict=True):
        ours, onnx_runtimes = (np.abs(answer - wanted).mean() for answer in rounded)
        assert ours <= onnx_runtimes


def test_a_position_gets_one_answer_whatever_its_batch_and_its_thread(pretrained):
    model, planes = pretrained
    evaluator = Evaluator(model)
    with ThreadPoolExecutor(4) as threads:
        parts = list(threads.map(evaluator, np.split(planes, [1, 3, 10, 10, 31])))
    for whole, *pieces in zip(evaluator(planes), *parts, strict=True):
        np.testing.assert_allclose(np.concatenate(pieces), whole, rtol=1e-5)
