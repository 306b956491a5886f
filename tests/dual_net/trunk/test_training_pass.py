"""The fast trunk in training, against TensorFlow's own operations."""

import hypothesis
import numpy as np
import pytest

from dual_net import estimator, network
from kosumi_support.tf import new_session, tf, tf1
from tests.dual_net.trunk.cases import EXTREMES, Case, cases, random_variables


def steps(case, batches, cores=None):
    """For each batch in turn: the outputs, the gradients of two losses, and the statistics."""
    with tf.Graph().as_default() as graph:
        planes = tf1.placeholder(tf.float32, [None, *case.spec.input_shape])
        with random_variables():
            outputs = network.residual_network(planes, True, case.settings, cores)
        weights = tf1.trainable_variables()
        statistics = {v.op.name: v for v in tf1.global_variables() if not v.trainable}
        first = sum(tf.reduce_sum(tf.sin(3 * output)) for output in outputs.values())
        second = tf.reduce_sum(outputs["policy_logits"] ** 2)
        gradients = {
            (weight.op.name, index): gradient
            for index, loss in enumerate((first, second))
            for weight, gradient in zip(
                weights, tf.gradients(loss, weights, unconnected_gradients="zero"), strict=True
            )
        }
        moves, session = estimator._state_updates(statistics), new_session(graph)
        session.run(tf1.global_variables_initializer())
    for batch in batches:
        *results, _ = session.run([outputs, gradients, moves], {planes: batch})
        yield [*results, session.run(statistics)]


def compare(case, batches):
    for ours, plain in zip(steps(case, batches, lambda: 1), steps(case, batches), strict=True):
        # Rounding may flip a ReLU or a peak, which moves a gradient but hardly an output.
        for found, wanted, tolerance in zip(ours, plain, (1e-3, 3e-2, 1e-4), strict=True):
            assert found.keys() == wanted.keys()
            for name, value in wanted.items():
                error = np.linalg.norm(found[name] - value)
                assert error <= tolerance * (np.linalg.norm(value) + 0.1), name


@hypothesis.settings(max_examples=4, phases=["generate"])
@hypothesis.given(cases)
def test_outputs_gradients_and_statistics_are_tensorflows(case):
    compare(case, [case.random_planes()])


@pytest.mark.parametrize("case", EXTREMES)
def test_so_they_are_at_the_extremes(case):
    compare(case, [case.random_planes()])


def test_a_batch_leaves_nothing_behind_for_a_smaller_or_a_larger_one():
    compare(Case(), [Case(batch=size).random_planes() for size in (6, 1, 13, 5)])


def test_each_thread_does_what_tensorflow_does_with_its_part():
    """The count of threads changes from batch to batch, and three do not divide this one evenly."""
    case, counts = Case(batch=200), [3, 1, 2]
    planes, cores = case.random_planes(), iter(counts).__next__
    ends = [[200 * number // count for number in range(1, count)] for count in counts]
    plain = steps(case, [part for cuts in ends for part in np.split(planes, cuts)])
    for count, (outputs, gradients, _) in zip(
        counts, steps(case, [planes] * 3, cores), strict=True
    ):
        parts = [next(plain) for _ in range(count)]
        for name, found in outputs.items():
            wanted = np.concatenate([part[0][name] for part in parts])
            np.testing.assert_allclose(found, wanted, atol=1e-3, rtol=1e-3, err_msg=name)
        for name, found in gradients.items():
            wanted = sum(part[1][name] for part in parts)
            assert np.linalg.norm(found - wanted) <= 3e-2 * (np.linalg.norm(wanted) + 0.1), name


def test_a_nan_reaches_the_loss():
    """Training stops at a NaN, which a ReLU must therefore not turn into 0."""
    planes = Case().random_planes()
    planes[0, 4, 4, 0] = np.nan
    ((outputs, _, _),) = steps(Case(), [planes], cores=lambda: 1)
    assert np.isnan(outputs["policy_logits"][:, :-1]).all()


@pytest.mark.parametrize(
    ("mode", "params", "is_used"),
    [
        ("train", {}, True),
        ("train", {"on_gpu": True}, False),
        ("train", {"precision": "bfloat16"}, False),
        ("eval", {}, False),
    ],
)
def test_it_serves_training_in_float32_on_a_cpu(mode, params, is_used):
    with tf.Graph().as_default() as graph:
        features, labels = {"x": tf.zeros([2, 5, 5, 21])}, {"pi": tf.fill([2, 26], 1 / 26)}
        size = {"board_size": 5, "blocks": 1, "channels": 4, "on_gpu": False}
        estimator.model_fn(features, labels, mode, size | params)
    kinds = {operation.type for operation in graph.get_operations()}
    assert ("PyFunc" in kinds, "Conv2D" in kinds) == (is_used, not is_used)
