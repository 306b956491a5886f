"""Muon for the trunk's kernels, Adam for the rest, and the average of the weights that plays."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence

from dual_net.settings import TrainSettings
from dual_net.support.tf import Tensor, tf, tf1

WARM_UP_STEPS = 20
DECAY_POWER = 0.7
MOMENTUM = 0.9
NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)  # Jordan et al. 2024, "Muon".
NEWTON_SCHULZ_STEPS = 5
MUON_SIZE = 0.3  # Root mean square of an update; near Adam's, so that one rate serves both.
AVERAGE_STEPS = (4.0, 2000.0)


def learning_rate(step: Tensor, samples: Tensor, settings: TrainSettings) -> Tensor:
    warm_up = tf.minimum(1.0, tf.cast(step + 1, tf.float32) / WARM_UP_STEPS)
    age = tf.maximum(1.0, tf.cast(samples, tf.float32) / settings.decay_samples)
    return settings.learning_rate * warm_up * age**-DECAY_POWER


def descend(loss: Tensor, weights: Sequence[Tensor], rate: Tensor, weight_decay: float) -> Tensor:
    """One step down the gradient."""
    pairs = [
        (g, w) for g, w in zip(tf.gradients(loss, weights), weights, strict=True) if g is not None
    ]
    kernels_by_shape, others = defaultdict(list), []
    for gradient, weight in pairs:
        if weight.shape.rank == 4:
            kernels_by_shape[tuple(weight.shape)].append((gradient, weight))
        else:
            others.append((gradient, weight))
    # No weight may change while a gradient still needs it.
    with tf.control_dependencies([gradient for gradient, _ in pairs]):
        steps = [_muon(same_shape, rate, weight_decay) for same_shape in kernels_by_shape.values()]
        if others:
            steps.append(tf1.train.AdamOptimizer(rate, beta2=0.99).apply_gradients(others))
    return tf.group(steps)


def _muon(pairs: Sequence[tuple[Tensor, Tensor]], rate: Tensor, weight_decay: float) -> Tensor:
    """Steps kernels of one shape together, along their orthogonalised Nesterov momentum."""
    gradients, kernels = zip(*pairs, strict=True)
    *inputs, outputs = shape = kernels[0].shape
    gradient = tf.reshape(tf.stack(gradients), [len(kernels), math.prod(inputs), outputs])
    name = "momentum/" + "x".join(map(str, shape))
    with tf.control_dependencies(None):
        momentum = tf1.get_variable(name, initializer=tf.zeros(gradient.shape), trainable=False)
    direction = gradient + MOMENTUM * momentum.assign(MOMENTUM * momentum + gradient)
    update = orthogonalize(direction) * MUON_SIZE * math.sqrt(max(gradient.shape[1:]))
    return tf.group(
        [
            kernel.assign_sub(rate * (tf.reshape(change, shape) + weight_decay * kernel))
            for kernel, change in zip(kernels, tf.unstack(update), strict=True)
        ]
    )


def orthogonalize(matrices: Tensor) -> Tensor:
    """[K, rows, columns] with every singular value moved close to one."""
    a, b, c = NEWTON_SCHULZ
    x = matrices * tf.math.rsqrt(tf.reduce_sum(matrices**2, [1, 2], keepdims=True) + 1e-14)
    for _ in range(NEWTON_SCHULZ_STEPS):
        gram = tf.matmul(x, x, transpose_a=True)
        x = a * x + x @ (b * gram + c * gram @ gram)
    return x


def follow(
    averages: Mapping[str, Tensor], weights: Mapping[str, Tensor], step: Tensor, span: float
) -> Tensor:
    """Moves each average towards its weight, over a horizon that grows with the run."""
    horizon = tf.clip_by_value(span * tf.cast(step, tf.float32), *AVERAGE_STEPS)
    share = 1 / tf.minimum(horizon, tf.cast(step + 1, tf.float32))
    return tf.group(
        [
            average.assign_add(share * (weights[name].read_value() - average))
            for name, average in averages.items()
        ]
    )
