"""How weights and activations are rounded to eight bits, for the fast trunk and ONNX Runtime."""

import numpy as np

from kosumi_support.types import Array

ACTIVATION_LIMIT = 255


def scale_and_zero(low: float, high: float) -> tuple[float, int]:
    """A byte stands for `(byte - zero) * scale`."""
    scale = (high - low) / ACTIVATION_LIMIT
    return scale, round(-low / scale)


def rounded_kernel(kernel: Array, limit: int) -> tuple[Array, Array]:
    """[out, in, height, width] in whole numbers up to `limit`, and the scale of each output."""
    largest = np.abs(kernel).reshape(len(kernel), -1).max(axis=1)
    scales = np.maximum(largest, 1e-3 * largest.max() + 1e-9) / limit
    return round_keeping_sums((kernel.T / scales).T).clip(-limit, limit), scales


def round_keeping_sums(weights: Array) -> Array:
    """Rounds [out, in, height, width] so that each 3x3 patch keeps its sum.

    Neighbouring points are alike, so a patch's errors would add up, and the pools would turn them
    into a bias of the value (Guo et al. 2022, "SQuant").
    """
    patches = weights.reshape(*weights.shape[:2], -1)
    floors, remainders = np.divmod(patches, 1)
    rank = (-remainders).argsort().argsort()
    rounded: Array = floors + (rank < np.rint(remainders.sum(axis=-1, keepdims=True)))
    return rounded.reshape(weights.shape)
