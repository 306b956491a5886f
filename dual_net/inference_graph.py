"""The `model_fn`'s PREDICT graph, built once, and its frozen and ONNX forms for any weights."""

import functools
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from dual_net import estimator
from dual_net.inference.canonical_onnx import make_canonical
from dual_net.inference.onnx_runtime import open_session, ort
from dual_net.settings import NetworkSettings
from dual_net.support.errors import UserError
from dual_net.support.tf import Tensor, new_session, tf, tf1
from dual_net.support.types import Array

INPUT = "pos_tensor"
ONNX_OPSET = 17

_built_in_templates: dict[NetworkSettings, Any] = {}  # They hold no weights, and so are small.


def assign(session: Any, variables: Mapping[str, Tensor], values: Mapping[str, Any]) -> None:
    """Sets variables through their initialisers, which adds nothing to the graph."""
    for name, variable in variables.items():
        if name not in values or variable.shape != np.shape(values[name]):
            raise UserError(f"The stored weights do not fit the network's variable {name}.")
    feed = {variable.initializer.inputs[1]: values[name] for name, variable in variables.items()}
    session.run([variable.initializer for variable in variables.values()], feed)


def to_onnx(graph_def: Any, inputs: Iterable[str], outputs: Iterable[str]) -> Any:
    """An ONNX model whose inputs and outputs have the nodes' names, without TensorFlow's `:0`."""
    import tf2onnx

    input_names, output_names = [f"{n}:0" for n in inputs], [f"{n}:0" for n in outputs]
    model, _ = tf2onnx.convert.from_graph_def(
        graph_def,
        input_names=input_names,
        output_names=output_names,
        tensors_to_rename={name: name.removesuffix(":0") for name in input_names + output_names},
        opset=ONNX_OPSET,
    )
    return model


class InferenceGraph:
    def __init__(self, network: NetworkSettings) -> None:
        self._network = network
        with tf.Graph().as_default() as graph:
            planes = tf1.placeholder(tf.float32, [None, *network.spec.input_shape], INPUT)
            mode = tf.estimator.ModeKeys.PREDICT
            spec = estimator.model_fn({"x": planes}, None, mode, network.as_dict())
            self.outputs = list(spec.predictions)
            self.weights = estimator.variables_in(estimator.AVERAGE)
            self._step = tf1.train.get_or_create_global_step()
            self.saver = tf1.train.Saver(max_to_keep=None)
            self.meta_graph: bytes = self.saver.export_meta_graph().SerializeToString()
        self.session = new_session(graph)

    def load(self, weights: Mapping[str, Array], step: int) -> None:
        assign(self.session, self.weights | {"step": self._step}, {**weights, "step": step})

    def frozen(self) -> bytes:
        """A GraphDef with the loaded weights as constants."""
        session = self.session
        graph = tf1.graph_util.convert_variables_to_constants(
            session, session.graph_def, self.outputs
        )
        return bytes(graph.SerializeToString())

    def onnx(self, weights: Mapping[str, Array]) -> bytes:
        model = onnx.ModelProto()
        model.CopyFrom(self._onnx_template)
        model.graph.initializer.extend(
            onnx.numpy_helper.from_array(weights[name], variable.op.name)
            for name, variable in self.weights.items()
        )
        del model.graph.input[1:]
        return _fold_constants(model)

    @functools.cached_property
    def _onnx_template(self) -> Any:
        """The graph with its weights as inputs, so that the slow conversion is done only once."""
        if self._network.network:  # A user's function may be redefined under the same name.
            return self._convert()
        if self._network not in _built_in_templates:
            _built_in_templates[self._network] = self._convert()
        return _built_in_templates[self._network]

    def _convert(self) -> Any:
        graph_def = tf1.graph_util.extract_sub_graph(self.session.graph_def, self.outputs)
        inputs = [INPUT]
        for node in graph_def.node:
            if node.op == "VarHandleOp":
                node.op = "Placeholder"
                inputs.append(node.name)
                for attribute in set(node.attr) - {"dtype", "shape"}:
                    del node.attr[attribute]
            elif node.op == "ReadVariableOp":
                node.op = "Identity"
                node.attr["T"].type = node.attr["dtype"].type
                del node.attr["dtype"]
        return to_onnx(graph_def, inputs, self.outputs)


def _fold_constants(model: Any) -> bytes:
    """Folds batch normalisation and transposes into the kernels. Only standard operators remain."""
    with tempfile.TemporaryDirectory(prefix="kosumi-") as scratch:
        options = ort.SessionOptions()
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.optimized_model_filepath = str(path := Path(scratch, "folded.onnx"))
        open_session(model.SerializeToString(), options)
        folded = onnx.load(path)
    del folded.opset_import[:]
    folded.opset_import.append(onnx.helper.make_opsetid("", ONNX_OPSET))
    make_canonical(folded.graph)
    return bytes(folded.SerializeToString())
