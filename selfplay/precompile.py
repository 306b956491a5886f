"""`python -m selfplay.precompile` compiles the kernels now, so that no later command waits."""

import math
import random
import sys
import time
from pathlib import Path

import numpy as np
from onnx import parser

from dual_net.inference.model import Model
from dual_net.settings import NetworkSettings
from selfplay.actors.actor import Actor
from selfplay.actors.machine_share import MachineShare
from selfplay.actors.messages import Assignment
from selfplay.game import Game
from selfplay.games.go.planes import planes_of
from selfplay.games.go.rules import BLACK
from selfplay.games.go.scoring.ending import Ending
from selfplay.gtp.engine import Engine
from selfplay.settings import EngineSettings, PlaySettings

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


def precompile() -> None:
    """Plays a little in every way that the commands do. The board size does not matter."""
    model = flat_model(NetworkSettings(board_size=5))
    game = Game(model.network.spec)
    assignment = Assignment(game, PlaySettings(readouts=2), 0.0, 0)
    list(Actor(assignment, MachineShare(1), model, [0]).play(math.inf))
    game.random_move(game.start(), random.Random(0))
    game.is_over(game.start())
    engine = Engine(model, EngineSettings(readouts=2), seed=0)
    engine.play(BLACK, engine.choose(BLACK))
    Ending(engine.board).seki()
    planes_of(engine.board, game.spec)


if __name__ == "__main__":
    print("Compiling the kernels, unless that has been done.", file=sys.stderr)
    started = time.monotonic()
    precompile()
    print(f"Ready after {time.monotonic() - started:.0f} s.", file=sys.stderr)
