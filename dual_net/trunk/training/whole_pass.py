"""A trunk's forward and backward pass, as functions of NumPy arrays.

Several threads each take a part of the batch through all the layers. Like the replicas of a
`tf.distribute` strategy, each normalises by its own part, so none has to wait between the layers.
"""

import functools
import itertools
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from dual_net.trunk.plan import Convolution, threads_for
from dual_net.trunk.training.arrangement import Arrangement
from dual_net.trunk.training.part_pass import PartPass
from kosumi_support.types import Array

MOST_THREADS = 4096  # The pool starts only those that it needs.


class TrainingPass:
    """Keeps what `forward` has computed, for any number of calls of `backward`.

    Its weights are, for each layer: the kernel, gamma, beta, and the kernel and the bias of any
    pool. Last comes a matrix `top` [C, K], by which each point of the last layer is multiplied.
    `cores` is asked for each batch.
    """

    def __init__(
        self,
        plan: Sequence[Convolution],
        input_shape: Sequence[int],
        weight_shapes: Sequence[Sequence[int]],
        cores: Callable[[], int],
    ) -> None:
        self._arrangement = arrangement = Arrangement(plan, weight_shapes)
        self._new_pass = functools.partial(
            PartPass, plan, input_shape, weight_shapes[-1], arrangement
        )
        self._points, self._cores = input_shape[0] * input_shape[1], cores
        self._passes: list[PartPass] = []
        self._pool = ThreadPoolExecutor(MOST_THREADS, "trunk")

    def forward(self, planes: Array, scalars: Array, *weights: Array) -> list[Array]:
        """Takes planes [B, H, W, P] and scalars [B, S].

        Returns the last layer times `top` [B * points, K], its mean and its maximum over each board
        [B, C], and the mean and the variance of each layer over the batch [layers, 2, C].
        """
        self._arrangement.spread(weights)
        self._divide(len(planes))
        results = self._on_each_part(lambda each, part: each.forward(planes[part], scalars[part]))
        if len(results) == 1:
            return list(results[0])
        *by_position, statistics = zip(*results, strict=True)
        sizes = np.array([part.stop - part.start for part in self._parts], np.float32)
        return [*map(np.concatenate, by_position), _of_whole_batch(np.array(statistics), sizes)]

    def backward(self, d_outputs: Array, d_mean: Array, d_peaks: Array) -> list[Array]:
        """The gradients of the weights, from those of the first three results of `forward`."""

        def backward(each: PartPass, part: slice) -> Array:
            rows = slice(part.start * self._points, part.stop * self._points)
            return each.backward(d_outputs[rows], d_mean[part], d_peaks[part])

        total, *others = self._on_each_part(backward)
        for other in others:
            total += other
        return self._arrangement.collect(total)

    def _divide(self, size: int) -> None:
        count = min(self._cores(), threads_for(size, self._points))
        ends = (size * number // count for number in range(count + 1))
        self._parts = [slice(start, stop) for start, stop in itertools.pairwise(ends)]
        del self._passes[count:]
        self._passes += [self._new_pass() for _ in range(count - len(self._passes))]

    def _on_each_part(self, work: Callable[[PartPass, slice], Any]) -> list[Any]:
        """The calling thread takes the first part."""
        first, *others = zip(self._passes, self._parts, strict=True)
        running = [self._pool.submit(work, *other) for other in others]
        return [work(*first), *(future.result() for future in running)]


def _of_whole_batch(statistics: Array, sizes: Array) -> Array:
    """From the parts' means and variances [parts, layers, 2, C], and their sizes."""
    means, variances = statistics[:, :, 0], statistics[:, :, 1]
    mean = np.average(means, 0, sizes)
    return np.stack([mean, np.average(variances + (means - mean) ** 2, 0, sizes)], axis=1)
