"""Finds the GPUs that can play or train. Where there is none, this imports nothing heavy."""

import contextlib
import ctypes
import functools
import logging
import os
import re
import subprocess
import sys
from pathlib import Path

from kosumi_support.errors import UserError

log = logging.getLogger("kosumi")

INSTALL = "Install the gpu extra as docs/scaling.md shows (`make gpu`)"
VISIBLE = "CUDA_VISIBLE_DEVICES"
TRIAL_SECONDS = 300  # CUDA may have to compile its kernels for a GPU that is newer than it.
TERMINAL_COLOUR = re.compile(r"\x1b\[[\d;]*m")


def cuda_devices() -> int:
    """As NVIDIA's driver counts them, and so within CUDA_VISIBLE_DEVICES."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return 0
    count = ctypes.c_int()
    failed = driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count))
    return 0 if failed else count.value


def present(device: str) -> int:
    """The GPUs that `device` allows. Asking for one that is absent is an error."""
    count = 0 if device == "cpu" else cuda_devices()
    if device == "gpu" and not count:
        raise UserError(
            "--device gpu needs an NVIDIA GPU with its driver, and none was found. "
            "Check nvidia-smi, or pass --device cpu."
        )
    return count


def for_play(device: str) -> int:
    """The number of GPUs to play on."""
    count = present(device)
    if count and (reason := why_unplayable(count)):
        _fall_back_to_cpu(device, f"ONNX Runtime cannot use the GPU ({reason})")
        return 0
    return count


def for_training(device: str) -> int:
    """The number of GPUs to train on."""
    if not (count := present(device)):
        return 0
    if not (reason := why_untrainable()):
        return count
    _fall_back_to_cpu(device, f"TensorFlow cannot train on the GPU ({reason})")
    from kosumi_support.tf import tf

    # Reading records would otherwise start the GPU after all. The actors still see it.
    with contextlib.suppress(RuntimeError):  # The caller's own program has started TensorFlow.
        tf.config.set_visible_devices([], "GPU")
    return 0


def visible() -> list[str]:
    """The GPUs that this process may use, each as CUDA_VISIBLE_DEVICES would name it."""
    count, listed = cuda_devices(), os.environ.get(VISIBLE)
    return listed.split(",")[:count] if listed else list(map(str, range(count)))


@functools.cache
def why_unplayable(count: int) -> str | None:
    """Why ONNX Runtime cannot play on each of the first `count` GPUs, or None if it can."""
    return _failure_of("dual_net.inference.gpu_trial", str(count))


@functools.cache
def why_untrainable() -> str | None:
    """Why TensorFlow cannot take a training step on each GPU, or None if it can."""
    return _failure_of("dual_net.training.gpu_trial")


def _failure_of(*trial_program: str) -> str | None:
    """Only real work shows whether a GPU works. It gets a process of its own, because it may crash
    or hang, and because the two libraries load different versions of CUDA, which stay for good.
    """
    packages = str(Path(__file__).parents[1])
    path = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), packages]))
    try:
        trial = subprocess.run(
            [sys.executable, "-P", "-u", "-m", *trial_program],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=os.environ | {"PYTHONPATH": path},
            errors="replace",
            timeout=TRIAL_SECONDS,
        )
    except subprocess.TimeoutExpired:
        return f"A trial did not end within {TRIAL_SECONDS} seconds"
    if trial.returncode == 0:
        return None
    first_line = TERMINAL_COLOUR.sub("", trial.stdout).strip().partition("\n")[0]
    return first_line or f"A trial crashed with status {trial.returncode}"


def _fall_back_to_cpu(device: str, problem: str) -> None:
    """Warns that the work runs on the CPU, or refuses if the user asked for the GPU."""
    if device == "gpu":
        raise UserError(f"{problem}. {INSTALL}, or pass --device cpu.")
    log.warning("%s, and runs on the CPU. %s.", problem, INSTALL)
