"""All of a model that does not depend on its weights, from which any weights make one quickly."""

import dataclasses
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from dual_net import variable_names
from dual_net.inference.canonical_onnx import make_canonical
from dual_net.inference.onnx_runtime import open_session, ort
from kosumi_support.errors import UserError
from kosumi_support.types import Array


@dataclasses.dataclass(frozen=True)
class ModelTemplate:
    shapes: Mapping[str, Sequence[int]]  # Of the weights, by their names within the network.
    meta_graph: bytes  # The PREDICT graph with its saver, for the model's `.meta` file.
    onnx_graph: bytes  # The same in ONNX, with the weights as inputs after the planes.

    def variables(self, weights: Mapping[str, Array]) -> dict[str, Array]:
        """The weights, checked and under the names that they have in the graphs."""
        for name, shape in self.shapes.items():
            if name not in weights or np.shape(weights[name]) != tuple(shape):
                raise UserError(f"The stored weights do not fit the network's variable {name}.")
        return {f"{variable_names.AVERAGE}/{name}": weights[name] for name in self.shapes}

    def onnx(self, weights: Mapping[str, Array]) -> bytes:
        model = onnx.load_from_string(self.onnx_graph)
        model.graph.initializer.extend(
            onnx.numpy_helper.from_array(weight, name)
            for name, weight in self.variables(weights).items()
        )
        del model.graph.input[1:]
        return _fold_constants(model)


def _fold_constants(model: Any) -> bytes:
    """Folds batch normalisation and transposes into the kernels. Only standard operators remain."""
    with tempfile.TemporaryDirectory(prefix="kosumi-") as scratch:
        options = ort.SessionOptions()
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.optimized_model_filepath = str(path := Path(scratch, "folded.onnx"))
        open_session(model.SerializeToString(), options)
        folded = onnx.load_from_string(path.read_bytes())
    del folded.opset_import[:]  # ONNX Runtime lists all that it knows.
    folded.opset_import.extend(opset for opset in model.opset_import if not opset.domain)
    make_canonical(folded.graph)
    return bytes(folded.SerializeToString())
