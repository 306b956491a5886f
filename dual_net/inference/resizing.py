"""Fits a model to another size of its board, without TensorFlow.

No weight of the built-in network depends on the board. Its graph names the number of points only
in the shapes of its inputs and outputs, and where it gathers the points of a batch by position.
"""

import dataclasses

import numpy as np
import onnx
from onnx import numpy_helper

from dual_net.inference.model import Model
from dual_net.settings import NetworkSettings
from kosumi_support.errors import UserError


def resized(model: Model, network: NetworkSettings) -> Model:
    """`network` is the model's own, but for the board."""
    _refuse_fixed_size(model, network)
    proto = onnx.load_from_string(model.graph)
    graph, spec = proto.graph, network.spec
    constants = {tensor.name: tensor for tensor in graph.initializer}
    transposed = {node.output[0] for node in graph.node if node.op_type == "Transpose"}
    for node in (node for node in graph.node if node.op_type == "Reshape"):
        shape = numpy_helper.to_array(constants[node.input[1]]).copy()
        # The others make [B, C, 1, 1] of a bias, and [B*H*W, C] of the trunk.
        gathers_points = len(shape) < 4 and node.input[0] not in transposed
        if gathers_points:
            shape[1] = shape[1] // model.network.spec.points * spec.points
            node.input[1] = f"{node.output[0]}/shape"  # Another node may share the old constant.
            graph.initializer.append(numpy_helper.from_array(np.asarray(shape), node.input[1]))
    sizes = {"policy_output": [spec.moves], "ownership_output": [spec.points]}
    sizes[graph.input[0].name] = list(spec.input_shape)
    for tensor in (*graph.input, *graph.output):
        dimensions = tensor.type.tensor_type.shape.dim[1:]
        for dimension, size in zip(dimensions, sizes.get(tensor.name, []), strict=True):
            dimension.dim_value = size
    graph = proto.SerializeToString()
    return dataclasses.replace(model, network=network, graph=graph, counts_area=True)


def _refuse_fixed_size(model: Model, network: NetworkSettings) -> None:
    if model.is_minigo:
        reason = "Minigo's heads have weights for each point of the board"
    elif model.network.network:
        reason = f"its network is {model.network.network}, whose weights may depend on the board"
    elif not network.spec.moves_per_point:
        reason = "its moves belong to no point, so its policy has weights for each point"
    else:
        return
    raise UserError(
        f"{model.label} plays {model.network.spec.describe()} only, and not "
        f"{network.spec.describe()}: {reason}."
    )
