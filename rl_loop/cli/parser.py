"""Parses the command line, by the table of commands and the settings' dataclasses."""

import argparse
import dataclasses
import difflib
from collections.abc import Sequence
from typing import Any, NoReturn

from dual_net.support import checks, setting_groups
from dual_net.support.errors import UserError
from rl_loop.cli.commands import COMMANDS, Argument, Command, Flag

BY_NAME = {command.name: command for command in COMMANDS}
SETTINGS_FILE = Flag("settings", str, "A TOML file of settings. A flag beats it.")
JSON = Flag("json", bool, "Print the result as one JSON object.")
TRUTH = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False}
PLACEHOLDERS = {int: "N", float: "X", str: "TEXT"}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UserError(f"{message[0].upper()}{message[1:]}. See `{self.prog} --help`.")


def own_flags(command: Command) -> list[Flag]:
    flags = [*command.flags, *([SETTINGS_FILE] if command.settings else [])]
    return flags if command.name in ("gtp", "play") else [*flags, JSON]


def setting_flags(group: type[setting_groups.Settings]) -> list[Flag]:
    return [
        Flag(
            field.name,
            setting_groups.kind_of(field),
            _describe(field),
            setting_groups.is_optional(field),
        )
        for field in dataclasses.fields(group)
    ]


def _describe(field: dataclasses.Field[Any]) -> str:
    parts = [field.metadata["doc"]]
    if choices := field.metadata["choices"]:
        parts.append(f"One of {', '.join(choices)}.")
    if within := field.metadata["within"]:
        parts.append(f"{checks.describe_range(within).capitalize()}.")
    if field.default is not None:
        parts.append(f"Default: {str(field.default).lower()}.")
    return " ".join(parts)


def form_of(argument: Argument) -> str:
    return {None: "{}", "?": "[{}]", "+": "{}..."}[argument.nargs].format(argument.name)


def overview(program: str) -> str:
    lines = [f"usage: {program} COMMAND ...", "", "Kosumi teaches a network to play Go.", ""]
    lines += [f"  {command.name:10} {command.summary}" for command in COMMANDS]
    lines += ["", f"Example: {program} {COMMANDS[0].example}", f"More: {program} COMMAND --help"]
    return "\n".join(lines)


def parse(program: str, words: Sequence[str]) -> tuple[Command, list[str], dict[str, Any]]:
    """The command, its positional arguments, and the flags that were given."""
    if words[0] not in BY_NAME:
        raise UserError(f"There is no command {words[0]!r}. The commands: {', '.join(BY_NAME)}.")
    command = BY_NAME[words[0]]
    sections = {"flags": own_flags(command)}
    sections |= {
        str(group.__doc__).split(".")[0]: setting_flags(group) for group in command.settings
    }
    kinds = {flag.name: flag.kind for flags in sections.values() for flag in flags}
    parser = _parser(f"{program} {command.name}", program, command, sections)
    flag_words, positional = _separate(words[1:], kinds, parser.prog)
    flags = vars(parser.parse_args([*flag_words, *(["--", *positional] if positional else [])]))
    return command, positional, {name: flags[name] for name in kinds if flags[name] is not None}


def _parser(
    title: str, program: str, command: Command, sections: dict[str, list[Flag]]
) -> argparse.ArgumentParser:
    usage = " ".join(map(form_of, command.arguments))
    parser = _Parser(
        prog=title,
        usage=f"%(prog)s {usage} [flags]",
        description=f"{command.summary}\n\nExample: {program} {command.example}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    for argument in command.arguments:
        nargs: Any = argument.nargs
        parser.add_argument(argument.name, nargs=nargs, help=argument.doc)
    for heading, flags in sections.items():
        section = parser.add_argument_group(heading)
        for name, kind, doc, can_be_cleared in flags:
            how: dict[str, Any] = {"type": kind, "metavar": PLACEHOLDERS.get(kind)}
            if can_be_cleared:
                how["type"] = _or_cleared(kind)
            if kind is bool:
                how = {"type": TRUTH.__getitem__, "nargs": "?", "metavar": "true|false"}
            section.add_argument(f"--{name}", help=doc.replace("%", "%%"), **how)
    return parser


def _or_cleared(kind: type) -> Any:
    def read(text: str) -> Any:
        return text if text.lower() == setting_groups.CLEARED else kind(text)

    read.__name__ = kind.__name__
    return read


def _separate(
    words: Sequence[str], kinds: dict[str, type], title: str
) -> tuple[list[str], list[str]]:
    """Spells each flag as --name=value, so that flags may stand anywhere and take any value."""
    flags: list[str] = []
    positional: list[str] = []
    remaining = list(words)
    while remaining:
        word = remaining.pop(0)
        if word == "--":
            return flags, positional + remaining
        if word in ("-h", "--help"):
            return [word], []
        if word.startswith("-") and word != "-":
            flags.append(_spell(word, remaining, kinds, title))
        else:
            positional.append(word)
    return flags, positional


def _spell(word: str, remaining: list[str], kinds: dict[str, type], title: str) -> str:
    written, equals, value = word.partition("=")
    name = written.lstrip("-").replace("-", "_")
    negated = name.removeprefix("no").removeprefix("_")
    if name not in kinds and kinds.get(negated) is bool and not equals:
        return f"--{negated}=false"
    if name not in kinds:
        close = difflib.get_close_matches(name, kinds, n=1)
        way_out = f"Did you mean --{close[0]}?" if close else f"See `{title} --help`."
        raise UserError(f"Unknown flag {written}. {way_out}")
    if kinds[name] is bool:
        if not equals:
            has_value = remaining and remaining[0].lower() in ("true", "false")
            value = remaining.pop(0) if has_value else "true"
        if (value := value.lower()) not in TRUTH:
            raise UserError(f"{written} takes true or false, not {value!r}.")
    elif not equals:
        if not remaining or remaining[0].startswith("--"):
            raise UserError(f"{written} needs a value.")
        value = remaining.pop(0)
    return f"--{name}={value}"
