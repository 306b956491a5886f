"""Turns a command line into a call: absl parses the flags, and Fire binds the arguments.

Nothing runs here, so a mistake anywhere in the line is found before any work is done.

A new flag needs no change here: `flags_from_signatures.py` says where it goes.
"""

import difflib
import functools
from collections.abc import Mapping, Sequence
from inspect import Parameter, Signature
from types import SimpleNamespace
from typing import Any

from absl import flags as absl_flags

from kosumi_support import checks, files
from kosumi_support.errors import UserError
from kosumi_support.file_system import AnyPath
from kosumi_support.settings import groups
from rl_loop.cli import flagfiles
from rl_loop.cli.flags_from_signatures import FLAGFILE, HELP, VERSION, Argument, Command, Flag

ABSL_PARSERS: dict[type, Any] = {
    bool: absl_flags.BooleanParser(),
    int: absl_flags.IntegerParser(),
    float: absl_flags.FloatParser(),
    str: absl_flags.ArgumentParser(),
}
# Put before each word that Fire sees, so that it takes none for its own `-`, `--` or `--trace`.
SHIELD = ":"


def parse(command: Command, words: Sequence[str], program: str) -> tuple[list[str], dict[str, Any]]:
    """The arguments, and the flags. Only those that were given, so that stored settings count."""
    see_help = f"See `{program} {command.name} --help`."
    line = _CommandLine(command, see_help)
    plain_words, flags = line.parse(words), line.given
    if flags.get(HELP.name) or flags.get(VERSION.name):
        return [], flags
    by_name = {a.name: flags.pop(a.name) for a in command.arguments if a.name in flags}
    return _bind(command.arguments, plain_words, by_name, see_help), flags


class _Registry(absl_flags.FlagValues):
    def read_flags_from_files(self, argv: Sequence[str], force_gnu: bool = True) -> list[str]:
        """Leaves `--flagfile` to be parsed in its turn, like any other flag."""
        return list(argv)


class _CommandLine:
    """One command's flags. None is global, since a name may mean another thing elsewhere."""

    def __init__(self, command: Command, see_help: str) -> None:
        self.given: dict[str, Any] = {}
        self._see_help, self._open_files = see_help, list[AnyPath]()
        self._repeated = [argument.name for argument in command.arguments if argument.is_repeated]
        arguments = [Flag(argument.name, str, argument.doc) for argument in command.arguments]
        self._flags = {flag.name: flag for flag in (*arguments, *command.flags, HELP, VERSION)}
        self._registry = _Registry()  # type: ignore[no-untyped-call]
        for name, flag in self._flags.items():
            parser: Any = SimpleNamespace(parse=functools.partial(self._take, flag))
            defined = absl_flags.Flag(parser, None, name, None, flag.doc, boolean=flag.kind is bool)
            dashed = name.replace("_", "-")
            # absl turns a switch off by `no` and any of its names, so the last one gives --no-gate.
            for spelling in {name, dashed, f"-{dashed}" if flag.kind is bool else name}:
                self._registry[spelling] = defined
        self._registry["h"] = self._registry[HELP.name]

    def parse(self, words: Sequence[str]) -> list[str]:
        """Notes the flags among the words in `given`, and returns the other words."""
        try:
            return list(self._registry(["kosumi", *self._with_switches_joined(words)])[1:])
        except absl_flags.UnrecognizedFlagError as error:
            close = difflib.get_close_matches(error.flagname.replace("-", "_"), self._flags, n=1)
            way_out = f"Did you mean --{close[0]}?" if close else self._see_help
            raise UserError(f"Unknown flag --{error.flagname}. {way_out}") from None
        except (absl_flags.Error, ValueError) as error:
            # absl wraps an error of `_take`, whose message says it all.
            is_ours = isinstance(error.__context__, UserError)
            raise UserError(str(error.__context__) if is_ours else f"{error}.") from None

    def _with_switches_joined(self, words: Sequence[str]) -> list[str]:
        """absl would take `--gate false` for a switch that is on, and an argument."""
        joined: list[str] = []
        for word in words:
            flag = self._flags.get(joined[-1][2:].replace("-", "_")) if joined else None
            if flag and flag.kind is bool and joined[-1][:2] == "--" and word in ("true", "false"):
                joined[-1] += f"={word}"
            else:
                joined.append(word)
        return joined

    def _take(self, flag: Flag, text: str) -> None:
        if flag == FLAGFILE:
            self._read_flag_file(text)
        elif flag.name in self._repeated:
            self.given.setdefault(flag.name, []).append(_value_of(flag, text))
        else:
            self.given[flag.name] = _value_of(flag, text)

    def _read_flag_file(self, name: str) -> None:
        if not name:  # As in absl, so that a script can write `--flagfile=$UNSET`.
            return
        path = files.path_of(name)
        if path in self._open_files:
            raise UserError(f"{path} includes itself through --flagfile. Remove that line.")
        self._open_files.append(path)
        flagfiles.read(path, lambda word: self.parse([word]))
        self._open_files.pop()


def _value_of(flag: Flag, text: str) -> Any:
    if text.startswith("--"):
        raise UserError(f"--{flag.name} needs a value.")
    if flag.can_be_cleared and text.lower() == groups.CLEARED:
        return text
    try:
        return ABSL_PARSERS[flag.kind].parse(text)
    except ValueError:
        wanted = checks.KIND_NAMES[flag.kind]
        raise UserError(f"--{flag.name} takes {wanted}, not {text!r}.") from None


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
