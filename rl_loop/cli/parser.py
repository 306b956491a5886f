"""Turns a command line into a call: absl parses the flags, and Fire binds the arguments.

Nothing runs here, so a mistake anywhere in the line is found before any work is done.

A new flag needs no change here: `flags_from_signatures.py` says where it goes.
"""

import logging
from collections.abc import Iterable, Mapping, Sequence
from inspect import Parameter, Signature
from typing import Any, NamedTuple

from absl import flags as absl_flags

from kosumi_support import checks, setting_groups
from kosumi_support.errors import UserError
from rl_loop.cli import flagfiles, flags_from_signatures, spellings
from rl_loop.cli.flags_from_signatures import Argument, Command, Flag

# absl's names and numbers. Its own --verbosity is a global flag that steers absl's logger alone.
LOG_LEVELS = {
    **dict.fromkeys(("debug", "1"), logging.DEBUG),
    **dict.fromkeys(("info", "0"), logging.INFO),
    **dict.fromkeys(("warning", "warn", "-1"), logging.WARNING),
    **dict.fromkeys(("error", "-2"), logging.ERROR),
    **dict.fromkeys(("fatal", "-3"), logging.CRITICAL),
}
ABSL_PARSERS: dict[type, Any] = {
    bool: absl_flags.BooleanParser(),
    int: absl_flags.IntegerParser(),
    float: absl_flags.FloatParser(),
    str: absl_flags.ArgumentParser(),
}
# Put before each word that Fire sees, so that it takes none for its own `-`, `--` or `--trace`.
SHIELD = ":"


class Call(NamedTuple):
    command: Command
    arguments: list[str]
    flags: dict[str, Any]  # Only those that were given, so that stored settings still count.


def parse(program: str, words: Sequence[str]) -> Call:
    command = flags_from_signatures.find(words[0])
    see_help = f"See `{program} {command.name} --help`."
    kinds = {flag.name: flag.kind for flag in command.flags}
    kinds |= {argument.name: str for argument in command.arguments}
    written, positional = spellings.separate(words[1:], kinds, see_help)
    flags = _parse_flags(command, flagfiles.expand(written, kinds, see_help))
    by_name = {a.name: flags.pop(a.name) for a in command.arguments if a.name in flags}
    return Call(command, _bind(command.arguments, positional, by_name, see_help), flags)


class _FlagParser(absl_flags.ArgumentParser[Any]):
    """absl's parser for the flag's type, with the value `none` and Kosumi's messages."""

    def __init__(self, flag: Flag) -> None:
        self._flag = flag

    def parse(self, argument: str) -> Any:
        flag = self._flag
        if flag.can_be_cleared and argument.lower() == setting_groups.CLEARED:
            return argument
        if flag == flags_from_signatures.VERBOSITY:
            return _log_level(argument)
        try:
            return ABSL_PARSERS[flag.kind].parse(argument)
        except ValueError:
            wanted = checks.KIND_NAMES[flag.kind]
            raise UserError(f"--{flag.name} takes {wanted}, not {argument!r}.") from None


def _log_level(verbosity: str) -> int:
    if verbosity.lower() not in LOG_LEVELS:
        raise UserError(f"--verbosity takes debug, info, warning or error, not {verbosity!r}.")
    return LOG_LEVELS[verbosity.lower()]


def _flag_values(command: Command) -> absl_flags.FlagValues:
    """The command's own flags. None is global, since a name may mean another thing elsewhere."""
    values = absl_flags.FlagValues()  # type: ignore[no-untyped-call]
    for flag in command.flags:
        absl_flags.DEFINE(_FlagParser(flag), flag.name, None, flag.doc, values)
    for argument in command.arguments:
        if argument.is_repeated:
            absl_flags.DEFINE_multi_string(argument.name, None, argument.doc, values)
        else:
            absl_flags.DEFINE_string(argument.name, None, argument.doc, values)
    return values


def _parse_flags(command: Command, written: Iterable[tuple[str, str]]) -> dict[str, Any]:
    values = _flag_values(command)
    try:
        values([command.name, *(f"--{name}={value}" for name, value in written)])
    except absl_flags.IllegalFlagValueError as error:
        # absl wraps the error of `_FlagParser`, whose message says it all.
        raise UserError(str(error.__context__)) from None
    return {name: values[name].value for name in values if values[name].present}


def _bind(
    arguments: Sequence[Argument], words: list[str], by_name: Mapping[str, Any], see_help: str
) -> list[str]:
    """The arguments' values in their order, out of the plain words and those given by name."""
    unnamed = [argument for argument in arguments if argument.name not in by_name]
    if len(words) < len(unnamed):  # The words there are go to the arguments that are required.
        arguments = [a for a in arguments if a.name in by_name or not a.is_optional]
    single = [argument.name for argument in arguments if not argument.is_repeated]
    repeated = next((argument.name for argument in arguments if argument.is_repeated), None)

    bound, rest = _bind_with_fire(single, words, {n: by_name[n] for n in single if n in by_name})
    missing = [name for name in single if name not in bound]
    if repeated:
        rest = [*by_name.get(repeated, []), *rest]
        if not rest:
            missing.append(repeated)
    elif rest:
        raise UserError(f"Unrecognized arguments: {' '.join(rest)}. {see_help}")
    if missing:
        names = ", ".join(name.upper() for name in missing)
        raise UserError(f"The following arguments are required: {names}. {see_help}")
    return [*bound.values(), *rest]


def _bind_with_fire(
    names: Sequence[str], words: Sequence[str], by_name: Mapping[str, str]
) -> tuple[dict[str, str], list[str]]:
    """The value of each name that got one, and the words that are left over.

    Fire calls a function before it complains of left-over words, and would look for those among
    the result's members. So it is given a stand-in that takes any number of words and does nothing.
    """
    import fire  # It takes a tenth of a second, which --help is spared.

    def stand_in(*values: str | None) -> tuple[str | None, ...]:
        return values

    parameters = [Parameter(name, Parameter.POSITIONAL_OR_KEYWORD, default=None) for name in names]
    parameters.append(Parameter("left_over", Parameter.VAR_POSITIONAL))
    stand_in.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    # Fire's own parser would turn the paths 000000 and 1e5 into numbers.
    keep_as_text = fire.decorators.SetParseFn(lambda word: word.removeprefix(SHIELD))
    line = [SHIELD + word for word in words]
    line += [f"--{name}={SHIELD}{value}" for name, value in by_name.items()]
    values = fire.Fire(keep_as_text(stand_in), line, serialize=lambda result: None)
    bound = {name: value for name, value in zip(names, values, strict=False) if value is not None}
    return bound, list(values[len(names) :])
