"""The two passes over one thread's part of a batch, which has its own statistics of batch norm."""

import functools
from collections.abc import Sequence

import numpy as np

from dual_net.trunk.arithmetic import pooling, winograd
from dual_net.trunk.arithmetic.compiled import LANES
from dual_net.trunk.arithmetic.layout import Grid, aligned, grouped, groups_for, matrices, ungrouped
from dual_net.trunk.plan import Convolution
from dual_net.trunk.training import backward, forward
from dual_net.trunk.training.arrangement import Arrangement
from dual_net.trunk.training.forward import MEAN, MOMENT, NORM_ROWS, PRECISION, TOTAL, VARIANCE
from kosumi_support.types import Array


class PartPass:
    """It calls one kernel for each layer, since a thread holds the GIL between two calls."""

    def __init__(
        self,
        plan: Sequence[Convolution],
        input_shape: Sequence[int],
        top_shape: Sequence[int],
        arrangement: Arrangement,
    ) -> None:
        self._plan, self._weights = plan, arrangement.weights
        self._height, self._width, self._plane_count = input_shape
        self._channels, self._outputs = top_shape
        self._chunk = winograd.boards_in_chunk(self._height, self._width)
        self._norms = aligned(len(plan), NORM_ROWS, groups_for(self._channels), LANES)
        self._gradient_buffer, self._gradients = arrangement.room_for_gradients()
        *self._kernels, self._top = self._make_kernels()
        self._room_for = 0

    def _make_kernels(self) -> list[forward.Kernel]:
        """Layers of one shape share the room for Winograd's forms, which so stays in the cache."""
        shared = functools.cache(lambda _, shape: winograd.room_for_u(np.empty(shape)))
        kernels = []
        for index in range(len(self._plan) + 1):
            g, g_back = self._weights["kernel", index], self._weights["kernel_back", index]
            forms = {"u": g, "u_back": g_back, "d_u": (d_g := self._gradients["kernel", index])}
            rooms = {n: shared(n, form.shape) if len(g) > 1 else form for n, form in forms.items()}
            kernels.append(forward.Kernel(g=g, g_back=g_back, d_g=d_g, **rooms))
        return kernels

    def _make_room(self, size: int, scalar_groups: int) -> None:
        groups, chunk, points = groups_for(self._channels), self._chunk, self._height * self._width
        shape = -(-size // chunk), groups, chunk * points, LANES
        nothing, no_matrix = aligned(0, 0, 0, LANES), aligned(0, 0, LANES)
        added = {layer.skip for layer in self._plan}
        # The gradient of the outputs that are added up accumulates in one array.
        g_of_sums, g_of_others = aligned(*shape), aligned(*shape)
        self._layers: list[forward.Layer] = []
        for index, (layer, norm) in enumerate(zip(self._plan, self._norms, strict=True)):
            skip = nothing if layer.skip is None else self._layers[layer.skip].y
            y = aligned(*shape) if index in added else nothing
            g = g_of_sums if len(skip) or len(y) else g_of_others
            pool = self._weights.get(("pool", index), no_matrix)
            self._layers.append(forward.Layer(aligned(*shape), skip, y, g, norm, pool))
        self._no_layer = forward.Layer(nothing, nothing, nothing, nothing, no_matrix, no_matrix)
        self._planes = aligned(size * points * self._plane_count + LANES)

        most = max(groups, groups_for(self._plane_count), groups_for(self._outputs))

        def scratch(grid: Grid) -> forward.Scratch:
            boards = (matrices(most, rows=chunk * grid.size) for _ in range(3))
            dense = (matrices(count, rows=chunk) for count in (scalar_groups + groups, groups))
            return forward.Scratch(winograd.Room.of(grid, most), *boards, *dense)

        board = self._height, self._width, chunk
        self._scratch = {3: scratch(Grid.framed(*board)), 1: scratch(Grid.plain(*board))}
        self._room_for = size

    def forward(self, planes: Array, scalars: Array) -> list[Array]:
        """As `TrainingPass.forward`, with the weights that the arrangement has."""
        size, by_group = len(planes), pooling.grouped_scalars(scalars)
        if not self._room_for / 2 < size <= self._room_for:
            self._make_room(size, len(by_group))
        self._planes[: planes.size] = planes.ravel()
        batch = forward.Batch(self._planes, self._plane_count, by_group, size, self._chunk)
        self._batch, below = batch, self._no_layer
        self._norms[:, TOTAL:] = 0
        for index, layer in enumerate(self._layers):
            affine = self._weights["affine", 0][index]
            scratch = self._scratch[self._plan[index].size]
            forward.through_layer(below, layer, self._kernels[index], affine, batch, scratch)
            below = layer
        outputs = np.empty((size * self._height * self._width, self._outputs), np.float32)
        summary = np.empty((2, groups_for(self._channels), size, LANES), np.float32)
        forward.through_top(below, self._top.u, batch, self._scratch[1], outputs, summary)
        statistics = self._norms[:, [MEAN, VARIANCE]].reshape(len(self._plan), 2, -1)
        return [outputs, *ungrouped(summary, self._channels), statistics[..., : self._channels]]

    def backward(self, d_outputs: Array, d_mean: Array, d_peaks: Array) -> Array:
        """The buffer of the gradients, which the next call fills anew."""
        layers, batch, norms, top = self._layers, self._batch, self._norms, self._top
        norms[:, TOTAL:] = 0
        self._gradient_buffer.fill(0)
        d_top = np.array(d_outputs), grouped(np.array([d_mean, d_peaks]))  # These can be written.
        backward.through_top(layers[-1], top.u_back, top.d_u, batch, self._scratch[1], *d_top)
        for index, layer in reversed(list(enumerate(layers))):
            below = layers[index - 1] if index else self._no_layer
            pool_back = self._weights.get(("pool_back", index - 1), below.pool)
            d_pool = self._gradients.get(("pool", index - 1), below.pool)
            kernel, scratch = self._kernels[index], self._scratch[self._plan[index].size]
            backward.through_layer(below, layer, kernel, pool_back, d_pool, batch, scratch)
            if len(d_pool):
                d_pool *= self._height * self._width
        d_affine = self._gradients["affine", 0]
        d_affine[:, 0] = norms[:, MOMENT] * np.sqrt(norms[:, PRECISION])
        d_affine[:, 1] = norms[:, TOTAL]
        return self._gradient_buffer
