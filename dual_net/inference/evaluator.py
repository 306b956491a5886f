"""Runs a model, with the fast trunk or with ONNX Runtime."""

import functools
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from dual_net.inference.model import EXPORT_AGAIN, DamagedModel, Model
from dual_net.inference.onnx_runtime import in_half_precision, open_session
from dual_net.spec import side_to_move
from kosumi_support.types import Array

SEARCH_OUTPUTS = ("policy_output", "value_output", "score_output")
INPUT_TYPES = {"tensor(bool)": np.bool_, "tensor(uint8)": np.uint8}


class Evaluation(NamedTuple):
    """A network's answers for a batch, all for the player to move. A missing head gives zeros."""

    policy: Array  # [B, moves], probabilities
    value: Array  # [B], from -1 for a loss to +1 for a win; with one player, the return to come
    score: Array  # [B], the lead in points


class Evaluator:
    """Maps planes [B, H, W, P] to an `Evaluation`, in int8 if the model allows it.

    On a GPU, given by its index, it computes in half precision. On a CPU, the fast trunk evaluates
    the built-in network, unless `fast_trunk` is false. ONNX Runtime does all the rest.
    """

    def __init__(
        self, model: Model, int8: bool = True, gpu: int | None = None, fast_trunk: bool = True
    ) -> None:
        self.model, self._gpu, self._spec = model, gpu, model.network.spec
        self._in_int8 = int8 and gpu is None and bool(model.int8_ranges)
        self._is_streamlined = self._in_int8 and model.network.network is None
        self._player = _fast_player(model, self._in_int8) if fast_trunk and gpu is None else None
        if self._player is None:
            self._check_sizes()
            self._searched = [name for name in SEARCH_OUTPUTS if name in _outputs_of(self.session)]

    @functools.cached_property
    def session(self) -> Any:
        """ONNX Runtime's, for the outputs that the search needs."""
        graph = self.model.graph
        if self._is_streamlined:
            from dual_net.inference.streamlining import streamlined

            graph = streamlined(graph, SEARCH_OUTPUTS)
        return self._open(graph)

    def _open(self, graph: bytes) -> Any:
        if self._gpu is not None:
            graph = in_half_precision(graph)
        elif self._in_int8:
            from dual_net.inference.int8 import quantize

            graph = quantize(graph, self.model.int8_ranges or {})
        return open_session(graph, gpu=self._gpu)

    @functools.cached_property
    def _whole_session(self) -> Any:
        return self._open(self.model.graph) if self._is_streamlined else self.session

    def _check_sizes(self) -> None:
        """The answers go to compiled code, which trusts the sizes that the model declares."""
        tensors = [*self.session.get_inputs(), *self.session.get_outputs()]
        found = {tensor.name: tensor.shape[1:] for tensor in tensors}
        declared = {
            tensors[0].name: list(self._spec.input_shape),
            "policy_output": [self._spec.moves],
        }
        for name, shape in declared.items():
            sizes = zip(found[name], shape, strict=False)
            if any(isinstance(size, int) and size != wanted for size, wanted in sizes):
                raise DamagedModel(
                    f"The model {self.model.path} is damaged: its {name} has the shape "
                    f"{found[name]}, where its board needs {shape}. {EXPORT_AGAIN}"
                )

    def __call__(self, planes: Array) -> Evaluation:
        if self._player:
            return Evaluation(*self._player(planes))
        side, (policy, value, *score) = self._run(self.session, self._searched, planes)
        return Evaluation(policy, side * value.ravel(), side * (score[0] if score else 0))

    def ownership(self, planes: Array) -> Array:
        """[B, H*W], from -1 to +1. It stands apart because the search has no use for it."""
        if "ownership_output" not in _outputs_of(self._whole_session):
            return np.zeros((len(planes), self._spec.points), np.float32)
        side, (ownership,) = self._run(self._whole_session, ["ownership_output"], planes)
        return np.asarray(side[:, None] * ownership)

    def _run(self, session: Any, outputs: list[str], planes: Array) -> tuple[Array, list[Array]]:
        planes = planes.astype(np.float32, copy=False)
        tensor, count = session.get_inputs()[0], len(planes)
        batch = planes.astype(INPUT_TYPES.get(tensor.type, np.float32), copy=False)
        if self._gpu is not None:  # cuDNN plans anew whenever the batch's size changes.
            batch = np.resize(batch, (1 << (count - 1).bit_length(), *self._spec.input_shape))
        answers = session.run(outputs, {tensor.name: batch})
        return side_to_move(planes), [answer[:count] for answer in answers]


def _fast_player(model: Model, in_int8: bool) -> Callable[[Array], Iterable[Array]] | None:
    # Numba takes a while to import.
    from dual_net.trunk.arithmetic import integers
    from dual_net.trunk.playing import exported, player

    network, ranges = model.network, model.int8_ranges or {}
    if not network.has_convolutions or model.is_minigo:
        return None
    if in_int8 and network.channels > player.MOST_CHANNELS:
        return None
    weights = exported.weights_of(model.graph, network.spec, network.blocks, network.channels)
    if weights is None:
        return None
    rounded = weights.inputs[1:-1]
    if in_int8 and integers.IS_AVAILABLE and ranges.keys() >= set(rounded):
        return player.Player(weights, network.spec, [ranges[name] for name in rounded])
    return player.Player(weights, network.spec, None)


def _outputs_of(session: Any) -> list[str]:
    return [output.name for output in session.get_outputs()]
