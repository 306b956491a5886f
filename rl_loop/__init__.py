"""The generation loop, and every command as a function with the same parameters."""

from typing import TYPE_CHECKING

from dual_net import lazy

if TYPE_CHECKING:
    from rl_loop.inspecting import inspect
    from rl_loop.looping import loop
    from rl_loop.rating import rate
    from rl_loop.reporting.page import report
    from rl_loop.steps import bootstrap, export, train, validate
    from rl_loop.web.server import play
    from selfplay import convert, evaluate, selfplay
    from selfplay.gtp_server import gtp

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
        "gtp": "selfplay.gtp_server",
        "inspect": "rl_loop.inspecting",
        "loop": "rl_loop.looping",
        "play": "rl_loop.web.server",
        "rate": "rl_loop.rating",
        "report": "rl_loop.reporting.page",
        **dict.fromkeys(("bootstrap", "export", "train", "validate"), "rl_loop.steps"),
        **dict.fromkeys(("convert", "evaluate", "selfplay"), "selfplay"),
    },
)
