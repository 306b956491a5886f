"""The command `play`."""

import logging

from dual_net.loading.load import load_model
from dual_net.rules import RuleSettings
from dual_net.settings import ProcessSettings
from kosumi_support import checks, files
from kosumi_support.public import public
from selfplay.game import choice

log = logging.getLogger("kosumi")

DEFAULT_PORT = 8919


@public
def play(
    model: files.PathLike,
    *,
    game: files.PathLike | None = None,
    board_size: int | None = None,
    port: int = DEFAULT_PORT,
    komi: float | None = None,
    rules: str | None = None,
    seed: int | None = None,
    cores: int | None = None,
) -> None:
    """Play against a model in the browser.

    The page is served until the command is interrupted.

    Example:
        kosumi play runs/9x9

    Args:
        model: The model to use. It may also be a run, a working directory, a checkpoint, a Minigo
            .pb file or the word pretrained.
        game: If the game is your own, give its Python file here.
        board_size: The size of the board to play on. Default: the model's own.
        port: The port to serve on, or 0 for any free one. Only this machine can connect.
        komi: In Go, the points that are added to White's area. Default: the model's own komi.
        rules: Values for the rules that the game declares, as NAME=VALUE with commas between them.
            Default: the model's own.
        seed: The seed of the engine's random choices. Default: a new one each time.
        cores: The number of cores that the engine searches on. Default: all that this process may
            use.
    """
    from rl_loop.web import server  # It needs Numba, which --help does not.
    from rl_loop.web.browser_game import BrowserGame

    checks.checked("port", port, int, (0, 65535))
    player = choice.on_board(load_model(model), board_size, game)
    process, given = ProcessSettings(seed, cores), RuleSettings(rules, komi).by_name()
    seed = process.draw_seed()
    log.info("The engine plays with seed %d.", seed)
    server.serve(BrowserGame(player, seed, given, game, process.core_count()), port)
