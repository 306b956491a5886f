"""ONNX Runtime, imported without its telemetry. Every other module takes it from here."""

import os
from typing import Any

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime as ort

__all__ = ["open_session", "ort"]

ERRORS_ONLY = 3


def open_session(graph: bytes, options: Any = None) -> Any:
    """A session that computes on the calling thread alone."""
    options = options or ort.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = ERRORS_ONLY
    return ort.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
