"""The generation loop, and every command as a function with the same parameters."""

from typing import TYPE_CHECKING

from kosumi_support import lazy

if TYPE_CHECKING:
    from rl_loop.experiments.command import experiment
    from rl_loop.inspection import inspect
    from rl_loop.ratings.rate import rate
    from rl_loop.reports.page import report
    from rl_loop.start_loop import loop
    from rl_loop.step_commands import bootstrap, export, train, validate
    from rl_loop.trust_command import trust
    from rl_loop.web.server import play
    from selfplay import convert, evaluate, selfplay
    from selfplay.check_game_command import check_game
    from selfplay.protocols.gtp.server import gtp

__all__ = [
    "bootstrap",
    "check_game",
    "convert",
    "evaluate",
    "experiment",
    "export",
    "gtp",
    "inspect",
    "loop",
    "play",
    "rate",
    "report",
    "selfplay",
    "train",
    "trust",
    "validate",
]

# The module of each command's function, in the order in which --help lists the commands.
# Its signature and docstring declare the command: see `rl_loop.cli.flags_from_signatures`.
COMMANDS = {
    "loop": "rl_loop.start_loop",
    "bootstrap": "rl_loop.step_commands",
    "selfplay": "selfplay.actors.selfplay_command",
    "train": "rl_loop.step_commands",
    "validate": "rl_loop.step_commands",
    "export": "rl_loop.step_commands",
    "evaluate": "selfplay.matches.evaluate",
    "rate": "rl_loop.ratings.rate",
    "experiment": "rl_loop.experiments.command",
    "gtp": "selfplay.protocols.gtp.server",
    "play": "rl_loop.web.server",
    "report": "rl_loop.reports.page",
    "convert": "selfplay.conversion.convert",
    "check_game": "selfplay.check_game_command",
    "inspect": "rl_loop.inspection",
    "trust": "rl_loop.trust_command",
}

__getattr__ = lazy.attributes(__name__, COMMANDS)
