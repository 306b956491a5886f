"""Reads the built-in network's weights out of an exported graph, which has batch norm folded in."""

from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import onnx
from onnx import helper, numpy_helper

from dual_net.spec import GameSpec
from dual_net.trunk.plan import plan_of
from kosumi_support.types import Array

TINY = 1e-20
OPERATORS = {
    *("Conv", "Gemm", "MatMul", "Relu", "GlobalAveragePool", "GlobalMaxPool", "ReduceMax"),
    *("Add", "Sub", "Mul", "Softmax", "Tanh", "Sinh", "Asinh"),
    *("Concat", "Reshape", "Slice", "Squeeze", "Transpose", "Unsqueeze"),
}
USUAL_GEMM = {"alpha": 1.0, "beta": 1.0, "transA": 0, "transB": 0}


class Linear(NamedTuple):
    kernel: Array  # [size, size, inputs, outputs], or [inputs, outputs]
    bias: Array


class Weights(NamedTuple):
    """The layers have the names that `network.py` gives them."""

    convolutions: list[Linear]
    inputs: list[str]  # The name of the tensor that each convolution reads.
    pools: dict[int, Linear]  # By the index of the convolution that each follows.
    policy: Linear
    summary: Linear
    peaks: Array
    board: Linear
    moves: Linear | None = None  # Only where no move belongs to a point.


def weights_of(model: bytes, spec: GameSpec, blocks: int, channels: int) -> Weights | None:
    """None if the graph is not that of the built-in network, with this size and for this game."""
    graph = onnx.load_from_string(model).graph
    try:
        weights = _read(graph, blocks)
    except (KeyError, ValueError):
        return None
    board = tuple(size.dim_value for size in graph.input[0].type.tensor_type.shape.dim[1:])
    return weights if board == spec.input_shape and _fit(weights, spec, blocks, channels) else None


def _read(graph: Any, blocks: int) -> Weights:
    constants = {
        tensor.name: _without_tiny(numpy_helper.to_array(tensor)) for tensor in graph.initializer
    }
    producers = {output: node for node in graph.node for output in node.output}
    needed, nodes = {"policy_output", "value_output"}, list[Any]()
    for node in reversed(graph.node):  # This leaves out the ownership.
        if needed.intersection(node.output):
            needed.update(node.input)
            nodes.insert(0, node)

    counts = Counter(node.op_type for node in nodes)
    if counts.keys() - OPERATORS or counts["Relu"] != counts["Conv"] + 1:
        raise ValueError("Someone has changed the network, in a way that leaves its shapes alone.")

    def dense_after(*operators: str) -> Iterable[Any]:
        for node in (node for node in nodes if node.op_type in ("Gemm", "MatMul")):
            attributes = {each.name: helper.get_attribute_value(each) for each in node.attribute}
            is_usual = attributes.items() <= USUAL_GEMM.items()
            if is_usual and producers[node.input[0]].op_type in operators:
                yield node

    def linear(node: Any) -> Linear:
        kernel, *biases = (constants[name] for name in node.input[1:])
        kernel = kernel.transpose(2, 3, 1, 0) if node.op_type == "Conv" else kernel
        # A bias may also be added by a node of its own, and one of zeros may be left out.
        for add in (add for add in nodes if add.op_type == "Add" and node.output[0] in add.input):
            biases += [constants[name] for name in add.input if name in constants]
        return Linear(kernel, sum(biases, np.zeros(kernel.shape[-1], np.float32)))

    convolutions = [node for node in nodes if node.op_type == "Conv"]
    *pools, summary = map(linear, dense_after("Concat"))
    (policy, *moves), (board,) = (
        map(linear, dense_after("Reshape")),
        map(linear, dense_after("Relu")),
    )
    (peaks,) = (constants[node.input[1]] for node in dense_after("Squeeze", "ReduceMax"))
    pooled = [index for index, layer in enumerate(plan_of(blocks)) if layer.pool]
    return Weights(
        [linear(node) for node in convolutions],
        [node.input[0] for node in convolutions],
        dict(zip(pooled, pools, strict=True)),
        *(policy, summary, peaks, board),
        moves=moves[0] if moves else None,
    )


def _without_tiny(values: Array) -> Array:
    """Weight decay leaves subnormal numbers in unused units, and products of those are slow."""
    return np.where(np.abs(values) < TINY, np.zeros_like(values), values)


def _fit(weights: Weights, spec: GameSpec, blocks: int, channels: int) -> bool:
    """The kernels trust these shapes."""
    pooled, hidden = spec.scalars + channels, 4 * channels
    wanted: list[tuple[int, ...]] = [
        (layer.size, layer.size, channels if index else spec.trunk_planes, channels)
        for index, layer in enumerate(plan_of(blocks))
    ]
    wanted += [(pooled, channels)] * len(weights.pools)
    has_score = len(weights.board.bias) > spec.extra_moves + 1
    wanted += [(channels, spec.policy_units), (pooled, hidden)]
    wanted += [(hidden, spec.extra_moves + 1 + has_score)]
    wanted += [] if spec.moves_per_point else [(spec.points * spec.policy_units, spec.moves)]
    heads = filter(None, (weights.policy, weights.summary, weights.board, weights.moves))
    layers = [*weights.convolutions, *weights.pools.values(), *heads]
    return (
        [layer.kernel.shape for layer in layers] == wanted
        and all(bias.shape == kernel.shape[-1:] for kernel, bias in layers)
        and all(kernel.dtype == bias.dtype == np.float32 for kernel, bias in layers)
        and weights.peaks.shape == (channels, hidden)
    )
