"""The command `selfplay`."""

from typing import Annotated, Any

from dual_net.loading.load import load_model
from kosumi_support import checks, files
from kosumi_support.public import public
from selfplay.actors import game_writer
from selfplay.actors.play_games import SelfplayResult, play_games
from selfplay.game import choice
from selfplay.game.defaults import defaults_for
from selfplay.settings import GAMES, SelfplaySettings

DEFAULT_GAMES = 100  # Near a generation of the loop. With many more, a game teaches less.


@public
def selfplay(
    model: files.PathLike,
    output_dir: files.PathLike,
    *,
    games: int = DEFAULT_GAMES,
    holdout_dir: files.PathLike | None = None,
    holdout_pct: float | None = None,
    sgf_dir: files.PathLike | None = None,
    ray: str | None = None,
    game: files.PathLike | None = None,
    settings: files.PathLike | None = None,
    **flags: Annotated[Any, SelfplaySettings],
) -> SelfplayResult:
    """Have a model play itself, and write the games as records.

    Games that have ended are kept, however the command ends.

    Example:
        kosumi selfplay models/000000-bootstrap data/selfplay --holdout_dir data/holdout

    Args:
        model: The model to use. It may also be a run, a working directory, a checkpoint, a Minigo
            .pb file or the word pretrained.
        output_dir: The directory to write the records to.
        games: The number of games to play.
        holdout_dir: The directory for games that are held out for validation. Without it, none are
            held out.
        holdout_pct: The fraction of the games that is held out. Default: 0.05.
        sgf_dir: A directory in which to save each game for people to read: Go as SGF, chess as
            PGN, and other games as text.
        ray: Play through Ray. The value local starts Ray on this machine, and HOST:PORT joins a
            cluster.
        game: If the game is your own, give its Python file here.
        settings: A TOML file of settings. A flag overrides the same setting in the file.
    """
    asked = SelfplaySettings.from_user(settings, flags)
    checks.checked("games", games, int, GAMES)
    where, holdout_pct = game_writer.destination(output_dir, holdout_dir, holdout_pct, sgf_dir)
    player = load_model(model)
    played = choice.game_of(player.network, game)
    choice.refuse_unused(played, asked.given)
    played = choice.with_rules(played, player.rules, asked.rules.by_name())
    resolved = asked.with_derived(defaults_for(played))
    return play_games(player, played, resolved, games, where, holdout_pct, ray)
