"""Loads a frozen Minigo model, by converting its graph to ONNX."""

import json
import struct
from typing import Any

from google.protobuf.message import DecodeError

from dual_net import inference_graph
from dual_net.inference.model import MAX_GRAPH_BYTES, Model
from dual_net.settings import GO_PLANE_SETS, NetworkSettings
from kosumi_support import files
from kosumi_support.errors import UserError
from kosumi_support.file_system import AnyPath
from kosumi_support.tf import tf1

MAGIC = b"<minigo>"
HEADER = struct.Struct("<8sQQQ")  # The magic, the version, the file's size, the metadata's size.
REQUIRED_METADATA = {"engine": "tf", "input_features": "agz", "input_layout": "nhwc"}
OUTPUTS = ("policy_output", "value_output")
# A frozen model does not say how long it trained. It is taken to be past every schedule.
SAMPLES = 10**9


def load(path: AnyPath) -> Model:
    data = files.read_bytes(path, MAX_GRAPH_BYTES)
    try:
        graph_def = tf1.GraphDef.FromString(_unwrap(data, path) if data.startswith(MAGIC) else data)
    except (DecodeError, struct.error):
        raise UserError(f"{path} is damaged, or is no frozen TensorFlow graph.") from None
    nodes = {node.name: node for node in graph_def.node}
    if missing := [name for name in (inference_graph.INPUT, *OUTPUTS) if name not in nodes]:
        raise UserError(f"{path} is no frozen Minigo model: it has no {', '.join(missing)}.")
    network = _network(nodes[inference_graph.INPUT], path)
    try:
        graph = inference_graph.to_onnx(graph_def, [inference_graph.INPUT], OUTPUTS)
    except Exception as error:  # tf2onnx has no error type of its own.
        raise UserError(f"The graph in {path} cannot run on a CPU here: {error}") from None
    return Model(path, network, graph.SerializeToString(), step=-1, samples=SAMPLES)


def _unwrap(data: bytes, path: AnyPath) -> bytes:
    """The GraphDef in a `.minigo` file."""
    _, version, file_size, metadata_size = HEADER.unpack_from(data)
    graph_start = HEADER.size + metadata_size
    if version != 1:
        raise UserError(f"{path} has Minigo's format version {version}; only 1 is known.")
    if file_size != len(data) or graph_start > file_size:
        raise UserError(f"{path} is damaged: its size is not the one in its header. Copy it again.")
    try:
        metadata = dict(json.loads(data[HEADER.size : graph_start]))
    except (ValueError, TypeError, RecursionError):
        raise UserError(
            f"{path} is damaged: its metadata is not a JSON object. Copy it again."
        ) from None
    for key, required in REQUIRED_METADATA.items():
        if metadata.get(key, required) != required:
            raise UserError(f"{path} has {key} {metadata[key]!r}; only {required!r} is supported.")
    return data[graph_start:]


def _network(placeholder: Any, path: AnyPath) -> NetworkSettings:
    """The board size and planes. The architecture is unknown, and playing does not need it."""
    shape = [dimension.size for dimension in placeholder.attr["shape"].shape.dim][1:]
    for name in GO_PLANE_SETS if len(shape) == 3 else ():
        if shape == [shape[0], shape[0], NetworkSettings(features=name).spec.planes]:
            return NetworkSettings(board_size=shape[0], features=name)
    raise UserError(f"{path} takes planes of shape {shape}; Minigo's agz planes are [N, N, 17].")
