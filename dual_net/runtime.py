"""ONNX Runtime, imported without its telemetry. Every other module takes it from here."""

import os
from typing import Any

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime as ort

from dual_net.errors import RunError

__all__ = ["has_cuda", "in_half_precision", "open_session", "ort"]

ERRORS_ONLY = 3
CUDA = "CUDAExecutionProvider"


def has_cuda() -> bool:
    return CUDA in ort.get_available_providers()


def open_session(graph: bytes, options: Any = None, gpu: int | None = None) -> Any:
    """A session that computes on the calling thread alone, or on the GPU with this index."""
    options = options or ort.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = ERRORS_ONLY
    if gpu is None:
        return ort.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    if has_cuda():
        ort.preload_dlls()  # Finds the CUDA libraries that pip has installed.
    # Trying out every convolution algorithm would take seconds in each generation.
    cuda = CUDA, {"device_id": gpu, "cudnn_conv_algo_search": "HEURISTIC"}
    session = ort.InferenceSession(graph, options, providers=[cuda])
    session.disable_fallback()
    if CUDA not in session.get_providers():  # ONNX Runtime would go on without it.
        raise RunError(
            f"ONNX Runtime could not start on GPU {gpu}. Check the gpu extra and the driver's "
            "version (docs/scaling.md), or pass --device cpu."
        )
    return session


def in_half_precision(graph: bytes) -> bytes:
    """Inputs and outputs stay float32, as does the softmax, whose small priors would vanish."""
    import onnx
    from onnxruntime.transformers import float16

    kept = [*float16.DEFAULT_OP_BLOCK_LIST, "Softmax"]
    model = onnx.load_from_string(graph)
    halved = float16.convert_float_to_float16(model, keep_io_types=True, op_block_list=kept)
    return bytes(halved.SerializeToString())
