"""The backward pass of training, a layer at a time.

A layer starts from its `g` and the two sums of it that batch norm's gradient needs. It works out
its input again, and leaves the same three things for the layer below.
"""

from dual_net.trunk.arithmetic import pooling, winograd
from dual_net.trunk.arithmetic.compiled import LANES, inner, kernel
from dual_net.trunk.arithmetic.products import add_gradient, multiply
from dual_net.trunk.arithmetic.vectors import if_greater, load, store, zeros
from dual_net.trunk.training.forward import (
    MEAN,
    MOMENT,
    PRECISION,
    SCALE,
    SHIFT,
    TOTAL,
    Batch,
    Kernel,
    Layer,
    Scratch,
    boards_in,
    fill_input,
)
from kosumi_support.types import Array


@inner
def _pass_down(below: Layer, chunk: int, boards: int, scratch: Scratch) -> None:
    """From the gradient of the output of the layer below, in `scratch.out`, to its `g`.

    If a later layer added that output, it has left its own `g` in the same array.
    """
    grid, norm = scratch.room.grid, below.norm
    for group in range(norm.shape[1]):
        scale, shift = load(norm, (SCALE, group)), load(norm, (SHIFT, group))
        mean, total, moment = load(norm, (MEAN, group)), zeros(), zeros()
        for row in range(boards * grid.points):
            place = chunk, group, row
            z, g = load(below.z, place), load(scratch.out, (group, grid.cells[row]))
            before_relu = z * scale + shift
            if len(below.skip):
                before_relu += load(below.skip, place)
            if len(below.y):
                g += load(below.g, place)
            g = if_greater(before_relu, 0.0, g, 0.0)
            store(below.g, place, g)
            total, moment = total + g, moment + g * (z - mean)
        store(norm, (TOTAL, group), load(norm, (TOTAL, group)) + total)
        store(norm, (MOMENT, group), load(norm, (MOMENT, group)) + moment)


@kernel
def through_layer(
    below: Layer,
    layer: Layer,
    weights: Kernel,
    pool_back: Array,
    d_pool: Array,
    batch: Batch,
    scratch: Scratch,
) -> None:
    """Fills `d_g`, and adds to `d_pool`, which like `pool_back` belongs to the layer below."""
    grid, norm, d_x = scratch.room.grid, layer.norm, scratch.out
    u_back, d_u = weights.u_back, weights.d_u
    winograd.transform_kernel(weights.g_back, u_back)
    for chunk in range(-(-batch.size // batch.chunk)):
        boards = boards_in(batch, chunk)
        fill_input(below, batch, chunk, scratch, len(layer.z) < 0)
        for group in range(norm.shape[1]):
            # Batch norm takes out of g its mean, and the part that goes with z.
            scale = load(norm, (SCALE, group))
            share = scale * (1 / (batch.size * grid.points))
            slope = share * load(norm, (MOMENT, group)) * load(norm, (PRECISION, group))
            level = share * load(norm, (TOTAL, group)) - slope * load(norm, (MEAN, group))
            for row in range(boards * grid.points):
                z, g = load(layer.z, (chunk, group, row)), load(layer.g, (chunk, group, row))
                store(scratch.d_out, (group, grid.cells[row]), g * scale - (z * slope + level))
        winograd.fetch_ahead(
            scratch.room, chunk + 1, (below.z, below.skip, below.g, layer.z, layer.g)
        )
        winograd.convolve_back(scratch.x, scratch.d_out, u_back, d_u, d_x, boards, scratch.room)
        if len(below.pool):
            d_biases = scratch.biases  # As means, which the caller makes up for in `d_pool`.
            for group in range(len(d_biases)):
                for board in range(boards):
                    store(d_biases, (group, board), pooling.mean_of(d_x, group, board, grid))
            add_gradient(scratch.pooled, d_biases, d_pool, boards)
            multiply(d_biases, pool_back, scratch.pooled, boards, pool_back.shape[1])
            pooling.add_biases(d_x, scratch.pooled[: len(d_biases)], boards, grid)
        if len(below.z):
            _pass_down(below, chunk, boards, scratch)
    winograd.transform_gradient(d_u, weights.d_g)


@kernel
def through_top(
    below: Layer,
    u_back: Array,
    d_u: Array,
    batch: Batch,
    scratch: Scratch,
    d_outputs: Array,
    d_summary: Array,
) -> None:
    """Takes the gradients of what the forward pass's `through_top` gives."""
    grid, x, d_x = scratch.room.grid, scratch.x, scratch.out
    for chunk in range(-(-batch.size // batch.chunk)):
        boards, first = boards_in(batch, chunk), chunk * batch.chunk
        fill_input(below, batch, chunk, scratch, len(d_outputs) < 0)
        for k in range(d_outputs.shape[1]):
            for row in range(boards * grid.points):
                scratch.d_out[k // LANES, row, k % LANES] = d_outputs[first * grid.points + row, k]
        winograd.convolve_back(x, scratch.d_out, u_back, d_u, d_x, boards, scratch.room)
        for group in range(d_summary.shape[1]):
            for board in range(boards):
                share = load(d_summary, (0, group, first + board)) * (1 / grid.points)
                peak = pooling.peak_of(x, group, board, grid)
                # Of equal peaks, the first gets it.
                for_peak = load(d_summary, (1, group, first + board))
                for row in range(board * grid.points, (board + 1) * grid.points):
                    value = load(x, (group, row))
                    gradient = share + if_greater(peak, value, 0.0, for_peak)
                    for_peak = if_greater(peak, value, for_peak, 0.0)
                    store(d_x, (group, row), load(d_x, (group, row)) + gradient)
        _pass_down(below, chunk, boards, scratch)
