"""The optimisers, the learning rate, and the average of the weights that plays.

Most weights are so small that starting an operation takes longer than its arithmetic. So kernels
of one shape are stepped as one stack, and the other weights by TensorFlow's fused updates.
"""

import contextlib
import functools
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from dual_net import replicas
from dual_net.settings import TrainSettings
from dual_net.variable_names import OPTIMIZER_MARK
from kosumi_support.tf import Tensor, tf, tf1

ADAM_BETA2, ADAM_EPSILON = 0.99, 1e-8
NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)  # Jordan et al. 2024, "Muon".
NEWTON_SCHULZ_STEPS = 5
MUON_SIZE = 0.3  # Root mean square of an update; near Adam's, so that one rate serves both.
LEAST_AVERAGE_STEPS = 4.0

Pairs: TypeAlias = Sequence[tuple[Tensor, Tensor]]  # Gradients, each with its weight.


def learning_rate(step: Tensor, samples: Tensor, settings: TrainSettings) -> Tensor:
    warm_up = tf.minimum(1.0, tf.cast(step + 1, tf.float32) / settings.warm_up_steps)
    all_samples = tf.cast(samples, tf.float32) + settings.inherited_samples
    age = tf.maximum(1.0, all_samples / settings.decay_samples)
    return settings.learning_rate * warm_up * age**-settings.decay_power


def descend(
    loss: Tensor,
    weights: Sequence[Tensor],
    rate: Tensor,
    settings: TrainSettings,
    on_gpu: bool = False,
) -> Tensor:
    """One step down the gradient. Only the convolutions' kernels decay."""
    gradients = tf.gradients(loss, weights)
    used = [(g, w) for g, w in zip(gradients, weights, strict=True) if g is not None]
    totals = replicas.total([gradient for gradient, _ in used])
    pairs = [(total, weight) for total, (_, weight) in zip(totals, used, strict=True)]
    uses_muon = settings.optimizer == "muon"
    if not uses_muon:
        tf1.get_variable(OPTIMIZER_MARK + settings.optimizer, None, tf.int32, 0, trainable=False)
    # No weight may change while a gradient still needs it.
    with tf.control_dependencies([tf.group([gradient for gradient, _ in pairs])]):
        if not uses_muon:
            return _adam_or_sgd(pairs, rate, settings)
        # A GPU multiplies float32 matrices in TF32, whose ten bits are too few for Muon.
        return _muon_and_adam(pairs, rate, settings, tf.float64 if on_gpu else tf.float32)


def _is_convolution(weight: Tensor) -> bool:
    return bool(weight.shape.rank == 4)


def _state(name: str, shape: Sequence[int], first_value: float = 0.0) -> Tensor:
    """A variable of the optimiser's own. Checkpoints know it by `name`."""
    with tf.control_dependencies(None):
        initializer = tf1.constant_initializer(first_value)
        variable = tf1.get_variable(name, shape, initializer=initializer, trainable=False)
    return replicas.own_copy(variable)


def _adam(pairs: Pairs, rate: Tensor, settings: TrainSettings) -> Tensor:
    """As `tf1.train.AdamOptimizer`, which would read the powers anew for every weight."""
    beta1, beta2, epsilon = map(tf.constant, (float(settings.momentum), ADAM_BETA2, ADAM_EPSILON))
    power1 = _state("beta1_power", [], settings.momentum)
    power2 = _state("beta2_power", [], ADAM_BETA2)
    shared = {"beta1": beta1, "beta2": beta2, "epsilon": epsilon, "lr": rate}
    shared |= {"beta1_power": power1.read_value(), "beta2_power": power2.read_value()}
    steps = []
    for gradient, weight in pairs:
        with _beside(weight):  # In a cluster, all three must be on one server.
            m, v = (
                _state(f"{replicas.name_of(weight)}/{name}", weight.shape)
                for name in ("Adam", "Adam_1")
            )
            steps.append(
                tf.raw_ops.ResourceApplyAdam(
                    var=weight.handle, m=m.handle, v=v.handle, grad=gradient, **shared
                )
            )
    with tf.control_dependencies(steps):
        return tf.group(
            power1.assign(beta1 * shared["beta1_power"], read_value=False),
            power2.assign(beta2 * shared["beta2_power"], read_value=False),
        )


def _sgd(pairs: Pairs, rate: Tensor, settings: TrainSettings) -> Tensor:
    """As `tf1.train.MomentumOptimizer`, which would add the replicas' gradients up once more."""
    steps, shared = [], {"lr": rate, "momentum": float(settings.momentum)}
    for gradient, weight in pairs:
        with _beside(weight):
            velocity = _state(f"{replicas.name_of(weight)}/Momentum", weight.shape)
            steps.append(
                tf.raw_ops.ResourceApplyMomentum(
                    var=weight.handle, accum=velocity.handle, grad=gradient, **shared
                )
            )
    return tf.group(steps)


def _adam_or_sgd(pairs: Pairs, rate: Tensor, settings: TrainSettings) -> Tensor:
    step = (_adam if settings.optimizer == "adam" else _sgd)(pairs, rate, settings)
    kernels = [weight for _, weight in pairs if _is_convolution(weight)]
    decay = tf.convert_to_tensor(rate * settings.weight_decay)
    with tf.control_dependencies([step]):
        return tf.group(step, *(_subtract(kernel, decay, kernel.value()) for kernel in kernels))


def _muon_and_adam(pairs: Pairs, rate: Tensor, settings: TrainSettings, dtype: Any) -> Tensor:
    kernels_by_shape, others = defaultdict(list), []
    for gradient, weight in pairs:
        if _is_convolution(weight):
            kernels_by_shape[tuple(weight.shape)].append((gradient, weight))
        else:
            others.append((gradient, weight))
    steps = [_muon(list(kernels_by_shape.values()), rate, settings, dtype)]
    if others:
        steps.append(_adam(others, rate, settings))
    return tf.group(steps)


def _muon(groups: Sequence[Pairs], rate: Tensor, settings: TrainSettings, dtype: Any) -> Tensor:
    """Steps each group of kernels, which have one shape, along their orthogonalised momentum."""
    directions = [tf.cast(_nesterov_momentum(pairs, settings), dtype) for pairs in groups]
    kept = 1 - rate * settings.weight_decay
    steps = []
    for pairs, direction, factor in zip(
        groups, directions, orthogonalizers(directions), strict=True
    ):
        kernels = [kernel for _, kernel in pairs]
        size = MUON_SIZE * math.sqrt(max(direction.shape[1:]))
        before = tf.stack(kernels)
        change = _matmul(direction, tf.cast(rate * size, dtype) * factor)
        change = tf.reshape(tf.cast(change, tf.float32), before.shape)
        for kernel, after in zip(kernels, tf.unstack(kept * before - change), strict=True):
            steps.append(kernel.assign(after, read_value=False))
    return tf.group(steps)


def _nesterov_momentum(pairs: Pairs, settings: TrainSettings) -> Tensor:
    """[K, inputs, outputs], for K kernels of one shape."""
    gradients, kernels = zip(*pairs, strict=True)
    *inputs, outputs = shape = kernels[0].shape
    gradient = tf.reshape(tf.stack(gradients), [len(kernels), math.prod(inputs), outputs])
    momentum = _state("momentum/" + "x".join(map(str, shape)), gradient.shape)
    kept = settings.momentum
    return gradient + kept * momentum.assign(kept * momentum + gradient)


def orthogonalizers(stacks: Sequence[Tensor]) -> list[Tensor]:
    """For each stack X of [K, rows, columns], the F for which X @ F has singular values near one.

    F is a polynomial of the Gram matrix, [K, columns, columns]. That is much smaller than a kernel,
    and does not depend on the rows, so stacks with as many columns share one iteration.
    """
    grams_by_width: dict[int, dict[int, Tensor]] = defaultdict(dict)
    for index, stack in enumerate(stacks):
        grams_by_width[stack.shape[-1]][index] = _matmul(stack, stack, transpose_a=True)
    factors: dict[int, Tensor] = {}
    for grams in grams_by_width.values():
        joined = _newton_schulz(tf.concat(list(grams.values()), 0))
        counts = [gram.shape[0] for gram in grams.values()]
        factors |= zip(grams, tf.split(joined, counts), strict=True)
    return [factors[index] for index in range(len(stacks))]


def _newton_schulz(gram: Tensor) -> Tensor:
    """The product of the factors by which the iteration would multiply X, from its Gram matrix."""
    a, b, c = NEWTON_SCHULZ
    identity = np.broadcast_to(np.eye(gram.shape[-1], dtype=gram.dtype.name), gram.shape)
    a_identity, b_identity = tf.constant(a * identity), tf.constant(b * identity)
    # X is first divided by its norm, whose square is the trace of the Gram matrix.
    scale = tf.math.rsqrt(tf.reduce_sum(gram * identity, [1, 2], keepdims=True) + 1e-14)
    gram *= tf.square(scale)
    factors = []
    for _ in range(NEWTON_SCHULZ_STEPS):
        factors.append(factor := a_identity + _matmul(gram, b_identity + c * gram))
        gram = _matmul(_matmul(factor, gram), factor)
    return scale * functools.reduce(_matmul, factors)


def _matmul(a: Tensor, b: Tensor, transpose_a: bool = False) -> Tensor:
    """`tf.matmul` of stacks. oneDNN, which is slow to start on small ones, leaves this op alone."""
    return tf.raw_ops.BatchMatMulV3(x=a, y=b, Tout=a.dtype, adj_x=transpose_a)


def follow(
    averages: Mapping[str, Tensor],
    weights: Mapping[str, Tensor],
    step: Tensor,
    samples: Tensor,
    batch_size: Tensor,
    settings: TrainSettings,
) -> Tensor:
    """Moves each average towards its weight, over a horizon that grows with the run."""
    # The earlier steps may have had smaller batches, so they count by their samples.
    all_steps = tf.cast((samples + settings.inherited_samples) / batch_size, tf.float32)
    horizon = tf.maximum(settings.average_span * all_steps, LEAST_AVERAGE_STEPS)
    horizon = tf.minimum(horizon, float(settings.max_average_steps))
    share = 1 / tf.minimum(horizon, tf.cast(step + 1, tf.float32))
    values = {name: weight.value() for name, weight in weights.items()}
    if replicas.count() > 1:  # Only their statistics of batch norm differ.
        sums = replicas.total({n: values[n] for n, w in weights.items() if not w.trainable})
        values |= {name: total / replicas.count() for name, total in sums.items()}
    return tf.group(
        [_subtract(average, share, average.value() - values[n]) for n, average in averages.items()]
    )


def _beside(variable: Tensor) -> Any:
    """A strategy places each replica's variables and operations itself."""
    return tf1.colocate_with(variable) if replicas.count() == 1 else contextlib.nullcontext()


def _subtract(variable: Tensor, factor: Tensor, change: Tensor) -> Tensor:
    """`variable -= factor * change`, as one operation."""
    with _beside(variable):
        return tf.raw_ops.ResourceApplyGradientDescent(
            var=variable.handle, alpha=factor, delta=change
        )
