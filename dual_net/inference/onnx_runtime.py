"""ONNX Runtime, imported without its telemetry. Every other module takes it from here."""

import contextlib
import os
import sys
from typing import Any

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime as ort

from kosumi_support.errors import RunError

__all__ = ["built_with_cuda", "in_half_precision", "open_session", "ort"]

ERRORS_ONLY = 3
CUDA = "CUDAExecutionProvider"


def built_with_cuda() -> bool:
    """This says nothing of whether CUDA works here: `gpus.why_unplayable` finds that out."""
    return CUDA in ort.get_available_providers()


def open_session(graph: bytes, options: Any = None, gpu: int | None = None) -> Any:
    """A session that computes on the calling thread alone, or on the GPU with this index."""
    options = options or ort.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = ERRORS_ONLY
    if gpu is None:
        return ort.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    if built_with_cuda():
        with contextlib.redirect_stdout(sys.stderr):  # It prints, and stdout is for results.
            ort.preload_dlls()  # Finds the CUDA libraries that pip has installed.
    # Trying out every convolution algorithm would take seconds in each generation.
    cuda = CUDA, {"device_id": gpu, "cudnn_conv_algo_search": "HEURISTIC"}
    failure = RunError(
        f"ONNX Runtime could not start on GPU {gpu}. Check the gpu extra and the driver's "
        "version (docs/scaling.md), or pass --device cpu."
    )
    try:
        session = ort.InferenceSession(graph, options, providers=[cuda], enable_fallback=False)
    except Exception as error:  # ONNX Runtime's errors have no base class of their own.
        raise RunError(f"{failure} Its reason: {error}") from error
    if CUDA not in session.get_providers():  # If a library is missing, it goes on without CUDA.
        raise failure
    return session


def in_half_precision(graph: bytes) -> bytes:
    """Inputs and outputs stay float32, as does the softmax, whose small priors would vanish."""
    import onnx
    from onnxruntime.transformers import float16

    kept = [*float16.DEFAULT_OP_BLOCK_LIST, "Softmax"]
    model = onnx.load_from_string(graph)
    halved = float16.convert_float_to_float16(model, keep_io_types=True, op_block_list=kept)
    return bytes(halved.SerializeToString())
