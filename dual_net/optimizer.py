"""The optimisers, the learning rate, and the average of the weights that plays."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeAlias

from dual_net.settings import TrainSettings
from dual_net.support.tf import Tensor, tf, tf1

ADAM_BETA2 = 0.99
# A checkpoint names its optimiser by a variable such as optimizer/adam. Without one, it is Muon.
MARK = "optimizer/"
NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)  # Jordan et al. 2024, "Muon".
NEWTON_SCHULZ_STEPS = 5
MUON_SIZE = 0.3  # Root mean square of an update; near Adam's, so that one rate serves both.
AVERAGE_STEPS = (4.0, 2000.0)

Pairs: TypeAlias = Sequence[tuple[Tensor, Tensor]]  # Gradients, each with its weight.


def learning_rate(step: Tensor, samples: Tensor, settings: TrainSettings) -> Tensor:
    warm_up = tf.minimum(1.0, tf.cast(step + 1, tf.float32) / settings.warm_up_steps)
    all_samples = tf.cast(samples, tf.float32) + settings.inherited_samples
    age = tf.maximum(1.0, all_samples / settings.decay_samples)
    return settings.learning_rate * warm_up * age**-settings.decay_power


def named_in(variable_names: Iterable[str]) -> str:
    """The optimiser whose state is among a checkpoint's variables."""
    return next((n.removeprefix(MARK) for n in variable_names if n.startswith(MARK)), "muon")


def descend(
    loss: Tensor, weights: Sequence[Tensor], rate: Tensor, settings: TrainSettings
) -> Tensor:
    """One step down the gradient. Only the convolutions' kernels decay."""
    pairs = [
        (g, w) for g, w in zip(tf.gradients(loss, weights), weights, strict=True) if g is not None
    ]
    uses_muon = settings.optimizer == "muon"
    if not uses_muon:
        tf1.get_variable(MARK + settings.optimizer, initializer=0, trainable=False)
    # No weight may change while a gradient still needs it.
    with tf.control_dependencies([gradient for gradient, _ in pairs]):
        return (_muon_and_adam if uses_muon else _adam_or_sgd)(pairs, rate, settings)


def _is_convolution(weight: Tensor) -> bool:
    return bool(weight.shape.rank == 4)


def _adam(pairs: Pairs, rate: Tensor, settings: TrainSettings) -> Tensor:
    return tf1.train.AdamOptimizer(rate, settings.momentum, ADAM_BETA2).apply_gradients(pairs)


def _adam_or_sgd(pairs: Pairs, rate: Tensor, settings: TrainSettings) -> Tensor:
    if settings.optimizer == "adam":
        step = _adam(pairs, rate, settings)
    else:
        step = tf1.train.MomentumOptimizer(rate, settings.momentum).apply_gradients(pairs)
    with tf.control_dependencies([step]):
        kernels = (weight for _, weight in pairs if _is_convolution(weight))
        decays = [k.assign_sub(rate * settings.weight_decay * k.read_value()) for k in kernels]
    return tf.group(step, *decays)


def _muon_and_adam(pairs: Pairs, rate: Tensor, settings: TrainSettings) -> Tensor:
    kernels_by_shape, others = defaultdict(list), []
    for gradient, weight in pairs:
        if _is_convolution(weight):
            kernels_by_shape[tuple(weight.shape)].append((gradient, weight))
        else:
            others.append((gradient, weight))
    steps = [_muon(same_shape, rate, settings) for same_shape in kernels_by_shape.values()]
    if others:
        steps.append(_adam(others, rate, settings))
    return tf.group(steps)


def _muon(pairs: Pairs, rate: Tensor, settings: TrainSettings) -> Tensor:
    """Steps kernels of one shape together, along their orthogonalised Nesterov momentum."""
    gradients, kernels = zip(*pairs, strict=True)
    *inputs, outputs = shape = kernels[0].shape
    gradient = tf.reshape(tf.stack(gradients), [len(kernels), math.prod(inputs), outputs])
    name = "momentum/" + "x".join(map(str, shape))
    with tf.control_dependencies(None):
        momentum = tf1.get_variable(name, initializer=tf.zeros(gradient.shape), trainable=False)
    kept = settings.momentum
    direction = gradient + kept * momentum.assign(kept * momentum + gradient)
    update = orthogonalize(direction) * MUON_SIZE * math.sqrt(max(gradient.shape[1:]))
    return tf.group(
        [
            kernel.assign_sub(rate * (tf.reshape(change, shape) + settings.weight_decay * kernel))
            for kernel, change in zip(kernels, tf.unstack(update), strict=True)
        ]
    )


def orthogonalize(matrices: Tensor) -> Tensor:
    """[K, rows, columns] with every singular value moved close to one.

    Each step multiplies by a polynomial of the Gram matrix. That is much smaller than a kernel, so
    the steps are taken on it, and the kernels are multiplied only once.
    """
    a, b, c = NEWTON_SCHULZ
    squared_norm = tf.reduce_sum(tf.square(matrices), [1, 2], keepdims=True)
    x = matrices * tf.math.rsqrt(squared_norm + 1e-14)
    gram = tf.matmul(x, x, transpose_a=True)
    product = identity = tf.eye(gram.shape[-1])
    for _ in range(NEWTON_SCHULZ_STEPS):
        factor = a * identity + b * gram + c * (gram @ gram)
        product, gram = product @ factor, factor @ gram @ factor
    return x @ product


def follow(
    averages: Mapping[str, Tensor],
    weights: Mapping[str, Tensor],
    step: Tensor,
    settings: TrainSettings,
) -> Tensor:
    """Moves each average towards its weight, over a horizon that grows with the run."""
    all_steps = tf.cast(step, tf.float32) + settings.inherited_samples / settings.batch_size
    horizon = tf.clip_by_value(settings.average_span * all_steps, *AVERAGE_STEPS)
    share = 1 / tf.minimum(horizon, tf.cast(step + 1, tf.float32))
    return tf.group(
        [
            average.assign_add(share * (weights[name].read_value() - average))
            for name, average in averages.items()
        ]
    )
