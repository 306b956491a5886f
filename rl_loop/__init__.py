"""The generation loop, and every command as a function with the same parameters."""

from typing import TYPE_CHECKING

from kosumi_support import lazy

if TYPE_CHECKING:
    from rl_loop.commands.analyze import analyze
    from rl_loop.commands.bootstrap import bootstrap
    from rl_loop.commands.check_game import check_game
    from rl_loop.commands.convert import convert
    from rl_loop.commands.evaluate import evaluate
    from rl_loop.commands.experiment import experiment
    from rl_loop.commands.export import export
    from rl_loop.commands.gtp import gtp
    from rl_loop.commands.inspect import inspect
    from rl_loop.commands.loop import loop
    from rl_loop.commands.play import play
    from rl_loop.commands.rate import rate
    from rl_loop.commands.report import report
    from rl_loop.commands.selfplay import selfplay
    from rl_loop.commands.train import train
    from rl_loop.commands.trust import trust
    from rl_loop.commands.uci import uci
    from rl_loop.commands.validate import validate
    from rl_loop.run.metric_rows import read_metrics

# --help lists the commands in this order.
__all__ = [  # noqa: RUF022
    "loop",
    "bootstrap",
    "selfplay",
    "train",
    "validate",
    "export",
    "evaluate",
    "rate",
    "experiment",
    "analyze",
    "gtp",
    "uci",
    "play",
    "report",
    "convert",
    "check_game",
    "inspect",
    "trust",
    "read_metrics",
]
_OTHERS = {"read_metrics": "rl_loop.run.metric_rows"}
COMMANDS = [name for name in __all__ if name not in _OTHERS]

__getattr__ = lazy.attributes(
    __name__, {name: f"rl_loop.commands.{name}" for name in COMMANDS} | _OTHERS
)
