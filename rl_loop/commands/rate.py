"""The command `rate`."""

import re
from collections.abc import Sequence
from typing import Annotated, Any

from kosumi_support import checks, file_system, files
from kosumi_support.errors import UserError
from kosumi_support.file_system import AnyPath
from kosumi_support.public import public
from rl_loop.ratings import standings
from rl_loop.ratings.series import series_in
from rl_loop.ratings.standings import RateResult
from rl_loop.settings import RatingSettings
from selfplay.matches.player_spec import Player
from selfplay.settings import GAMES, paired

DEFAULT_MODELS = 12


@public
def rate(
    *run_dirs: Annotated[files.PathLike, "RUN_DIR..."],
    anchors: str | Sequence[Player] = (),
    games: int | None = None,
    models: int = DEFAULT_MODELS,
    plot: files.PathLike | None = None,
    game: files.PathLike | None = None,
    settings: files.PathLike | None = None,
    **flags: Annotated[Any, RatingSettings],
) -> RateResult:
    """Rate the models of runs, or checkpoints, on one Elo scale. Each call adds games.

    In a game for one player, a rating is the mean return. The ratings are fitted to the new games
    together with those that the directories have kept.

    Example:
        kosumi rate runs/9x9 --anchors gnugo

    Args:
        run_dir: The runs, working directories or folders of models to rate. All must have the same
            game and board size.
        anchors: Further players to rate, such as gnugo,random. The first one is set to 0 Elo. Put
            any gtp:COMMAND or uci:COMMAND last.
        games: The number of games to add. With 0, the ratings so far are only shown. Default: 40
            for each player.
        models: How many models of each directory to rate. Models that were rated before are always
            included.
        plot: Draw the Elo by training step into this SVG file.
        game: If the game is your own, give its Python file here.
        settings: A TOML file of settings. A flag overrides the same setting in the file.
    """
    asked = RatingSettings.from_user(settings, flags)
    checks.checked("models", models, int, (1, 200))
    if games is not None:
        paired(games, within=(0, GAMES[1]))
    if not run_dirs:
        raise UserError("rate needs a run, a working directory or a folder of models.")
    if isinstance(anchors, str):  # A command may have commas of its own, if it comes last.
        plain, *commands = re.split(r"(?:^|,)(?=gtp:|uci:)", anchors)
        anchors = [name.strip() for name in plain.split(",") if name.strip()] + commands
    plot_path = None if plot is None else _plot_path(plot)
    series = [series_in(path, models, asked.match.readouts) for path in run_dirs]
    return standings.rate(series, anchors, game, asked, games, plot_path)


def _plot_path(plot: files.PathLike) -> AnyPath:
    path = files.path_of(plot)
    if path.suffix.lower() != ".svg" or file_system.is_dir(path):
        raise UserError(f"--plot names an SVG file, such as elo.svg, not {path}.")
    files.output_dir(path.parent)
    return path
