"""Reads each command from the one place where it is declared: its function in `rl_loop`.

| in the function                    | on the command line                                   |
| ---------------------------------- | ----------------------------------------------------- |
| a positional parameter, or `*args` | an argument                                           |
| `*args: Annotated[T, "[A] B..."]`  | the arguments as written there, in place of `ARGS...` |
| a keyword-only parameter           | a flag, with the parameter's type and default         |
| `**flags: Annotated[Any, Kind]`    | a flag for each setting of this kind of `Resolved`    |
| a result other than None           | the flag `--json`                                     |
| the docstring                      | the help: its first paragraph, `Example:` and `Args:` |

So a new flag is a keyword-only parameter of the function, with an entry under `Args:`. If it
should also be stored, or read from a settings file, it is a field in a `settings.py` instead.
"""

import dataclasses
import inspect
import re
import typing
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from inspect import Parameter
from typing import Any

import rl_loop
from kosumi_support import checks
from kosumi_support.errors import UserError
from kosumi_support.settings import groups


@dataclass(frozen=True)
class Argument:
    """A positional argument. It may also be given by name, as `--name=VALUE`."""

    name: str
    doc: str
    is_optional: bool = False
    is_repeated: bool = False

    @property
    def usage(self) -> str:
        word = self.name.upper() + ("..." if self.is_repeated else "")
        return f"[{word}]" if self.is_optional else word


@dataclass(frozen=True)
class Flag:
    name: str
    kind: type  # bool, int, float or str.
    doc: str
    can_be_cleared: bool = False  # Whether it takes the value `none`.
    is_everyday: bool = False


HELP = Flag("help", bool, "Show this help.")
VERSION = Flag("version", bool, "Show the version.")
JSON = Flag("json", bool, "Print the result as one JSON object.")
FLAGFILE = Flag("flagfile", str, "Read more flags from this file, which has one on each line.")
VERBOSITY = Flag(
    "verbosity", str, "How much is logged: debug, info, warning or error. Default: info."
)


@dataclass(frozen=True)
class Command:
    name: str
    function: Callable[..., Any]
    summary: str
    example: str  # Without the program's name.
    arguments: list[Argument]
    own_flags: list[Flag]  # The function's keyword-only parameters.
    shared_flags: list[Flag]  # The command line acts on these; the function never sees them.
    settings: list[type[groups.Settings]]

    @property
    def flags(self) -> list[Flag]:
        settings = [flag for group in self.settings for flag in setting_flags(group)]
        return [*self.own_flags, *self.shared_flags, *settings]


def all_commands() -> list[Command]:
    return [find(name) for name in rl_loop.COMMANDS]


def find(name: str) -> Command:
    """The command of that name. Only its own module is imported."""
    if name not in rl_loop.COMMANDS:
        names = ", ".join(rl_loop.COMMANDS)
        raise UserError(f"There is no command {name!r}. The commands: {names}.")
    function = getattr(rl_loop, name)
    signature, docstring = inspect.signature(function), inspect.getdoc(function) or ""
    parameters, docs = signature.parameters.values(), _parameter_docs(docstring)
    arguments = [argument for parameter in parameters for argument in _arguments(parameter, docs)]
    argument_names = {argument.name for argument in arguments}
    keywords = [p for p in parameters if p.kind is Parameter.KEYWORD_ONLY]
    settings = [_annotated_with(p) for p in parameters if p.kind is Parameter.VAR_KEYWORD]
    has_result = signature.return_annotation is not None
    return Command(
        name=name,
        function=function,
        summary=_one_line(docstring.partition("\n\n")[0]),
        example=_one_line(_section(docstring, "Example")).removeprefix("kosumi "),
        arguments=arguments,
        own_flags=[_flag(p, docs) for p in keywords if p.name not in argument_names],
        shared_flags=[JSON, FLAGFILE, VERBOSITY] if has_result else [FLAGFILE, VERBOSITY],
        settings=[group for kind in settings for group in kind.groups().values()],
    )


def setting_flags(group: type[groups.Settings]) -> list[Flag]:
    """A flag for each field, except those that are only stored."""
    return [
        Flag(
            field.name,
            groups.kind_of(field),
            _describe_setting(field),
            can_be_cleared=groups.is_optional(field),
            is_everyday=field.metadata["everyday"],
        )
        for field in dataclasses.fields(group)
        if not field.metadata.get("internal")
    ]


def _describe_setting(field: dataclasses.Field[Any]) -> str:
    parts = [field.metadata["doc"]]
    if choices := field.metadata["choices"]:
        parts.append(f"Choices: {', '.join(choices)}.")
    if within := field.metadata["within"]:
        parts.append(f"Range: {checks.describe_range(within)}.")
    if field.default is not None:
        parts.append(f"Default: {str(field.default).lower()}.")
    return " ".join(parts)


def _arguments(parameter: Parameter, docs: dict[str, str]) -> Iterator[Argument]:
    if parameter.kind is Parameter.POSITIONAL_OR_KEYWORD:
        is_optional = parameter.default is not Parameter.empty
        yield Argument(parameter.name, docs.get(parameter.name, ""), is_optional)
    elif parameter.kind is Parameter.VAR_POSITIONAL:
        usage = _annotated_with(parameter) or f"{parameter.name}..."
        for word in usage.split():
            name = word.strip("[].").lower()
            yield Argument(name, docs.get(name, ""), word.startswith("["), word.endswith("..."))


def _flag(parameter: Parameter, docs: dict[str, str]) -> Flag:
    # Whatever may be text stays text: the checkpoint 000007 is no number.
    types = set(typing.get_args(parameter.annotation) or [parameter.annotation]) - {type(None)}
    kind = types.pop() if types in ({bool}, {int}, {float}) else str
    doc = docs.get(parameter.name, "")
    if kind is not bool and isinstance(parameter.default, kind):
        doc += f" Default: {parameter.default}."
    return Flag(parameter.name, kind, doc)


def _annotated_with(parameter: Parameter) -> Any:
    """The `extra` of a parameter whose type is `Annotated[T, extra]`, and otherwise None."""
    is_annotated = typing.get_origin(parameter.annotation) is typing.Annotated
    return typing.get_args(parameter.annotation)[1] if is_annotated else None


def _parameter_docs(docstring: str) -> dict[str, str]:
    """Fire's reader of docstrings is no use here: it cuts a continued line at its first colon."""
    entries = re.findall(r"^ {4}(\w+): (.*(?:\n {8}.*)*)", _section(docstring, "Args"), re.M)
    return {name: _one_line(text) for name, text in entries}


def _section(docstring: str, heading: str) -> str:
    return docstring.partition(f"\n{heading}:\n")[2].partition("\n\n")[0]


def _one_line(text: str) -> str:
    return " ".join(text.split())
