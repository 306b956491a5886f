"""Opens a run that has begun: its game, and its stored settings under those that are given now."""

from dual_net.directories import named_code
from dual_net.rules import RuleSettings
from rl_loop.run import game_settings
from rl_loop.run.directory import RunDir
from rl_loop.settings import RunSettings
from selfplay.game import choice
from selfplay.game.interface import Game


def game_and_settings(run: RunDir, asked: RunSettings) -> tuple[Game, RunSettings]:
    """A changed setting is not stored here, but once a training step has worked with it."""
    game = choice.game_of(run.settings().network, asked.given.get("game"))
    run.require_checkpoint()
    choice.refuse_unused(game, asked.given)
    stored = run.settings(format_1_defaults=game.default_settings)

    given = {name: value for name, value in asked.given.items() if name not in RuleSettings.names()}
    given["game"] = game.name  # The user may have named its file.
    game, settings = game_settings.settle_rules(game, stored.with_given(given, run.path), asked)
    named_code.require(run.path, settings.as_dict(), asked.given)
    settings.log_changes_since(stored)
    return game, settings
