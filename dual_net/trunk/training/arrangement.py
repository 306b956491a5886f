"""Moves weights between the variables' order and that of the kernels.

The weights are numbered, and the numbers are laid out once as a kernel wants the weights. In each
step, an array is then filled by looking its numbers up. The number 0 stands for padding.
"""

import math
from collections.abc import Sequence

import numpy as np

from dual_net.trunk.arithmetic.layout import aligned
from kosumi_support.types import Array


class Arrangement:
    def __init__(self, shapes: Sequence[Sequence[int]]) -> None:
        self._shapes = shapes
        self._ends = np.cumsum([1, *map(math.prod, shapes)]).tolist()
        self._in_order = np.zeros(self._ends[-1], np.float32)
        self._weights: list[tuple[Array, Array]] = []
        self._gradients: list[tuple[Array, Array]] = []

    def numbers(self) -> list[Array]:
        """For each variable, an array of its shape."""
        return self._split(np.arange(len(self._in_order)))

    def for_weights(self, numbers: Array) -> Array:
        """An array that `spread` fills with the weights of these numbers."""
        self._weights.append((numbers, aligned(*numbers.shape)))
        return self._weights[-1][1]

    def for_gradients(self, numbers: Array) -> Array:
        """An array in which `collect` finds the gradients of the weights of these numbers."""
        self._gradients.append((numbers, aligned(*numbers.shape)))
        return self._gradients[-1][1]

    def spread(self, variables: Sequence[Array]) -> None:
        np.concatenate(variables, axis=None, out=self._in_order[1:])
        for numbers, array in self._weights:
            self._in_order.take(numbers, out=array, mode="clip")  # The default mode copies `out`.

    def collect(self) -> list[Array]:
        """A new array for each variable."""
        in_order = np.empty_like(self._in_order)
        for numbers, array in self._gradients:
            in_order[numbers] = array
        return self._split(in_order)

    def _split(self, in_order: Array) -> list[Array]:
        parts = zip(self._ends, self._ends[1:], self._shapes, strict=False)
        return [in_order[start:end].reshape(shape) for start, end, shape in parts]
