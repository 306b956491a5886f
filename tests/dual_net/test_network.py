"""The built-in network's own layers against Keras's, and its quicker forms against the plain."""

import functools

import numpy as np
import pytest

from dual_net import estimator, layers, network, optimizer
from dual_net.inference.evaluator import SEARCH_OUTPUTS, Evaluator
from dual_net.inference.int8 import quantize
from dual_net.inference.onnx_runtime import open_session
from dual_net.loading.load import load_model
from dual_net.settings import NetworkSettings
from dual_net.spec import GameSpec
from dual_net.variable_names import TRAINED
from kosumi_support.tf import new_session, tf, tf1


def computed(build):
    with tf.Graph().as_default() as graph:
        tensors, session = build(), new_session(graph)
        session.run(tf1.global_variables_initializer())
        return session.run(tensors)


def test_batch_norm_computes_what_keras_does():
    x = np.random.default_rng(0).normal(2, 3, (6, 4, 5, 3)).astype(np.float32)
    keras = tf.keras.layers.BatchNormalization
    ours, theirs = computed(lambda: [layers.BatchNorm("norm", 3)(x, True), keras()(x, True)])
    np.testing.assert_allclose(ours, theirs, atol=1e-4)


@pytest.mark.parametrize("cores", [1, 3])
def test_a_step_moves_batch_norm_towards_the_whole_batch_on_any_number_of_cores(cores):
    params = {"board_size": 5, "blocks": 1, "channels": 4, "on_gpu": False, "cores": lambda: cores}
    planes = np.random.default_rng(0).integers(0, 2, (200, 5, 5, 21)).astype(np.float32)
    planes[:50] = 0  # The parts differ.
    with tf.Graph().as_default() as graph:
        features, labels = {"x": tf.constant(planes)}, {"pi": tf.fill([len(planes), 26], 1 / 26)}
        spec = estimator.model_fn(features, labels, "train", params)
        weights = estimator.variables_in(TRAINED)
        session = new_session(graph)
        session.run(tf1.global_variables_initializer())
        stem = session.run(tf.nn.conv2d(planes[..., :19], weights["stem/kernel"], 1, "SAME"))
        session.run(spec.train_op)
        mean, variance = session.run(
            [weights[f"stem_norm/moving_{n}"] for n in ("mean", "variance")]
        )
    share, stem = 1 - layers.NORM_MOMENTUM, stem.reshape(-1, 4)
    np.testing.assert_allclose(mean, share * stem.mean(0), atol=1e-5)
    np.testing.assert_allclose(variance, 1 + share * (stem.var(0, ddof=1) - 1), atol=1e-5)


@pytest.mark.parametrize("shape", [(144, 16), (8, 16)])
def test_orthogonalizing_moves_the_singular_values_to_one_and_keeps_the_directions(shape):
    matrix = np.random.default_rng(0).normal(size=shape).astype(np.float32)
    u, _, vt = np.linalg.svd(matrix, full_matrices=False)
    ((factor,),) = computed(lambda: optimizer.orthogonalizers([tf.constant(matrix[None])]))
    result = matrix @ factor
    np.testing.assert_allclose(u.T @ result @ vt.T, np.eye(min(shape)), atol=0.35)


def test_the_graph_of_the_search_gives_the_answers_of_the_whole_graph():
    model = load_model("pretrained")
    planes = np.random.default_rng(0).integers(0, 2, (4, 9, 9, 21)).astype(np.float32)
    planes[..., 19] = 143  # The komi, which the wider stem reads too.
    sessions = Evaluator(model).session, open_session(quantize(model.graph, model.int8_ranges))
    quick, whole = (session.run(SEARCH_OUTPUTS, {"pos_tensor": planes}) for session in sessions)
    assert all(map(np.array_equal, quick, whole))


@pytest.mark.parametrize(
    ("height", "width", "batch"), [(2, 2, 5), (2, 3, 128), (2, 7, 16), (3, 2, 7), (25, 2, 3)]
)
def test_gradients_are_sound_in_every_precision_on_odd_boards(height, width, batch):
    spec = GameSpec("odd", height, width, planes=3, plane_set="odd", trunk_planes=3)
    settings = NetworkSettings(width, blocks=2, channels=16, game="odd", game_spec=spec.to_json())
    random = np.random.default_rng(0)
    planes = random.integers(0, 2, (batch, *spec.input_shape)).astype(np.float32)
    wanted = random.normal(size=(batch, spec.moves)).astype(np.float32)

    def gradients(dtype):
        with tf.variable_creator_scope(seeded_variable):
            outputs = network.residual_network(tf.cast(planes, dtype), True, settings)
        kernels = [v for v in tf1.trainable_variables() if v.shape.rank == 4]
        return tf.gradients(tf.reduce_sum(wanted * outputs["policy_logits"]), kernels)

    exact, rounded = (computed(functools.partial(gradients, t)) for t in (tf.float32, tf.bfloat16))
    for one, other in zip(exact, rounded, strict=True):
        # Rounding flips some of the ReLUs and peaks. A broken kernel is off by 1 or far more.
        assert np.linalg.norm(one - other) < 0.5 * np.linalg.norm(one)


def seeded_variable(create, initial_value, **how):
    value = initial_value()
    if value.shape.rank > 1:
        value = np.random.default_rng(0).normal(0, 0.1, value.shape).astype(np.float32)
    return create(initial_value=value, **how)
