"""Gives a Go model, on a board that it was not trained on, a value and a score from its ownership.

Its own heads read means over the board, so on 19x19 they underrate a lead or miss it. Ownership is
judged point by point, and carries over to any board. So it serves a resized model, and the first
models of a warm start on another board.
"""

import dataclasses
from collections import deque
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper, parser

from dual_net.inference.model import Model
from selfplay.games.go.spec import KOMI_PLANE, USUAL_KOMI

REPLACED = ("value_output", "score_output")
# Points in doubt change hands in groups, so a lead varies by this many times what single points
# would give. It is fitted to the outcomes of games on 13x13.
SPREAD = 3.0
CONSTANTS = {
    "points_axis": np.array([1], np.int64),
    "plane_axes": np.array([1, 2, 3], np.int64),
    "komi_start": np.array([0, 0, KOMI_PLANE.plane], np.int64),
    "komi_end": np.array([1, 1, KOMI_PLANE.plane + 1], np.int64),
    "komi_zero": np.array(KOMI_PLANE.zero, np.float32),
    "one": np.array(1, np.float32),
    "two": np.array(2, np.float32),
    "usual_spread": np.array(SPREAD, np.float32),
}
# In ONNX's text format. As the model's outputs are, all of this is from Black's side.
COUNT = """
count () => () {{
    komi_corner = Slice({planes}, komi_start, komi_end, plane_axes)
    coded_komi = ReduceSum<keepdims = 0>(komi_corner, plane_axes)
    half_points = Sub(coded_komi, komi_zero)
    komi = Div(half_points, two)
    area = ReduceSum<keepdims = 0>(ownership_output, points_axis)
    score_output = Sub(area, komi)

    certainty = Mul(ownership_output, ownership_output)
    doubt = Sub(one, certainty)
    points_in_doubt = ReduceSum<keepdims = 0>(doubt, points_axis)
    variance = Add(points_in_doubt, one)
    deviation = Sqrt(variance)
    spread = Mul(deviation, usual_spread)
    lead_in_spreads = Div(score_output, spread)
    value_output = Tanh(lead_in_spreads)
}}
"""


def can_count(model: Model) -> bool:
    """Counting needs an ownership head that has been trained, and planes that show the komi."""
    network = model.network
    if network.network or not network.extra_heads or KOMI_PLANE not in network.spec.number_planes:
        return False
    # The bias starts at zero, and stays there if no position has an ownership, as with SGF files.
    has_seen_ownership = _ownership_bias(onnx.load_from_string(model.graph).graph) != 0
    # An inherited head goes stale if the trunk trains on without it.
    was_left_out = model.loss.get("ownership_weight") == 0
    return has_seen_ownership and not was_left_out


def _ownership_bias(graph: Any) -> float:
    """Exports rename their constants, so the layer is found by walking back from the output."""
    producers = {output: node for node in graph.node for output in node.output}
    nearest = deque([producers["ownership_output"]])
    while (node := nearest.popleft()).op_type not in ("Gemm", "MatMul"):
        nearest.extend(producers[name] for name in node.input if name in producers)
    bias = node.input[2:]  # A bias of zero may have been folded away.
    return sum(float(numpy_helper.to_array(t)[0]) for t in graph.initializer if t.name in bias)


def with_count(model: Model) -> Model:
    """The model, with the count in place of its value and its score.

    Only the count sees the real komi. The network is shown the komi that it learned with, because
    it expects the side that is ahead to give a little away at each point. Over a larger board, that
    adds up to more than the komi itself.
    """
    proto = onnx.load_from_string(model.graph)
    graph = proto.graph
    planes = graph.input[0].name
    for node in graph.node:
        node.input[:] = ["usual_planes" if name == planes else name for name in node.input]
        node.output[:] = [f"{name}/unused" if name in REPLACED else name for name in node.output]
    hide_komi = helper.make_node("Where", ["is_komi", "usual_komi", planes], ["usual_planes"])
    graph.node.insert(0, hide_komi)
    graph.node.extend(parser.parse_graph(COUNT.format(planes=planes)).node)
    half_points = round(2 * model.rules.get("komi", USUAL_KOMI))
    constants = CONSTANTS | {
        "is_komi": np.arange(model.network.spec.planes) == KOMI_PLANE.plane,
        "usual_komi": np.array(KOMI_PLANE.zero + half_points, np.float32),
    }
    graph.initializer.extend(numpy_helper.from_array(v, name) for name, v in constants.items())
    return dataclasses.replace(model, graph=proto.SerializeToString())
