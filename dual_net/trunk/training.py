"""A trunk's forward and backward pass, as functions of NumPy arrays."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dual_net.support.types import Array
from dual_net.trunk import backward, forward, pooling, winograd
from dual_net.trunk.compiled import LANES
from dual_net.trunk.forward import BETA, GAMMA, MEAN, MOMENT, SCALE, TOTAL, VARIANCE
from dual_net.trunk.layout import Grid, aligned, grouped, groups_for, matrices, round_up, ungrouped
from dual_net.trunk.plan import NORM_EPSILON, Convolution
from dual_net.trunk.products import GRADIENT_ROWS, UNROLLED

CHUNK_TILES = 36


class Weights(NamedTuple):
    """Those of one layer, or their gradients."""

    kernel: Array  # [size, size, inputs, C]
    gamma: Array
    beta: Array
    pool: tuple[Array, ...] = ()  # The kernel [S + C, C] and the bias of its dense layer.


class TrainingPass:
    """Keeps what `forward` has computed, for any number of calls of `backward`."""

    def __init__(
        self, plan: Sequence[Convolution], input_shape: Sequence[int], channels: int
    ) -> None:
        self._plan, self._channels, self._groups = plan, channels, groups_for(channels)
        self._height, self._width, self._plane_count = input_shape
        self._chunk = max(1, CHUNK_TILES // Grid.framed(self._height, self._width, 1).tiles)
        self._room_for = 0

    def _make_room(self, size: int, scalar_groups: int, outputs: int) -> None:
        groups, chunk, points = self._groups, self._chunk, self._height * self._width
        shape = -(-size // chunk), groups, chunk * points, LANES
        nothing, no_pool = aligned(0, 0, 0, LANES), aligned(0, 0, LANES)
        added = {layer.skip for layer in self._plan}
        # The gradient of the outputs that are added up accumulates in one array.
        g_of_sums, g_of_others = aligned(*shape), aligned(*shape)
        self._layers: list[forward.Layer] = []
        for index, layer in enumerate(self._plan):
            skip = nothing if layer.skip is None else self._layers[layer.skip].y
            y = aligned(*shape) if index in added else nothing
            g = g_of_sums if len(skip) or len(y) else g_of_others
            norm = aligned(8, groups, LANES)
            self._layers.append(forward.Layer(aligned(*shape), skip, y, g, norm, no_pool))
        self._no_layer = forward.Layer(nothing, nothing, nothing, nothing, no_pool, no_pool)
        self._planes = aligned(size * points * self._plane_count + LANES)

        def scratch(grid: Grid, most_groups: int) -> forward.Scratch:
            boards = (matrices(most_groups, rows=chunk * grid.size) for _ in range(3))
            dense = (matrices(count, rows=chunk) for count in (scalar_groups + groups, groups))
            return forward.Scratch(winograd.Room.of(grid, most_groups), *boards, *dense)

        most = max(groups, groups_for(self._plane_count), groups_for(outputs))
        self._scratch = {
            3: scratch(Grid.framed(self._height, self._width, chunk), most),
            1: scratch(Grid.plain(self._height, self._width, chunk), most),
        }
        self._room_for = size

    def forward(
        self, planes: Array, scalars: Array, weights: Sequence[Weights], top: Array
    ) -> tuple[Array, Array, Array, Array]:
        """Takes planes [B, H, W, P], scalars [B, S], and a matrix `top` [C, K] for each point.

        Returns the last layer times `top` [B * points, K], its mean and its maximum over each board
        [B, C], and the mean and the variance that each layer normalised by [layers, 2, C].
        """
        size, channels, by_group = len(planes), self._channels, pooling.grouped_scalars(scalars)
        if size > self._room_for:
            self._make_room(size, len(by_group), top.shape[1])
        self._planes[: planes.size] = planes.ravel()
        self._batch = forward.Batch(self._planes, self._plane_count, by_group, size, self._chunk)
        self._weights, self._top, self._scalar_count = weights, top, scalars.shape[1]
        below = self._no_layer
        for index, (kernel, gamma, beta, pool) in enumerate(weights):
            layer = self._layers[index]
            if pool:
                dense = pooling.grouped_dense(*pool, self._scalar_count)
                layer = self._layers[index] = layer._replace(pool=dense)
            norm = layer.norm.reshape(8, -1)
            norm[GAMMA, :channels], norm[BETA, :channels] = gamma, beta
            u, scratch = _u_of(kernel), self._scratch[len(kernel)]
            forward.through_layer(below, layer, u, self._batch, scratch, NORM_EPSILON)
            below = layer
        outputs = np.empty((planes.size // self._plane_count, top.shape[1]), np.float32)
        summary = aligned(2, self._groups, size, LANES)
        u = _u_of(top[None, None])
        forward.through_top(below, u, self._batch, self._scratch[1], outputs, summary)
        mean, peaks = ungrouped(summary, size, channels)
        statistics = np.array([layer.norm[MEAN : VARIANCE + 1] for layer in self._layers])
        return outputs, mean, peaks, statistics.reshape(len(weights), 2, -1)[..., :channels]

    def backward(
        self, d_outputs: Array, d_mean: Array, d_peaks: Array
    ) -> tuple[list[Weights], Array]:
        """The gradients of the weights and of `top`, from those of the first three results."""
        channels, layers, batch = self._channels, self._layers, self._batch
        for layer in layers:
            layer.norm[TOTAL:] = 0
        top = self._top[None, None]
        d_u, d_summary = _zero_gradient(top), grouped(np.array([d_mean, d_peaks]))
        backward.through_top(
            layers[-1], _u_back_of(top), d_u, batch, self._scratch[1], d_outputs, d_summary
        )
        d_top, gradients = _gradient_of(top, d_u)[0, 0], []
        count, d_pool_of_layer = len(d_outputs), ()
        for index in reversed(range(len(layers))):
            layer, kernel = layers[index], self._weights[index].kernel
            below = layers[index - 1] if index else self._no_layer
            norm = layer.norm
            precision = 1 / (norm[VARIANCE] + np.float32(NORM_EPSILON))
            slope = norm[SCALE] * norm[MOMENT] * precision / np.float32(count)
            level = norm[SCALE] * norm[TOTAL] / np.float32(count) - slope * norm[MEAN]
            # The planes need no gradient.
            u_back = _u_back_of(kernel if index else kernel[:, :, :0])
            d_u, d_pool, pool_back = _zero_gradient(kernel), below.pool, below.pool
            if len(below.pool):
                from_means = self._weights[index - 1].pool[0][self._scalar_count :]
                d_pool, pool_back = aligned(*below.pool.shape), _u_back_of(from_means[None, None])[0]
            backward.through_layer(
                *(below, layer, np.array([slope, level]), u_back, d_u, pool_back, d_pool),
                *(batch, self._scratch[len(kernel)]),
            )
            d_gamma = (norm[MOMENT] * np.sqrt(precision)).ravel()[:channels]
            d_beta = norm[TOTAL].flatten()[:channels]
            gradients.append(Weights(_gradient_of(kernel, d_u), d_gamma, d_beta, d_pool_of_layer))
            d_pool_of_layer = ()
            if len(below.pool):
                d_pool *= self._height * self._width
                d_pool_of_layer = pooling.ungrouped_dense(d_pool, self._scalar_count, channels)
        return gradients[::-1], d_top


def _u_of(kernel: Array) -> Array:
    """[25 or 1, groups, depth, LANES], for a kernel [size, size, inputs, outputs]."""
    size, _, inputs, outputs = kernel.shape
    g = grouped(kernel.reshape(size**2, inputs, outputs), round_up(inputs, UNROLLED))
    if size == 1:
        return g
    u = aligned(winograd.PRODUCTS, *g.shape[1:])
    winograd.transform_kernel(g, u)
    return u


def _u_back_of(kernel: Array) -> Array:
    return _u_of(kernel[::-1, ::-1].swapaxes(2, 3))


def _zero_gradient(kernel: Array) -> Array:
    size, _, inputs, outputs = kernel.shape
    products = 1 if size == 1 else winograd.PRODUCTS
    return aligned(products, groups_for(outputs), round_up(inputs, GRADIENT_ROWS), LANES)


def _gradient_of(kernel: Array, d_u: Array) -> Array:
    d_g = d_u
    if len(d_u) > 1:
        d_g = aligned(9, *d_u.shape[1:])
        winograd.transform_gradient(d_u, d_g)
    return ungrouped(d_g[::-1], *kernel.shape[2:]).reshape(kernel.shape)
