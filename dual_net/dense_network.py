"""The network for a game without a grid: the same residual trunk, of dense layers."""

import numpy as np

from dual_net.layers import BatchNorm, Dense, output_layer
from dual_net.settings import NetworkSettings
from dual_net.spec import SCORE_SCALE
from dual_net.trunk.plan import plan_of
from kosumi_support.tf import Tensor, tf

MOST_STEPS, MOST_INPUTS = 128, 512  # For one number, and for all of them together.


def dense_network(planes: Tensor, training: bool, settings: NetworkSettings) -> dict[str, Tensor]:
    """Maps the numbers of a position, as [B, 1, 1, P], to the outputs of `residual_network`."""
    spec, width = settings.spec, settings.channels
    has_score = spec.has_score and settings.extra_heads
    x, layers = _with_steps(tf.reshape(planes, [-1, spec.planes])), list[Tensor]()
    for layer in plan_of(settings.blocks):
        x = Dense(layer.name, x.shape[1], width, has_bias=False)(x)
        x = BatchNorm(f"{layer.name}_norm", width)(tf.reshape(x, [-1, 1, 1, width]), training)
        x = tf.reshape(x, [-1, width])
        x = tf.nn.relu(x if layer.skip is None else layers[layer.skip] + x)
        layers.append(x)
    summary = output_layer("board", width, spec.moves + 1 + has_score)(x)
    outputs = {"policy_logits": summary[:, : spec.moves], "value_logit": summary[:, spec.moves]}
    return outputs | ({"score": SCORE_SCALE * summary[:, -1]} if has_score else {})


def _with_steps(numbers: Tensor) -> Tensor:
    """Each number with its large values tamed, and as a row of steps: has it reached 1, 2, 3...

    A count often matters exactly, as when it decides where the last seed lands. From the number
    alone, a network would take long to tell 7 from 8. Many numbers leave room for few steps.
    """
    count = numbers.shape[1]
    steps = np.arange(min(MOST_STEPS, MOST_INPUTS // count), dtype=np.float32)
    if len(steps) < 2:
        return tf.math.asinh(numbers)
    reached = tf.clip_by_value(numbers[:, :, None] - steps, 0.0, 1.0)
    return tf.concat([tf.math.asinh(numbers), tf.reshape(reached, [-1, count * len(steps)])], 1)
