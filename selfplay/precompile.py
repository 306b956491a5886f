"""`python -m selfplay.precompile` compiles the kernels now, so that no later command waits."""

import random
import sys
import time

from dual_net.settings import NetworkSettings
from dual_net.trunk import warm_up
from selfplay.actors.warm_up import flat_model, precompile_selfplay
from selfplay.game.interface import Game
from selfplay.games.go.planes import planes_of
from selfplay.games.go.rules import BLACK
from selfplay.games.go.scoring.ending import Ending
from selfplay.protocols.gtp.engine import Engine
from selfplay.settings import EngineSettings


def precompile() -> None:
    """Plays a little in every way that the commands do. The board size does not matter."""
    model = flat_model(NetworkSettings(board_size=5))
    game = Game(model.network.spec)
    precompile_selfplay(game, model.network)
    warm_up.for_training()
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
