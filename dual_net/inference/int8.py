"""Derives the int8 network from the float one and the measured ranges of its activations.

The convolutions, with the sums and pools between them, are wrapped in quantize/dequantize
pairs, which ONNX Runtime fuses into integer kernels. The dense layers stay in float. This takes
milliseconds, so each machine does it for each generation as it loads the model.
"""

from typing import Any, TypeAlias

import numpy as np
import onnx
from onnx import helper, numpy_helper

from dual_net.inference.onnx_runtime import open_session
from dual_net.trunk.playing.rounding import rounded_kernel, scale_and_zero
from kosumi_support.types import Array

Ranges: TypeAlias = dict[str, tuple[float, float]]

# Seven bits: on processors without VNNI, products of eight-bit weights saturate.
WEIGHT_LIMIT = 63
CHUNK = 16  # Positions whose activations are held in memory at once.


def measure_ranges(graph: bytes, planes: Array) -> Ranges:
    """The lowest and highest value on `planes` of each tensor that will be an integer."""
    model = onnx.load_from_string(graph)
    names = _integer_tensors(model.graph)
    if not names:
        return {}
    model.graph.output.extend(helper.make_empty_tensor_value_info(name) for name in names)
    session = open_session(model.SerializeToString())
    ranges = dict.fromkeys(names, (0.0, 1e-3))
    for start in range(0, len(planes), CHUNK):
        feed = {model.graph.input[0].name: planes[start : start + CHUNK].astype(np.float32)}
        for name, value in zip(names, session.run(names, feed), strict=True):
            low, high = ranges[name]
            ranges[name] = min(low, float(value.min())), max(high, float(value.max()))
    return ranges


def _integer_tensors(graph: Any) -> list[str]:
    constants = {tensor.name for tensor in graph.initializer}
    after_relu = {node.input[0]: node.output[0] for node in graph.node if node.op_type == "Relu"}
    chosen: dict[str, None] = {}
    for node in graph.node:
        inputs = [name for name in node.input if name not in constants]
        is_convolution = node.op_type == "Conv" and len(inputs) == 1
        follows = node.op_type in ("Add", "GlobalAveragePool") and chosen.keys() & inputs
        if is_convolution or follows:
            # A range that starts at zero does the work of a ReLU.
            chosen |= dict.fromkeys([*inputs, after_relu.get(node.output[0], node.output[0])])
    return [name for name in chosen if name != graph.input[0].name]


def quantize(graph: bytes, ranges: Ranges) -> bytes:
    model = onnx.load_from_string(graph)
    weights = {tensor.name: tensor for tensor in model.graph.initializer}
    nodes: list[Any] = []

    def constant(name: str, value: Any, dtype: Any) -> str:
        model.graph.initializer.append(numpy_helper.from_array(np.asarray(value, dtype), name))
        return name

    def round_activation(node: Any) -> None:
        name = node.output[0]
        scale, zero = scale_and_zero(*ranges[name])
        grid = constant(f"{name}/scale", scale, np.float32), constant(f"{name}/0", zero, np.uint8)
        node.output[0] = f"{name}/float"
        nodes.append(helper.make_node("QuantizeLinear", [node.output[0], *grid], [f"{name}/q"]))
        nodes.append(helper.make_node("DequantizeLinear", [f"{name}/q", *grid], [name]))

    def use_integers(node: Any, index: int, values: Array, scales: Array, dtype: Any) -> None:
        name = f"{node.output[0]}/weights{index}"
        inputs = [
            constant(f"{name}/q", values, dtype),
            constant(f"{name}/scale", scales, np.float32),
            constant(f"{name}/0", np.zeros_like(scales), dtype),
        ]
        nodes.append(helper.make_node("DequantizeLinear", inputs, [name], axis=0))
        node.input[index] = name

    for node in model.graph.node:
        if node.op_type == "Conv" and node.input[0] in ranges and node.input[1] in weights:
            kernel = numpy_helper.to_array(weights[node.input[1]])
            rounded, scales = rounded_kernel(kernel, WEIGHT_LIMIT)
            use_integers(node, 1, rounded, scales, np.int8)
            if len(node.input) > 2:
                input_scale, _ = scale_and_zero(*ranges[node.input[0]])
                bias = numpy_helper.to_array(weights[node.input[2]])
                bias_scales = scales * np.float32(input_scale)
                use_integers(node, 2, np.rint(bias / bias_scales), bias_scales, np.int32)
        nodes.append(node)
        if node.output[0] in ranges:
            round_activation(node)
    used = {name for node in nodes for name in node.input}
    kept = [tensor for tensor in model.graph.initializer if tensor.name in used]
    in_int8 = helper.make_graph(nodes, "int8", model.graph.input, model.graph.output, kept)
    model.graph.CopyFrom(in_int8)
    return bytes(model.SerializeToString())
