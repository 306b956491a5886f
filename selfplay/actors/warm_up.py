"""Compiles self-play's kernels for a game, by playing it once with a network of no opinion."""

import math
from pathlib import Path

import numpy as np
from onnx import parser

from dual_net.inference.model import Model
from dual_net.settings import NetworkSettings
from dual_net.trunk import warm_up
from selfplay.actors.actor import Actor
from selfplay.actors.machine_share import MachineShare
from selfplay.actors.messages import Assignment
from selfplay.game.interface import Game
from selfplay.settings import PlaySettings

FLAT_NETWORK = """
<ir_version: 8, opset_import: ["": 17]>
flat (float[B, {height}, {width}, P] pos_tensor)
  => (float[B, M] policy_output, float[B] value_output) {{
    zero = Constant <value = float {{0}}> ()
    zeros = Mul(pos_tensor, zero)
    value_output = ReduceMax <axes = [1, 2, 3], keepdims = 0> (zeros)
    column = Flatten <axis = 1> (value_output)
    row = Constant <value = float[{moves}] {{{priors}}}> ()
    policy_output = Add(column, row)
}}
"""


def flat_model(network: NetworkSettings) -> Model:
    """A model with no opinion, made without TensorFlow."""
    moves = network.spec.moves
    priors = ", ".join(map(str, np.full(moves, 1 / moves)))
    height, width, _ = network.spec.input_shape
    text = FLAT_NETWORK.format(height=height, width=width, moves=moves, priors=priors)
    return Model(Path("flat"), network, parser.parse_model(text).SerializeToString())


def precompile_selfplay(game: Game, network: NetworkSettings) -> None:
    warm_up.for_play()
    assignment = Assignment(game, PlaySettings(readouts=2, random_moves=2), 0.0, 0)
    list(Actor(assignment, MachineShare(1), flat_model(network), [0]).play(math.inf))
