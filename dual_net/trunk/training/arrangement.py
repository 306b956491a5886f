"""Moves weights between the variables' order and that of the kernels.

The weights are numbered, and the numbers are laid out once as the kernels want the weights. In each
step, one buffer is then filled by looking its numbers up. The number 0 stands for padding.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeAlias

import numpy as np

from dual_net.trunk.arithmetic import pooling, winograd
from dual_net.trunk.arithmetic.layout import aligned, grouped
from dual_net.trunk.arithmetic.products import GRADIENT_ROWS
from dual_net.trunk.plan import Convolution
from kosumi_support.types import Array

# By what they are, and the index of their layer. The matrix `top` follows the last layer.
Arrays: TypeAlias = Mapping[tuple[str, int], Array]


class Arrangement:
    def __init__(self, plan: Sequence[Convolution], shapes: Sequence[Sequence[int]]) -> None:
        self._shapes = shapes
        self._in_order = np.zeros(1 + sum(map(math.prod, shapes)), np.float32)
        variables = _split(np.arange(1, len(self._in_order)), shapes)
        of_weights, self._of_gradients = _lay_out(plan, variables)
        self._weight_numbers = np.concatenate(list(of_weights.values()), axis=None)
        self._gradient_numbers = np.concatenate(list(self._of_gradients.values()), axis=None)
        self._buffer, self.weights = _buffer_like(of_weights)

    def spread(self, variables: Sequence[Array]) -> None:
        """Fills `weights`."""
        np.concatenate(variables, axis=None, out=self._in_order[1:])
        # The default mode would copy `out`.
        self._in_order.take(self._weight_numbers, out=self._buffer, mode="clip")

    def room_for_gradients(self) -> tuple[Array, Arrays]:
        """A buffer for `collect`, and the arrays that lie in it."""
        return _buffer_like(self._of_gradients)

    def collect(self, buffer: Array) -> list[Array]:
        """A new array for each variable."""
        in_order = np.empty_like(self._in_order)
        in_order[self._gradient_numbers] = buffer
        return _split(in_order[1:], self._shapes)


def _lay_out(plan: Sequence[Convolution], variables: Iterable[Array]) -> tuple[Arrays, Arrays]:
    """The variables as the kernels read them, and as the kernels write their gradients."""
    weights: dict[tuple[str, int], Array] = {}
    gradients: dict[tuple[str, int], Array] = {}

    def add_kernel(index: int, kernel: Array) -> None:
        turned = kernel[::-1, ::-1]
        back = turned if index else turned[:, :, :0]  # The planes need no gradient.
        weights["kernel", index] = winograd.g_of(kernel)
        weights["kernel_back", index] = winograd.g_of(back.swapaxes(2, 3))
        gradients["kernel", index] = winograd.g_of(turned, GRADIENT_ROWS)

    remaining, gammas_and_betas = iter(variables), []
    for index, layer in enumerate(plan):
        add_kernel(index, next(remaining))
        gammas_and_betas.append(grouped(np.array([next(remaining), next(remaining)])[:, None]))
        if layer.pool:
            kernel, bias = next(remaining), next(remaining)
            scalars = len(kernel) - len(bias)
            dense = pooling.grouped_dense(kernel, bias, scalars)
            weights["pool", index] = gradients["pool", index] = dense
            weights["pool_back", index] = grouped(kernel[scalars:].T)
    add_kernel(len(plan), next(remaining)[None, None])
    # One array for all layers: [layers, 2, groups, LANES].
    weights["affine", 0] = gradients["affine", 0] = np.array(gammas_and_betas).squeeze(3)
    return weights, gradients


def _buffer_like(arrays: Arrays) -> tuple[Array, Arrays]:
    buffer = aligned(sum(array.size for array in arrays.values()))
    views = _split(buffer, [array.shape for array in arrays.values()])
    return buffer, dict(zip(arrays, views, strict=True))


def _split(flat: Array, shapes: Sequence[Sequence[int]]) -> list[Array]:
    parts, start = [], 0
    for shape in shapes:
        parts.append(flat[start : (start := start + math.prod(shape))].reshape(shape))
    return parts
