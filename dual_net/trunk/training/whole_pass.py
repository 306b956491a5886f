"""A trunk's forward and backward pass, as functions of NumPy arrays."""

from collections.abc import Sequence

import numpy as np

from dual_net.trunk.arithmetic import pooling, winograd
from dual_net.trunk.arithmetic.compiled import LANES
from dual_net.trunk.arithmetic.layout import Grid, aligned, grouped, groups_for, matrices, ungrouped
from dual_net.trunk.arithmetic.products import GRADIENT_ROWS
from dual_net.trunk.plan import Convolution
from dual_net.trunk.training import backward, forward
from dual_net.trunk.training.arrangement import Arrangement
from dual_net.trunk.training.forward import MEAN, MOMENT, NORM_ROWS, PRECISION, TOTAL, VARIANCE
from kosumi_support.types import Array


class _Kernel:
    """A convolution's kernel in the forms that the two passes need, and its gradient."""

    def __init__(self, numbers: Array, arrangement: Arrangement, reads_planes: bool) -> None:
        self.size, turned = len(numbers), numbers[::-1, ::-1]
        back = turned[:, :, :0] if reads_planes else turned  # The planes need no gradient.
        self._g = arrangement.for_weights(winograd.g_of(numbers))
        self._g_back = arrangement.for_weights(winograd.g_of(back.swapaxes(2, 3)))
        self._d_g = arrangement.for_gradients(winograd.g_of(turned, GRADIENT_ROWS))
        forms = self._g, self._g_back, self._d_g
        self._u, self._u_back, self._d_u = map(winograd.room_for_u, forms)

    def start_forward(self) -> Array:
        winograd.transform_kernel(self._g, self._u)
        return self._u

    def start_backward(self) -> tuple[Array, Array]:
        winograd.transform_kernel(self._g_back, self._u_back)
        self._d_u.fill(0)
        return self._u_back, self._d_u

    def end_backward(self) -> None:
        winograd.transform_gradient(self._d_u, self._d_g)


class _Pool:
    """The dense layer of a bias from the whole board."""

    def __init__(self, kernel: Array, bias: Array, arrangement: Arrangement) -> None:
        scalars = len(kernel) - len(bias)
        dense, from_means = pooling.grouped_dense(kernel, bias, scalars), kernel[scalars:]
        self.dense, self.d_dense = arrangement.for_weights(dense), arrangement.for_gradients(dense)
        self.back = arrangement.for_weights(grouped(from_means.T))


class TrainingPass:
    """Keeps what `forward` has computed, for any number of calls of `backward`.

    Its weights are, for each layer: the kernel, gamma, beta, and the kernel and the bias of any
    pool. Last comes a matrix `top` [C, K], by which each point of the last layer is multiplied.
    """

    def __init__(
        self,
        plan: Sequence[Convolution],
        input_shape: Sequence[int],
        weight_shapes: Sequence[Sequence[int]],
    ) -> None:
        self._plan, self._arrangement = plan, Arrangement(weight_shapes)
        self._height, self._width, self._plane_count = input_shape
        self._channels, self._outputs = weight_shapes[-1]
        self._chunk = winograd.boards_in_chunk(self._height, self._width)
        self._room_for = 0

        arrangement, numbers = self._arrangement, iter(self._arrangement.numbers())
        self._kernels, self._pools, gammas_and_betas = [], dict[int, _Pool](), []
        for index, layer in enumerate(plan):
            self._kernels.append(_Kernel(next(numbers), arrangement, reads_planes=index == 0))
            gammas_and_betas.append(grouped(np.array([next(numbers), next(numbers)])[:, None]))
            if layer.pool:
                self._pools[index] = _Pool(next(numbers), next(numbers), arrangement)
        self._top = _Kernel(next(numbers)[None, None], arrangement, reads_planes=False)
        affine = np.array(gammas_and_betas).squeeze(3)  # [layers, 2, groups, LANES]
        self._affine, self._d_affine = (
            arrangement.for_weights(affine),
            arrangement.for_gradients(affine),
        )
        self._norms = aligned(len(plan), NORM_ROWS, groups_for(self._channels), LANES)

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
            pool = self._pools[index].dense if layer.pool else no_matrix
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

    def forward(self, planes: Array, scalars: Array, *weights: Array) -> list[Array]:
        """Takes planes [B, H, W, P] and scalars [B, S].

        Returns the last layer times `top` [B * points, K], its mean and its maximum over each board
        [B, C], and the mean and the variance that each layer normalised by [layers, 2, C].
        """
        size, by_group = len(planes), pooling.grouped_scalars(scalars)
        if size > self._room_for:
            self._make_room(size, len(by_group))
        self._arrangement.spread(weights)
        self._planes[: planes.size] = planes.ravel()
        batch = self._batch = forward.Batch(
            self._planes, self._plane_count, by_group, size, self._chunk
        )
        self._norms[:, TOTAL:] = 0
        below = self._no_layer
        for layer, kernel, affine in zip(self._layers, self._kernels, self._affine, strict=True):
            u, scratch = kernel.start_forward(), self._scratch[kernel.size]
            forward.through_layer(below, layer, u, affine, batch, scratch)
            below = layer
        outputs = np.empty((size * self._height * self._width, self._outputs), np.float32)
        summary = np.empty((2, groups_for(self._channels), size, LANES), np.float32)
        forward.through_top(
            below, self._top.start_forward(), batch, self._scratch[1], outputs, summary
        )
        statistics = self._norms[:, [MEAN, VARIANCE]].reshape(len(self._plan), 2, -1)
        return [outputs, *ungrouped(summary, self._channels), statistics[..., : self._channels]]

    def backward(self, d_outputs: Array, d_mean: Array, d_peaks: Array) -> list[Array]:
        """The gradients of the weights, from those of the first three results of `forward`."""
        layers, batch, norms = self._layers, self._batch, self._norms
        norms[:, TOTAL:] = 0
        top, d_summary = self._top.start_backward(), grouped(np.array([d_mean, d_peaks]))
        backward.through_top(layers[-1], *top, batch, self._scratch[1], d_outputs, d_summary)
        self._top.end_backward()
        for index, kernel in reversed(list(enumerate(self._kernels))):
            below, pool = layers[index - 1] if index else self._no_layer, self._pools.get(index - 1)
            pool_back, d_pool = (pool.back, pool.d_dense) if pool else (below.pool, below.pool)
            d_pool.fill(0)
            weights = *kernel.start_backward(), pool_back, d_pool
            backward.through_layer(
                below, layers[index], *weights, batch, self._scratch[kernel.size]
            )
            kernel.end_backward()
        for pool in self._pools.values():
            pool.d_dense *= self._height * self._width
        self._d_affine[:, 0] = norms[:, MOMENT] * np.sqrt(norms[:, PRECISION])
        self._d_affine[:, 1] = norms[:, TOTAL]
        return self._arrangement.collect()
