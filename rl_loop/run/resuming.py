"""Opens a run that has begun: its game, and its stored settings under those that are given now."""

from dual_net.directories import named_code, path_kinds
from dual_net.rules import as_settings
from kosumi_support.errors import UserError
from rl_loop.run.directory import RunDir
from rl_loop.settings import RunSettings
from selfplay.game import choice
from selfplay.game.interface import Game


def game_and_settings(run: RunDir, asked: RunSettings) -> tuple[Game, RunSettings]:
    """Nothing is written here. A changed setting is stored once a step has worked with it."""
    stored = run.settings()
    if not path_kinds.checkpoints_in(run.work):
        raise UserError(f"{run.work} has no checkpoint. {run.way_out_without_weights()}")
    game = choice.game_of(stored.network, asked.given.get("game"))
    choice.refuse_unused(game, asked.given)
    game = choice.with_rules(game, stored.rules.by_name(), asked.rules.by_name())

    given = {**asked.given, "game": game.name}  # The user may have named the game's file.
    if asked.rules.by_name():  # The rules that were not named now stay as they were.
        given |= as_settings(game.rules)
    settings = run.settings(game.default_settings).with_given(given, run.path)
    named_code.require(run.path, settings.as_dict(), asked.given)
    settings.log_changes_since(stored)
    return game, settings
