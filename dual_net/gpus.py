"""Finds the GPUs that can play. Where there is none, this imports nothing heavy."""

import ctypes
import logging

from dual_net.errors import UserError

log = logging.getLogger("kosumi")

INSTALL = "Install the gpu extra as docs/scaling.md shows (`make gpu`)"


def cuda_devices() -> int:
    """As NVIDIA's driver counts them, and so within CUDA_VISIBLE_DEVICES."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return 0
    count = ctypes.c_int()
    failed = driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count))
    return 0 if failed else count.value


def usable(device: str, library: str, library_can: bool) -> bool:
    """Whether to use the GPU that this machine has, given that `library` can or cannot."""
    if device == "gpu" and not library_can:
        raise UserError(f"{library} cannot use the GPU. {INSTALL}, or pass --device cpu.")
    if not library_can:
        log.warning("%s cannot use the GPU, and runs on the CPU. %s.", library, INSTALL)
    return library_can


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
    if not (count := present(device)):
        return 0
    from dual_net.runtime import has_cuda

    return count * usable(device, "ONNX Runtime", has_cuda())


def for_training(device: str) -> bool:
    if not present(device):
        return False
    from dual_net.tf import tf

    return usable(device, "TensorFlow", bool(tf.config.list_physical_devices("GPU")))
