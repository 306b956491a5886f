"""TensorFlow, imported quietly and with oneDNN on. Every other module takes it from here."""

import contextlib
import logging
import os
import re
import warnings
from collections.abc import Iterator
from typing import Any, TypeAlias

from kosumi_support import machine
from kosumi_support.errors import RunError

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")  # Off by default on AMD, and much faster.
os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")  # Self-play needs GPU memory too.
# Otherwise the first session of a process, even an eager one, decides every session's threads.
os.environ.setdefault("TF_OVERRIDE_GLOBAL_THREADPOOL", "true")

with machine.making_lasting_objects():
    import tensorflow as tf
    from tensorflow.python.ops.resource_variable_ops import ResourceVariable

__all__ = [
    "ResourceVariable",
    "Tensor",
    "new_session",
    "plain_errors",
    "session_config",
    "session_config_for_fast_trunk",
    "tf",
    "tf1",
]

tf.get_logger().setLevel(logging.ERROR)
logging.getLogger("tf2onnx").setLevel(logging.ERROR)
# A strategy asks for a Dataset's options, and TensorFlow then warns of its own question.
warnings.filterwarnings("ignore", "To make it possible to preserve tf.data options")

tf1 = tf.compat.v1
Tensor: TypeAlias = Any


def session_config(threads: int, gpus: int = 0) -> Any:
    """Keeps a session within `threads` cores."""
    return tf1.ConfigProto(
        intra_op_parallelism_threads=threads,
        inter_op_parallelism_threads=0 if gpus else -1,  # -1: the calling thread, not a pool.
        device_count={"GPU": gpus},
        allow_soft_placement=True,
    )


def session_config_for_fast_trunk() -> Any:
    """Trains the built-in network on a CPU. The trunk has threads of its own."""
    config = session_config(threads=1)
    # Grappler takes a second for each graph, and leaves this one no quicker. Constants are still
    # folded, and repeated operations still merged, by the session itself.
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    # This executor follows a fixed order, in place of counting each operation's inputs.
    config.experimental.executor_type = "SINGLE_THREADED_EXECUTOR"
    return config


def new_session(graph: Any, threads: int = 1, on_gpu: bool = False) -> Any:
    """For a graph that only predicts or evaluates."""
    config = session_config(threads, int(on_gpu))
    if not on_gpu:  # On a CPU, optimising it takes longer than many batches, and gains nothing.
        config.graph_options.rewrite_options.disable_meta_optimizer = True
        config.graph_options.optimizer_options.opt_level = tf1.OptimizerOptions.L0
    return tf1.Session(graph=graph, config=config)


@contextlib.contextmanager
def plain_errors(way_out: str = "") -> Iterator[None]:
    """Reports a full disk or a malformed record in a line, in place of TensorFlow's stack."""
    try:
        yield
    except tf.errors.OpError as error:
        # The cause stands between the stack of the failed node and that node's name in [[ ]].
        before_node = re.split(r"^\s*\[\[|Original stack trace", error.message, flags=re.M)[0]
        cause = before_node.strip().rpartition("\n")[2].strip()
        if "OOM when allocating" in cause:
            raise RunError(
                "TensorFlow ran out of memory. Run the command again with a lower --batch_size."
            ) from error
        raise RunError(f"TensorFlow failed: {cause}. {way_out}".strip()) from error
