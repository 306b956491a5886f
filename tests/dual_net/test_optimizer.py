"""The optimisers against their papers' formulas, in NumPy and one weight at a time."""

import numpy as np
import pytest

from dual_net import optimizer
from dual_net.settings import TrainSettings
from kosumi_support.tf import new_session, tf, tf1

RATE, MOMENTUM, DECAY, STEPS = 0.1, 0.8, 0.5, 4
# Kernels that share a shape, only a width, or neither, in a mixed order. One is wider than tall.
SHAPES = {
    "a": (3, 3, 4, 4),
    "wide": (1, 1, 2, 6),
    "stem": (3, 3, 5, 4),
    "dense": (4, 3),
    "b": (3, 3, 4, 4),
    "bias": (3,),
}


def orthogonalized(kernel):
    x = kernel.reshape(-1, kernel.shape[-1])
    x = x / np.linalg.norm(x)
    for _ in range(5):
        gram = x @ x.T
        x = 3.4445 * x + (-4.7750 * gram + 2.0315 * gram @ gram) @ x
    return 0.3 * np.sqrt(max(x.shape)) * x.reshape(kernel.shape)


def by_the_book(name, weight, gradients):
    first, second = 0, 0
    decay = DECAY if weight.ndim == 4 else 0
    for step, gradient in enumerate(gradients, 1):
        if name == "muon" and weight.ndim == 4:
            first = MOMENTUM * first + gradient
            weight = weight - RATE * (orthogonalized(gradient + MOMENTUM * first) + decay * weight)
            continue
        if name == "sgd":
            change = first = MOMENTUM * first + gradient
        else:
            first = MOMENTUM * first + (1 - MOMENTUM) * gradient
            second = 0.99 * second + 0.01 * gradient**2
            change = first / (1 - MOMENTUM**step) / np.sqrt(second / (1 - 0.99**step))
        weight = (weight - RATE * change) * (1 - RATE * decay)
    return weight


def stepped(name, weights, gradients, on_gpu=False):
    """Every variable by its name, after a step along each of the gradients."""
    settings = TrainSettings(optimizer=name, momentum=MOMENTUM, weight_decay=DECAY)
    with tf.Graph().as_default() as graph:
        variables = {n: tf.Variable(w, name=n, dtype=tf.float32) for n, w in weights.items()}
        fed = {n: tf1.placeholder(tf.float32, w.shape) for n, w in weights.items()}
        loss = tf.add_n([tf.reduce_sum(variables[n] * fed[n]) for n in weights])
        descent = optimizer.descend(loss, list(variables.values()), RATE, settings, on_gpu)
        with new_session(graph) as session:
            session.run(tf1.global_variables_initializer())
            for step in range(STEPS):
                session.run(descent, {fed[n]: gradients[n][step] for n in weights})
            return session.run({v.op.name: v for v in tf1.global_variables()})


def drawn(shapes):
    random = np.random.default_rng(0)
    weights = {name: random.normal(size=shape) for name, shape in shapes.items()}
    return weights, {name: random.normal(size=(STEPS, *shape)) for name, shape in shapes.items()}


@pytest.mark.parametrize("name", ["muon", "adam", "sgd"])
@pytest.mark.parametrize("names", [SHAPES, ["a"], ["dense"]], ids=["mixed", "kernel", "dense"])
def test_an_optimiser_steps_as_its_formulas_say(name, names):
    weights, gradients = drawn({n: SHAPES[n] for n in names})
    found = stepped(name, weights, gradients)
    for n, weight in weights.items():
        np.testing.assert_allclose(found[n], by_the_book(name, weight, gradients[n]), atol=1e-4)


def test_on_a_gpu_muon_is_not_misled_by_tf32(monkeypatch):
    """Real gradients have a few large singular values, and the iteration magnifies the rest."""
    matmul = optimizer._matmul

    def in_tf32(x):
        if x.dtype != tf.float32:
            return x
        return tf.bitcast(
            tf.bitwise.bitwise_and(tf.bitcast(x, tf.int32) + 2**12, -(2**13)), x.dtype
        )

    monkeypatch.setattr(
        optimizer, "_matmul", lambda a, b, **how: matmul(in_tf32(a), in_tf32(b), **how)
    )
    weights, gradients = drawn({"a": (3, 3, 16, 16)})
    gradients["a"] = gradients["a"][..., :1] + 0.01 * gradients["a"]
    wanted = by_the_book("muon", weights["a"], gradients["a"])
    exact, rounded = (stepped("muon", weights, gradients, on_gpu)["a"] for on_gpu in (True, False))
    np.testing.assert_allclose(exact, wanted, atol=1e-4)
    assert np.abs(rounded - wanted).max() > 0.01


def test_the_state_has_the_names_and_shapes_that_stored_runs_have():
    found = stepped("muon", *drawn({n: SHAPES[n] for n in ("a", "b", "bias")}))
    assert {name: value.shape for name, value in found.items() if name not in SHAPES} == {
        "momentum/3x3x4x4": (2, 36, 4),
        "bias/Adam": (3,),
        "bias/Adam_1": (3,),
        "beta1_power": (),
        "beta2_power": (),
    }
    assert found["beta1_power"] == pytest.approx(MOMENTUM ** (STEPS + 1))


def test_sgd_keeps_its_state_where_tensorflows_optimiser_does():
    weights, gradients = drawn({n: SHAPES[n] for n in ("a", "bias")})
    with tf.Graph().as_default():
        variables = [tf.Variable(w, name=n, dtype=tf.float32) for n, w in weights.items()]
        tf1.train.MomentumOptimizer(RATE, MOMENTUM).apply_gradients((v, v) for v in variables)
        wanted = {variable.op.name for variable in tf1.global_variables()}
    assert stepped("sgd", weights, gradients).keys() == wanted | {"optimizer/sgd"}


def test_muon_only_decays_a_kernel_whose_gradient_is_zero():
    weights, gradients = drawn({n: SHAPES[n] for n in ("a", "b")})
    gradients["a"][:] = 0
    found = stepped("muon", weights, gradients)
    np.testing.assert_allclose(found["a"], weights["a"] * (1 - RATE * DECAY) ** STEPS, rtol=1e-5)
