"""Writes an ONNX graph in one way only, so that a checksum proves two models equal."""

from collections.abc import Mapping
from typing import Any

import onnx


def make_canonical(graph: Any) -> None:
    """Orders and names everything by its place in the graph.

    The converter's own names and order depend on what else the process has converted.
    """
    producers = {output: node for node in graph.node for output in node.output}
    constants = {tensor.name: tensor for tensor in graph.initializer}
    public = [tensor.name for tensor in (*graph.input, *graph.output)]
    # A node with a graph inside it refers to outer tensors by names that are not listed.
    if any(attribute.HasField("g") for node in graph.node for attribute in node.attribute):
        return
    ordered = onnx.GraphProto(name="kosumi", input=graph.input, output=graph.output)
    names = {name: name for name in ("", *public)}
    placed: set[str] = set()
    to_place = [tensor.name for tensor in reversed(graph.output)]
    while to_place:
        node = producers[to_place[-1]]
        if waiting := [name for name in node.input if name in producers and name not in placed]:
            to_place.append(waiting[0])
        elif to_place.pop() not in placed:
            placed.update(node.output)
            _append_renamed(ordered, node, constants, names)
    for tensor in (*ordered.input, *ordered.output):
        batch = tensor.type.tensor_type.shape.dim[0]
        if batch.dim_param:
            batch.dim_param = "batch"
    graph.CopyFrom(ordered)


def _append_renamed(
    graph: Any, node: Any, constants: Mapping[str, Any], names: dict[str, str]
) -> None:
    """Appends the node, and a copy of each constant that it takes. `names` gains its outputs."""
    name, inputs = f"{node.op_type}{len(graph.node)}", []
    for index, old in enumerate(node.input):
        if old in constants:
            graph.initializer.append(constants[old])
            graph.initializer[-1].name = names[old] = f"{name}/input{index}"
        inputs.append(names[old])
    outputs = [names.setdefault(old, f"{name}:{index}") for index, old in enumerate(node.output)]
    attributes = sorted(node.attribute, key=lambda attribute: attribute.name)
    graph.node.add(name=name, op_type=node.op_type, input=inputs, output=outputs)
    graph.node[-1].attribute.extend(attributes)
