"""Turns `--game` into the settings of a network. `dual_net` cannot, since it knows no rules."""

from collections.abc import Mapping
from typing import Any

from dual_net.settings import asks_for_one_size
from kosumi_support import files, setting_groups
from kosumi_support.errors import UserError
from rl_loop.settings import GROUPS
from selfplay.game import choice
from selfplay.game.interface import Game
from selfplay.game.loading.game_files import BUILT_IN


def by_name(asked: Mapping[str, Any]) -> dict[str, Any]:
    """The settings with the game's name in place of its file, which is never stored."""
    return {**asked, "game": choice.name_of(asked["game"])} if "game" in asked else dict(asked)


def require_built_in(stored_game: str, where: files.PathLike) -> None:
    """A run's settings may have come with a download, so they cannot name a game's file."""
    if stored_game not in BUILT_IN:
        raise UserError(
            f"{where} asks for the game {stored_game}, which is not built in. Kosumi runs only "
            f"code that you name, so give its file: --game {stored_game}.py"
        )


def choose(
    asked: Mapping[str, Any], warm_start_from: files.PathLike | None
) -> tuple[Game, dict[str, Any]]:
    """A new network's game, and the settings that follow from it where none were asked for."""
    inherited = None
    if warm_start_from is not None:
        from dual_net.steps import stored_weights  # It needs TensorFlow, which --help does not.

        inherited = stored_weights.read(warm_start_from).snapshot.network
    game = choice.for_new_network(asked, inherited)
    defaults = game.default_settings
    setting_groups.refuse_unknown(defaults, setting_groups.names_of(GROUPS), " in DEFAULTS")
    unasked = {name: value for name, value in defaults.items() if name not in asked}
    if asks_for_one_size(asked):
        unasked.pop("growth_samples", None)
    return game, unasked | choice.network_settings_for(game)
