"""Turns `--game` into the settings of a network. `dual_net` cannot, since it knows no rules."""

from typing import TYPE_CHECKING, Any, TypeVar

from dual_net.rules import RuleSettings, as_settings, rules_in
from dual_net.settings import EstimatorSettings, StepSettings, asks_for_one_size
from kosumi_support import files
from kosumi_support.settings.groups import refuse_unknown
from rl_loop.settings import RunSettings
from selfplay.game import choice
from selfplay.game.defaults import defaults_for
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

    source = stored_weights.for_warm_start(warm_start_from, asked)
    game = choice.for_new_network(asked.given, source.snapshot.network if source else None)
    refuse_unknown(game.default_settings, RunSettings.names(), " in DEFAULTS")
    defaults = defaults_for(game)
    if asks_for_one_size(asked.given):
        defaults.pop("growth_samples", None)
    of_game = choice.network_settings_for(game)
    # The game's name takes the place of its file, which is never stored.
    given = {name: of_game.get(name, value) for name, value in asked.given.items()}
    return game, asked.of(given, defaults | of_game), source


def settle_rules(game: Game, settings: RunSettings, asked: RunSettings) -> tuple[Game, RunSettings]:
    """The game by the run's rules, and `settings` with each of those spelled out.

    A rule takes its value from `asked`, or else from `settings`, or else from the game's file.
    """
    named = {n: value for n, value in asked.given.items() if n in RuleSettings.names()}
    cleared = {name: value for name, value in named.items() if value is None}
    earlier = rules_in(settings.of({**settings.given, **cleared}, settings.derived))
    game = choice.with_rules(game, earlier, asked.rules.by_name())
    rules = as_settings(game.rules)
    if named or settings.given.keys() & rules.keys():
        return game, settings.of({**settings.given, **rules}, settings.derived)
    return game, settings.with_derived(rules)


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
