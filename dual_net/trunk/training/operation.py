"""The fast trunk as an operation of a TensorFlow graph, with its gradient."""

import threading
from collections.abc import Callable, Sequence
from typing import Any

from dual_net.trunk.plan import Convolution
from dual_net.trunk.training.whole_pass import TrainingPass
from kosumi_support.tf import Tensor, tf
from kosumi_support.types import Array


def apply(
    plan: Sequence[Convolution],
    planes: Tensor,
    scalars: Tensor,
    weights: Sequence[Tensor],
    cores: Callable[[], int],
) -> list[Tensor]:
    """`TrainingPass.forward`, for tensors. Only the weights get gradients.

    The pass keeps its activations from one operation to the other, so a graph that has it must
    run one batch at a time.
    """
    shapes = [weight.shape.as_list() for weight in weights]
    training, lock = TrainingPass(plan, planes.shape[1:], shapes, cores), threading.Lock()
    channels, outputs = shapes[-1]
    size, height, width, _ = planes.shape  # The size may be unknown.
    rows = size and size * height * width
    result_shapes = [rows, outputs], [size, channels], [size, channels], [len(plan), 2, channels]

    def backward(*gradients: Array) -> list[Array]:
        with lock:  # A graph may take the gradients of several losses.
            return training.backward(*gradients)

    def forward(*values: Tensor) -> tuple[list[Tensor], Any]:
        results = _call(training.forward, [planes, scalars, *values], result_shapes)

        def gradients_of_weights(*gradients: Tensor) -> list[Tensor]:
            with tf.control_dependencies(results):
                return _call(backward, [tf.convert_to_tensor(g) for g in gradients[:3]], shapes)

        return results, gradients_of_weights

    return list(tf.custom_gradient(forward)(*map(tf.convert_to_tensor, weights)))


def _call(function: Any, inputs: list[Tensor], shapes: Sequence[Any]) -> list[Tensor]:
    results = tf.numpy_function(function, inputs, [tf.float32] * len(shapes))
    for result, shape in zip(results, shapes, strict=True):
        result.set_shape(shape)
    return list(results)
