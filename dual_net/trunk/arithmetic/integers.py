"""A 3x3 convolution in eight-bit integers, for processors with VNNI.

One instruction multiplies four bytes of a point by four weights for each of LANES channels, and
adds them up. That is four times the work of one in float32, which outweighs what Winograd's
algorithm saves. Other processors play in float32.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from dual_net.trunk.arithmetic.compiled import FEATURES, LANES, inner, intrinsic
from dual_net.trunk.arithmetic.layout import Grid, grouped, round_up
from dual_net.trunk.arithmetic.products import (
    ROWS,
    block_width,
    for_each_width,
    later_group,
    rolled_loop,
)
from dual_net.trunk.arithmetic.vectors import (
    FLOATS,
    INDEX,
    WORDS,
    address,
    broadcast,
    moved,
    read,
    write,
)
from kosumi_support.types import Array

IS_AVAILABLE = "avx512vnni" in FEATURES or ("avxvnni" in FEATURES and LANES <= 8)
QUAD = 4  # The input channels that one instruction takes.
WEIGHT_LIMIT = 127


def packed(kernel: Array) -> Array:
    """Whole numbers [3, 3, inputs, outputs] as int32 [steps, groups, 1, LANES].

    A step is one quad of inputs at one of the nine places.
    """
    inputs, outputs = kernel.shape[2:]
    padded = np.zeros((9, round_up(inputs, QUAD), outputs), np.int8)
    padded[:, :inputs] = kernel.reshape(9, inputs, outputs)
    quads = padded.reshape(9, -1, QUAD, outputs).transpose(1, 0, 3, 2)
    return grouped(np.ascontiguousarray(quads).view(np.int32).reshape(-1, 1, outputs))


def offsets_in(x: Array, grid: Grid) -> Array:
    """For each step, the bytes from a point's cell in the first group to what the step reads."""
    group, lane = np.divmod(np.arange(0, len(x) * LANES, QUAD), LANES)
    neighbours = np.add.outer([-grid.pitch, 0, grid.pitch], [-1, 0, 1])
    return np.ravel(np.add.outer(group * x[0].size + lane, neighbours * LANES))


def _add_products(builder: Any, total: Any, inputs: Any, weights: Any) -> None:
    name = f"llvm.x86.avx512.vpdpbusd.{32 * LANES}"
    dot = cgutils.get_or_insert_function(builder.module, ir.FunctionType(WORDS, [WORDS] * 3), name)
    builder.store(builder.call(dot, [builder.load(total), inputs, weights]), total)


@intrinsic
def _block(
    _: Any, x: Any, offsets: Any, weights: Any, out: Any, cells: Any, sizes: Any, groups: Any
) -> Any:
    """The sums at ROWS `cells`. `sizes` has the rows of `out`, and the steps and all the groups."""

    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> None:
        x, offsets, weights, out, cells, sizes, groups = arguments
        out_rows, steps, all_groups = cgutils.unpack_tuple(builder, sizes)
        places = [builder.load(moved(builder, cells, row)) for row in range(ROWS)]
        places = [builder.mul(place, INDEX(LANES)) for place in places]
        points = [moved(builder, x, place) for place in places]

        def block_of(width: int) -> None:
            sums = [
                [cgutils.alloca_once_value(builder, WORDS(None)) for _ in range(width)]
                for _ in points
            ]
            with rolled_loop(builder, steps) as loop:
                offset = builder.load(moved(builder, offsets, loop.index))
                first = later_group(builder, weights, loop.index, all_groups)
                vectors = [
                    read(builder, moved(builder, first, g * LANES), WORDS) for g in range(width)
                ]
                for point, totals in zip(points, sums, strict=True):
                    quad = broadcast(
                        builder, read(builder, moved(builder, point, offset), WORDS.element)
                    )
                    for total, vector in zip(totals, vectors, strict=True):
                        _add_products(builder, total, quad, vector)
            for place, totals in zip(places, sums, strict=True):
                for group, total in enumerate(totals):
                    cell = moved(builder, later_group(builder, out, group, out_rows), place)
                    write(builder, cell, builder.sitofp(builder.load(total), FLOATS))

        for_each_width(builder, groups, block_of)

    return types.none(x, offsets, weights, out, cells, sizes, types.intp), generate


@inner
def convolve(x: Array, offsets: Array, weights: Array, out: Array, boards: int, grid: Grid) -> None:
    """From bytes `x` to floats `out`, which are framed alike. `weights` are `packed`."""
    steps, groups = weights.shape[:2]
    group, sizes = 0, (out.shape[1], steps, groups)
    while group < groups:
        width = block_width(groups - group)
        inputs = address(x, (0,)), address(offsets, (0,)), address(weights, (0, group))
        for row in range(0, boards * grid.points, ROWS):
            _block(*inputs, address(out, (group,)), address(grid.cells, (row,)), sizes, width)
        group += width
