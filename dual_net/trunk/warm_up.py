"""Compiles the kernels by running them on the smallest network. They then serve every shape."""

import numpy as np

from dual_net.spec import GameSpec
from dual_net.trunk.arithmetic import integers
from dual_net.trunk.plan import plan_of
from dual_net.trunk.playing.exported import Linear, Weights
from dual_net.trunk.playing.player import Player
from dual_net.trunk.training.whole_pass import TrainingPass
from kosumi_support.types import Array

SPEC = GameSpec("warm_up", height=2, width=2, planes=1, plane_set="warm_up", trunk_planes=1)
PLAN = plan_of(blocks=1)


def for_play() -> None:
    def layer(*shape: int) -> Linear:
        return Linear(_ones(*shape), _ones(shape[-1]))

    convolutions = [layer(each.size, each.size, 1, 1) for each in PLAN]
    weights = Weights(convolutions, [], {}, layer(1, 1), layer(2, 4), _ones(1, 4), layer(4, 1))
    Player(weights, SPEC, None)(_ones(1, *SPEC.input_shape))
    if integers.IS_AVAILABLE:
        Player(weights, SPEC, [(0.0, 1.0)] * 2)(_ones(1, *SPEC.input_shape))


def for_training() -> None:
    shapes = [shape for each in PLAN for shape in ((each.size, each.size, 1, 1), (1,), (1,))]
    weights = [_ones(*shape) for shape in (*shapes, (1, 1))]
    training = TrainingPass(PLAN, SPEC.input_shape, [weight.shape for weight in weights], lambda: 1)
    *results, _ = training.forward(_ones(1, *SPEC.input_shape), _ones(1, 1), *weights)
    training.backward(*results)


def _ones(*shape: int) -> Array:
    return np.ones(shape, np.float32)
