"""The generation loop, and every command as a function with the same parameters."""

from typing import TYPE_CHECKING

from dual_net.support import lazy

if TYPE_CHECKING:
    from rl_loop.inspection import inspect
    from rl_loop.ratings.rate import rate
    from rl_loop.reports.page import report
    from rl_loop.start_loop import loop
    from rl_loop.steps import bootstrap, export, train, validate
    from rl_loop.web.server import play
    from selfplay import convert, evaluate, selfplay
    from selfplay.gtp.server import gtp

__all__ = [
    "bootstrap",
    "convert",
    "evaluate",
    "export",
    "gtp",
    "inspect",
    "loop",
    "play",
    "rate",
    "report",
    "selfplay",
    "train",
    "validate",
]

__getattr__ = lazy.attributes(
    __name__,
    {
        "gtp": "selfplay.gtp.server",
        "inspect": "rl_loop.inspection",
        "loop": "rl_loop.start_loop",
        "play": "rl_loop.web.server",
        "rate": "rl_loop.ratings.rate",
        "report": "rl_loop.reports.page",
        **dict.fromkeys(("bootstrap", "export", "train", "validate"), "rl_loop.steps"),
        **dict.fromkeys(("convert", "evaluate", "selfplay"), "selfplay"),
    },
)
