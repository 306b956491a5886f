"""Runs a model with ONNX Runtime."""

from typing import NamedTuple

import numpy as np

from dual_net.errors import UserError
from dual_net.features import Array, side_to_move
from dual_net.model import Model
from dual_net.runtime import open_session

INPUT_TYPES = {"tensor(bool)": np.bool_, "tensor(uint8)": np.uint8}


class Evaluation(NamedTuple):
    """A network's answers for a batch, all for the player to move. A missing head gives zeros."""

    policy: Array  # [B, N*N + 1], probabilities
    value: Array  # [B], from -1 for a loss to +1 for a win
    score: Array  # [B], the lead in points
    ownership: Array  # [B, N*N], from -1 to +1


class Evaluator:
    """Maps planes [B, N, N, P] to an `Evaluation`, in int8 if the model allows it."""

    def __init__(self, model: Model, int8: bool = True) -> None:
        graph = model.graph
        if int8 and model.int8_ranges:
            from dual_net.quantize import quantize

            graph = quantize(graph, model.int8_ranges)
        self.model = model
        self.session = open_session(graph)
        self._input = self.session.get_inputs()[0].name
        self._input_type = INPUT_TYPES.get(self.session.get_inputs()[0].type, np.float32)
        self._outputs = [output.name for output in self.session.get_outputs()]
        self._shape = model.network.input_shape

    def __call__(self, planes: Array) -> Evaluation:
        if planes.shape[1:] != self._shape:
            raise UserError(f"The model takes a batch of {self._shape}, not {planes.shape}.")
        planes = planes.astype(np.float32, copy=False)
        feed = {self._input: planes.astype(self._input_type, copy=False)}
        outputs = dict(zip(self._outputs, self.session.run(self._outputs, feed), strict=True))
        policy, side = outputs["policy_output"], side_to_move(planes)
        ownership = outputs.get("ownership_output")
        return Evaluation(
            policy,
            side * outputs["value_output"].ravel(),
            side * outputs.get("score_output", 0),
            np.zeros_like(policy[:, 1:]) if ownership is None else side[:, None] * ownership,
        )
