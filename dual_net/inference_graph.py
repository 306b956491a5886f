"""The `model_fn`'s PREDICT graph, and its frozen and ONNX forms."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from dual_net import estimator
from dual_net.settings import NetworkSettings
from dual_net.variable_names import AVERAGE
from kosumi_support.errors import UserError
from kosumi_support.tf import Tensor, new_session, tf, tf1
from kosumi_support.types import Array

INPUT = "pos_tensor"
ONNX_OPSET = 17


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
        with tf.Graph().as_default() as self._graph:
            planes = tf1.placeholder(tf.float32, [None, *network.spec.input_shape], INPUT)
            mode = tf.estimator.ModeKeys.PREDICT
            spec = estimator.model_fn({"x": planes}, None, mode, network.as_dict())
            self._outputs = list(spec.predictions)
            self.weights = estimator.variables_in(AVERAGE)

    def meta_graph(self) -> bytes:
        """A MetaGraphDef, whose saver restores the weights and the step."""
        with self._graph.as_default():
            tf1.train.get_or_create_global_step()
            return bytes(tf1.train.Saver(max_to_keep=None).export_meta_graph().SerializeToString())

    def frozen(self, weights: Mapping[str, Array]) -> bytes:
        """A GraphDef with the weights as constants."""
        with new_session(self._graph) as session:
            assign(session, self.weights, weights)
            graph = tf1.graph_util.convert_variables_to_constants(
                session, session.graph_def, self._outputs
            )
        return bytes(graph.SerializeToString())

    def onnx_without_weights(self) -> bytes:
        """The weights are further inputs, so that one slow conversion serves for any of them."""
        graph_def = tf1.graph_util.extract_sub_graph(self._graph.as_graph_def(), self._outputs)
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
        return bytes(to_onnx(graph_def, inputs, self._outputs).SerializeToString())
