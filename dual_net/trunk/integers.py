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
from numba.extending import intrinsic

from dual_net.support.types import Array
from dual_net.trunk.compiled import FEATURES, LANES, inner
from dual_net.trunk.layout import Grid, grouped, round_up
from dual_net.trunk.products import ROWS, block_width, for_each_width, later_group
from dual_net.trunk.vectors import FLOATS, INDEX, WORDS, address, broadcast, moved, read, write

IS_AVAILABLE = "avx512vnni" in FEATURES or ("avxvnni" in FEATURES and LANES <= 8)
QUAD = 4  # The input channels that one instruction takes.
WEIGHT_LIMIT = 127


def packed(kernel: Array) -> Array:
    """Whole numbers [3, 3, inputs, outputs] as int32 [quads * 3 lines, groups, 3, LANES]."""
    inputs, outputs = kernel.shape[2:]
    padded = np.zeros((3, 3, round_up(inputs, QUAD), outputs), np.int8)
    padded[:, :, :inputs] = kernel
    quads = padded.reshape(3, 3, -1, QUAD, outputs).transpose(2, 0, 1, 4, 3)
    return grouped(np.ascontiguousarray(quads).view(np.int32).reshape(-1, 3, outputs))


def _add_products(builder: Any, total: Any, inputs: Any, weights: Any) -> None:
    name = f"llvm.x86.avx512.vpdpbusd.{32 * LANES}"
    dot = cgutils.get_or_insert_function(builder.module, ir.FunctionType(WORDS, [WORDS] * 3), name)
    builder.store(builder.call(dot, [builder.load(total), inputs, weights]), total)


@intrinsic
def _block(_: Any, x: Any, weights: Any, out: Any, cells: Any, sizes: Any, groups: Any) -> Any:
    """The sums at ROWS `cells`.

    `sizes` has the rows of `x` and `out`, the grid's pitch, and the first two sizes of `weights`.
    """

    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> None:
        x, weights, out, cells, sizes, groups = arguments
        rows, pitch, steps, all_groups = cgutils.unpack_tuple(builder, sizes)
        mul, add = builder.mul, builder.add
        places = [mul(builder.load(moved(builder, cells, r)), INDEX(LANES)) for r in range(ROWS)]

        def block_of(width: int) -> None:
            sums = [
                [cgutils.alloca_once_value(builder, WORDS(None)) for _ in range(width)]
                for _ in places
            ]
            with cgutils.for_range(builder, steps) as loop:
                channel = mul(builder.udiv(loop.index, INDEX(3)), INDEX(QUAD))
                line = builder.sub(builder.urem(loop.index, INDEX(3)), INDEX(1))
                offset = add(
                    mul(line, mul(pitch, INDEX(LANES))), builder.urem(channel, INDEX(LANES))
                )
                group = later_group(builder, x, builder.udiv(channel, INDEX(LANES)), rows)
                middle = moved(builder, group, offset)
                first = moved(builder, weights, mul(loop.index, mul(all_groups, INDEX(3 * LANES))))
                for column in range(3):
                    starts = (moved(builder, first, (3 * g + column) * LANES) for g in range(width))
                    vectors = [read(builder, start, WORDS) for start in starts]
                    for place, totals in zip(places, sums, strict=True):
                        point = moved(builder, moved(builder, middle, place), (column - 1) * LANES)
                        quad = broadcast(builder, read(builder, point, WORDS.element))
                        for total, vector in zip(totals, vectors, strict=True):
                            _add_products(builder, total, quad, vector)
            for place, totals in zip(places, sums, strict=True):
                for group, total in enumerate(totals):
                    cell = moved(builder, later_group(builder, out, group, rows), place)
                    write(builder, cell, builder.sitofp(builder.load(total), FLOATS))

        for_each_width(builder, groups, block_of)

    return types.none(x, weights, out, cells, sizes, types.intp), generate


@inner
def convolve(x: Array, weights: Array, out: Array, boards: int, grid: Grid) -> None:
    """From bytes `x` to floats `out`, which are framed alike. `weights` are `packed`."""
    steps, groups = weights.shape[:2]
    group, sizes = 0, (x.shape[1], grid.pitch, steps, groups)
    while group < groups:
        width = block_width(groups - group)
        starts = address(x, (0,)), address(weights, (0, group)), address(out, (group,))
        for row in range(0, boards * grid.points, ROWS):
            _block(*starts, address(grid.cells, (row,)), sizes, width)
        group += width
