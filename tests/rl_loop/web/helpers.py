"""Games against models with no opinion, on small boards."""

import contextlib
import functools
import threading

from dual_net.settings import NetworkSettings
from rl_loop.web.browser_game import BrowserGame
from rl_loop.web.server import Server
from selfplay.actors.warm_up import flat_model
from selfplay.game import choice
from tests.helpers import ROOT

GOMOKU, BREAKTHROUGH = (ROOT / "examples" / name for name in ("gomoku.py", "breakthrough.py"))
TOKENS = ROOT / "tests/rl_loop/web/tokens.py"


@functools.cache
def model_for(game, size=None):
    settings = choice.network_settings_for(choice.new_game(game, size))
    return flat_model(NetworkSettings(**settings))


def browser_game(game, size=None, **options):
    started = BrowserGame(model_for(game, size), seed=1, game=game)
    started.new(**{"readouts": 1} | options)
    return started


def set_up(game, moves):
    """Plays moves, as the game writes them, for both sides."""
    for text in moves.split():
        game.current.play(game.game.read_move(game.current.state, text))
    return game


@contextlib.contextmanager
def serving(game, port=0):
    with Server(game, port) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
