"""The files that the report and the board are made of."""

from importlib import resources


def static(name: str) -> str:
    return (resources.files("rl_loop.pages") / "static" / name).read_text("utf-8")
