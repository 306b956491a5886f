"""`python -m rl_loop.cli.reference` writes the docs' page of commands and settings."""

from collections.abc import Iterable, Iterator

from rl_loop.cli import parser
from rl_loop.cli.commands import COMMANDS, Command

INTRODUCTION = """\
# Commands and settings

`make docs` writes this page from the code. Run a command as `python main.py COMMAND`, or as
`kosumi COMMAND` once installed. [Everyday use](usage.md) has what they all share.
"""


def _table(heading: str, rows: Iterable[tuple[str, str]]) -> Iterator[str]:
    yield f"| {heading} | meaning |\n| --- | --- |"
    yield from (f"| `{name}` | {doc} |" for name, doc in rows)
    yield ""


def _command(command: Command) -> Iterator[str]:
    yield f"## {command.name}\n\n{command.summary}\n\n    kosumi {command.example}\n"
    arguments = [(parser.form_of(argument), argument.doc) for argument in command.arguments]
    yield from _table("argument", arguments + [(f"--{f.name}", f.doc) for f in command.flags])
    if command.settings:
        links = (f"[{group.__name__}](#{group.__name__.lower()})" for group in command.settings)
        yield f"Settings: {', '.join(links)}.\n"


def page() -> str:
    lines = [INTRODUCTION, *(line for command in COMMANDS for line in _command(command))]
    lines.append(
        "## Settings\n\nEach is a flag, a key of `--settings FILE` and a keyword in Python.\n"
    )
    for group in dict.fromkeys(group for command in COMMANDS for group in command.settings):
        lines.append(f"### {group.__name__}\n\n{group.__doc__}\n")
        lines += _table("setting", [(flag.name, flag.doc) for flag in parser.setting_flags(group)])
    return "\n".join(lines)


if __name__ == "__main__":
    print(page(), end="")
