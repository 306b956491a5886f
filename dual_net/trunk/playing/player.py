"""A whole evaluation of the built-in network, as a function of NumPy arrays."""

import threading
from collections.abc import Sequence

import numpy as np

from dual_net.spec import SCORE_SCALE, GameSpec
from dual_net.trunk.arithmetic import integers, pooling, winograd
from dual_net.trunk.arithmetic.compiled import IS_ARM, LANES
from dual_net.trunk.arithmetic.layout import (
    Grid,
    aligned,
    grouped,
    groups_for,
    matrices,
    round_up,
)
from dual_net.trunk.playing import evaluation
from dual_net.trunk.playing.exported import Linear, Weights
from dual_net.trunk.playing.rounding import rounded_kernel, scale_and_zero
from kosumi_support.types import Array

# The points of a chunk in integers. A small one stays in the first-level cache. Weights that do not
# fit in the second level are fetched anew for each chunk, and so need a large one.
SMALL_CHUNK, LARGE_CHUNK, CACHED_WEIGHT_BYTES = 81, 500, 400_000

# Above so many channels, ONNX Runtime's integers are as quick, by `benchmarks.evaluations`. ARM's
# limit is where they overtake float32 on a processor with VNNI, whose dot products ARM has too.
MOST_CHANNELS = 96 if integers.IS_AVAILABLE else 32 if IS_ARM else np.inf


class Player:
    """Maps planes to the policy, the value and the score, for the player to move.

    It computes in integers if it is given the range of each 3x3 convolution's input but the first.
    Several threads may call it at once.
    """

    def __init__(
        self, weights: Weights, spec: GameSpec, ranges: Sequence[tuple[float, float]] | None
    ) -> None:
        self._spec, self._in_integers = spec, ranges is not None
        self._answers = spec.points * spec.policy_units + len(weights.board.bias)
        self._moves = weights.moves
        self._network, self._of_thread = _network(weights, ranges), threading.local()

    def __call__(self, planes: Array) -> tuple[Array, Array, Array]:
        spec, size, own = self._spec, len(planes), self._of_thread
        if size > getattr(own, "room_for", -1):
            own.room_for, own.scratch = size, self._scratch(size)
            own.planes = aligned(size * spec.points + LANES, spec.planes, dtype=np.uint8)
        with np.errstate(invalid="ignore"):  # The trunk reads no number, so any byte will do.
            own.planes[: size * spec.points] = planes.reshape(-1, spec.planes)
        corner = planes[:, :1, :1].astype(np.float32)
        for index, scalar in enumerate(spec.scalars_of(corner, np.arcsinh)):
            own.scratch.summary[index // LANES, :size, index % LANES] = scalar
        answers = np.empty((size, self._answers), np.float32)
        evaluation.evaluate(self._network, own.planes, own.scratch, answers)

        if self._moves:
            features, answers = np.split(answers, [len(self._moves.kernel)], axis=1)
            # Unlike a matrix product, einsum starts no threads.
            answers[:, : spec.moves] += np.einsum("bf,fm->bm", features, self._moves.kernel)
            answers[:, : spec.moves] += self._moves.bias
        logits = answers[:, : spec.moves]
        policy = np.exp(logits - logits.max(axis=1, keepdims=True))
        policy /= policy.sum(axis=1, keepdims=True)
        score = answers[:, spec.moves + 1 :].sum(axis=1)  # Without that head, it is 0.
        return policy, spec.value_of(answers[:, spec.moves], np), SCORE_SCALE * score

    def _scratch(self, size: int) -> evaluation.Scratch:
        spec, groups = self._spec, len(self._network.head)
        chunk = winograd.boards_in_chunk(spec.height, spec.width)
        if self._in_integers:
            is_cached = self._network.blocks.nbytes <= CACHED_WEIGHT_BYTES
            chunk = max(1, (SMALL_CHUNK if is_cached else LARGE_CHUNK) // spec.points)
        board = spec.height, spec.width, chunk
        framed, plain = Grid.framed(*board), Grid.plain(*board)
        most = max(groups, groups_for(spec.trunk_planes), groups_for(spec.policy_units))
        input_type = np.uint8 if self._in_integers else np.float32
        x = matrices(most, rows=chunk * framed.size, dtype=input_type)
        scalars = spec.scalars
        scalar_groups = groups_for(scalars + 1)
        summary = matrices(scalar_groups + 2 * groups, rows=size)
        summary[scalars // LANES, :, scalars % LANES] = 1  # For the biases.
        return evaluation.Scratch(
            winograd.Room.of(framed, 0 if self._in_integers else most),
            integers.offsets_in(x, framed),
            plain,
            x,
            sums=matrices(most, rows=chunk * framed.size),
            trunk=matrices(groups, rows=chunk * spec.points),
            y=matrices(groups, rows=chunk * spec.points),
            pooled=matrices(scalar_groups + groups, rows=chunk),
            biases=matrices(groups, rows=chunk),
            summary=summary,
            hidden=matrices(len(self._network.hidden), rows=size),
            board=matrices(len(self._network.board), rows=size),
        )


def _network(weights: Weights, ranges: Sequence[tuple[float, float]] | None) -> evaluation.Network:
    *layers, head = weights.convolutions
    channels = len(head.bias)
    if ranges is None:
        forms, coding = [_in_floats(layer) for layer in layers], [(1.0, 0, -np.inf)] * len(layers)
    else:
        # The planes are bytes already. The last layer's output is read as floats.
        codes = [(1.0, 0), *(scale_and_zero(*limits) for limits in ranges), (1.0, 0)]
        forms = [_in_integers(layer, *code) for layer, code in zip(layers, codes, strict=False)]
        coding = [(1 / scale, zero, 0) for scale, zero in codes[1:]]
    kernels, affine = zip(*forms, strict=True)

    scalars = len(weights.summary.kernel) - channels
    pools = [pooling.grouped_dense(*pool, scalars) for pool in weights.pools.values()]
    pool_of = np.full(len(layers), -1)
    pool_of[list(weights.pools)] = range(len(pools))
    padding = np.zeros((round_up(channels, LANES) - channels, 4 * channels), np.float32)
    hidden = np.concatenate([weights.summary.kernel, padding, weights.peaks])
    return evaluation.Network(
        stem=kernels[0],
        blocks=_stacked(kernels[1:]),
        affine=grouped(np.array(affine, np.float32)[:, :, None]).squeeze(3),
        coding=np.array(coding, np.float32),
        pool_of=pool_of,
        pools=_stacked(pools) if pools else aligned(0, 0, 0, LANES),
        head=grouped(head.kernel[0, 0]),
        head_bias=grouped(head.bias[None]),
        policy=grouped(weights.policy.kernel),
        policy_bias=weights.policy.bias,
        hidden=pooling.grouped_dense(hidden, weights.summary.bias, scalars),
        board=grouped(weights.board.kernel),
        board_bias=weights.board.bias,
    )


def _in_floats(layer: Linear) -> tuple[Array, list[Array]]:
    g = winograd.g_of(layer.kernel)
    winograd.transform_kernel(g, u := winograd.room_for_u(g))
    return u, [np.ones_like(layer.bias), layer.bias]


def _in_integers(layer: Linear, input_scale: float, input_zero: int) -> tuple[Array, list[Array]]:
    kernel, scales = rounded_kernel(layer.kernel.transpose(3, 2, 0, 1), integers.WEIGHT_LIMIT)
    factors = scales * input_scale
    bias = layer.bias - factors * input_zero * kernel.sum(axis=(1, 2, 3))
    return integers.packed(kernel.transpose(2, 3, 1, 0)), [factors, bias]


def _stacked(arrays: Sequence[Array]) -> Array:
    return np.stack(arrays, out=aligned(len(arrays), *arrays[0].shape, dtype=arrays[0].dtype))
