"""Matrix products, in blocks whose sums stay in the registers.

A matrix is [groups, rows, LANES]: its columns come in groups of one vector each.
"""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from dual_net.trunk.arithmetic.compiled import HAS_32_REGISTERS, LANES, inner, intrinsic
from dual_net.trunk.arithmetic.vectors import (
    CACHE_LINE,
    FLOATS,
    FUSABLE,
    INDEX,
    address,
    broadcast,
    moved,
    prefetch,
    read,
    write,
)
from kosumi_support.types import Array

# A block has so many rows, and up to so many groups.
ROWS, MOST_GROUPS = (9, 3) if HAS_32_REGISTERS else (6, 2)
GRADIENT_ROWS = min(LANES, 8 if HAS_32_REGISTERS else 4)


def for_each_width(builder: Any, groups: Any, generate: Any) -> None:
    """Writes the code of a block for each number of groups, and chooses among them as it runs."""
    for width in range(1, MOST_GROUPS + 1):
        with builder.if_then(builder.icmp_signed("==", groups, INDEX(width))):
            generate(width)


@contextlib.contextmanager
def rolled_loop(builder: Any, count: Any) -> Iterator[Any]:
    """A block's inner loop, which LLVM must not unroll.

    For AMD's Zen 4 it would, and the sums would then no longer fit in the registers.
    """
    with cgutils.for_range(builder, count) as loop:
        yield loop
        last_block = builder.basic_block
    module = builder.module
    no_unrolling = module.add_metadata(["llvm.loop.unroll.disable"])
    properties = ir.MDValue(module, [], name=str(len(module.metadata)))
    properties.operands = properties, no_unrolling  # LLVM knows a loop by a node that names itself.
    last_block.terminator.set_metadata("llvm.loop", properties)


def _add_outer_product(builder: Any, sums: Any, numbers: list[Any], vectors: list[Any]) -> None:
    """`sums[row][group] += *numbers[row] * *vectors[group]`, for pointers to each."""
    vectors = [read(builder, pointer) for pointer in vectors]
    for row, pointer in zip(sums, numbers, strict=True):
        number = broadcast(builder, builder.load(pointer))
        for total, vector in zip(row, vectors, strict=True):
            term = builder.fmul(number, vector, flags=FUSABLE)
            builder.store(builder.fadd(builder.load(total), term, flags=FUSABLE), total)


def later_group(builder: Any, pointer: Any, group: Any, rows: Any) -> Any:
    """The same row in a later group, of a matrix with so many rows."""
    group = INDEX(group) if isinstance(group, int) else group
    return moved(builder, pointer, builder.mul(group, builder.mul(rows, INDEX(LANES))))


def _cells(builder: Any, out: Any, out_rows: Any, rows: int, width: int) -> list[list[Any]]:
    groups = [later_group(builder, out, group, out_rows) for group in range(width)]
    return [[moved(builder, group, row * LANES) for group in groups] for row in range(rows)]


def _write_sums(builder: Any, cells: list[list[Any]], sums: list[list[Any]]) -> None:
    for row in zip(cells, sums, strict=True):
        for cell, total in zip(*row, strict=True):
            write(builder, cell, builder.load(total))


@intrinsic
def _block(
    _: Any, a: Any, b: Any, out: Any, heights: Any, depth: Any, groups: Any, ahead: Any
) -> Any:
    """ROWS rows of `a` times `b`. `heights` has the rows of each of the three matrices.

    For each column k of `a` and row k of `b`, it adds their outer product, and asks for one more
    line of the cache from `ahead` on.
    """

    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> None:
        a, b, out, heights, depth, groups, ahead = arguments
        a_rows, b_rows, out_rows = cgutils.unpack_tuple(builder, heights)

        def block_of(width: int) -> None:
            cells = _cells(builder, out, out_rows, ROWS, width)
            sums = [[cgutils.alloca_once_value(builder, FLOATS(None)) for _ in r] for r in cells]
            b_groups = [later_group(builder, b, group, b_rows) for group in range(width)]
            with cgutils.for_range_slice(builder, INDEX(0), depth, INDEX(LANES)) as (first, _):
                a_group = moved(builder, a, builder.mul(first, a_rows))
                left, whole = builder.sub(depth, first), INDEX(LANES)
                lanes = builder.select(builder.icmp_signed("<", left, whole), left, whole)
                with rolled_loop(builder, lanes) as loop:
                    k, column = builder.add(first, loop.index), moved(builder, a_group, loop.index)
                    b_row = builder.mul(k, INDEX(LANES))
                    prefetch(builder, builder.add(ahead, builder.mul(k, INDEX(CACHE_LINE))))
                    numbers = [moved(builder, column, row * LANES) for row in range(ROWS)]
                    vectors = [moved(builder, group, b_row) for group in b_groups]
                    _add_outer_product(builder, sums, numbers, vectors)
            _write_sums(builder, cells, sums)

        for_each_width(builder, groups, block_of)

    return types.none(a, b, out, heights, types.intp, types.intp, types.intp), generate


@intrinsic
def _gradient_block(_: Any, a: Any, b: Any, out: Any, heights: Any, rows: Any, groups: Any) -> Any:
    """Adds GRADIENT_ROWS columns of `a`, transposed, times `b`. `heights` are of `b` and `out`."""

    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> None:
        a, b, out, heights, rows, groups = arguments
        b_rows, out_rows = cgutils.unpack_tuple(builder, heights)

        def block_of(width: int) -> None:
            cells = _cells(builder, out, out_rows, GRADIENT_ROWS, width)
            sums = [
                [cgutils.alloca_once_value(builder, read(builder, c)) for c in r] for r in cells
            ]
            with rolled_loop(builder, rows) as loop:
                offset = builder.mul(loop.index, INDEX(LANES))
                a_row, b_row = moved(builder, a, offset), moved(builder, b, offset)
                numbers = [moved(builder, a_row, column) for column in range(GRADIENT_ROWS)]
                vectors = [later_group(builder, b_row, group, b_rows) for group in range(width)]
                _add_outer_product(builder, sums, numbers, vectors)
            _write_sums(builder, cells, sums)

        for_each_width(builder, groups, block_of)

    return types.none(a, b, out, heights, types.intp, types.intp), generate


@inner
def block_width(groups_left: int) -> int:
    """A block of one group is slow, so four are split evenly."""
    return 2 if groups_left == 4 else min(groups_left, MOST_GROUPS)


@inner
def multiply(a: Array, b: Array, out: Array, rows: int, depth: int) -> None:
    """`out = a @ b`, for the first `depth` columns of `a`. `rows` is rounded up to whole blocks."""
    multiply_and_fetch(a, b, out, rows, depth, np.intp(a.ctypes.data))


@inner
def multiply_and_fetch(a: Array, b: Array, out: Array, rows: int, depth: int, ahead: Any) -> None:
    """Meanwhile it fetches into the cache what lies from the address `ahead` on."""
    group, heights = 0, (a.shape[1], b.shape[1], out.shape[1])
    while group < len(b):
        width = block_width(len(b) - group)
        for row in range(0, rows, ROWS):
            first = address(a, (0, row)), address(b, (group,)), address(out, (group, row))
            _block(*first, heights, depth, width, ahead + row // ROWS * depth * CACHE_LINE)
        group += width


@inner
def add_gradient(a: Array, d_out: Array, d_b: Array, rows: int) -> None:
    """`d_b += a.T @ d_out`, over so many rows. `d_b` has a multiple of GRADIENT_ROWS rows."""
    group, heights = 0, (d_out.shape[1], d_b.shape[1])
    while group < len(d_b):
        width = block_width(len(d_b) - group)
        for k in range(0, d_b.shape[1], GRADIENT_ROWS):
            column = address(a, (k // LANES, 0, k % LANES))
            first = column, address(d_out, (group,)), address(d_b, (group, k))
            _gradient_block(*first, heights, rows, width)
        group += width
