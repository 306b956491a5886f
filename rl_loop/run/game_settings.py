"""Turns `--game` into the settings of a network. `dual_net` cannot, since it knows no rules."""

from typing import TYPE_CHECKING, Any, TypeVar

from dual_net.settings import EstimatorSettings, StepSettings, asks_for_one_size
from kosumi_support import files
from kosumi_support.settings.groups import refuse_unknown
from rl_loop.settings import RunSettings
from selfplay.game import choice
from selfplay.game.interface import Game

# The functions import this, since it needs TensorFlow and --help does not.
if TYPE_CHECKING:
    from dual_net.steps.stored_weights import StoredWeights

Kind = TypeVar("Kind", bound=EstimatorSettings)


def for_new_network(
    asked: Kind, warm_start_from: files.PathLike | None
) -> tuple[Game, Kind, "StoredWeights | None"]:
    """A new network's game, `asked` with what follows from that game, and the warm start."""
    from dual_net.steps import stored_weights

    source = None if warm_start_from is None else stored_weights.read(warm_start_from)
    game = choice.for_new_network(asked.given, source.snapshot.network if source else None)
    refuse_unknown(game.default_settings, RunSettings.names(), " in DEFAULTS")
    defaults = dict(game.default_settings)
    if asks_for_one_size(asked.given):
        defaults.pop("growth_samples", None)
    of_game = choice.network_settings_for(game)
    # The game's name takes the place of its file, which is never stored.
    given = {name: of_game.get(name, value) for name, value in asked.given.items()}
    return game, asked.of(given, defaults | of_game), source


def with_games_name(
    working_dir: files.PathLike, settings: files.PathLike | None, flags: dict[str, Any]
) -> dict[str, Any]:
    """For a step that runs none of a game's code, so that its file only says which is meant."""
    from dual_net.steps import stored_weights

    if (asked := StepSettings.from_user(settings, flags).given.get("game")) is None:
        return flags
    played = stored_weights.read(working_dir).snapshot.network.game
    choice.refuse_other_game(played, asked)
    return flags | {"game": played}
