"""A program that runs a tiny network on each GPU, to see whether ONNX Runtime really can.

`python -m dual_net.inference.gpu_trial COUNT` exits with status 0 if the first COUNT GPUs
all work. If one does not, the first line that it prints says why.
"""

import sys

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from dual_net.inference import onnx_runtime

SHAPE = (1, 8, 5, 5)  # Batch, channels, rows and columns.
OPSET, IR_VERSION = 13, 7


def convolution() -> bytes:
    """A graph of one convolution, so that the trial needs cuDNN as well as CUDA."""
    channels = SHAPE[1]
    kernel = numpy_helper.from_array(np.ones((channels, channels, 3, 3), np.float32), "kernel")
    graph = helper.make_graph(
        [helper.make_node("Conv", ["x", "kernel"], ["y"], pads=[1, 1, 1, 1])],
        "trial",
        inputs=[helper.make_tensor_value_info("x", TensorProto.FLOAT, SHAPE)],
        outputs=[helper.make_tensor_value_info("y", TensorProto.FLOAT, SHAPE)],
        initializer=[kernel],
    )
    opsets = [helper.make_opsetid("", OPSET)]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION)
    return bytes(model.SerializeToString())


def run_on(gpu: int | None) -> None:
    session = onnx_runtime.open_session(onnx_runtime.in_half_precision(convolution()), gpu=gpu)
    session.run(None, {"x": np.ones(SHAPE, np.float32)})


def main(count: int) -> None:
    if not onnx_runtime.built_with_cuda():
        sys.exit("The installed build has no CUDA support")
    onnx_runtime.ort.set_default_logger_severity(onnx_runtime.ERRORS_ONLY)
    for gpu in range(count):
        try:
            run_on(gpu)
        except Exception as error:  # ONNX Runtime's errors have no base class of their own.
            sys.exit(f"GPU {gpu}: {error.__cause__ or error}")


if __name__ == "__main__":
    main(int(sys.argv[1]))
