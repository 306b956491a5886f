"""How settings are declared, checked, layered and stored.

A group of settings is a frozen dataclass whose fields are made by `setting`. Flags, `--help`,
settings files and the reference in the docs are all derived from those fields.
"""

import dataclasses
import difflib
import logging
import os
import tomllib
import typing
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar, Self

import tomli_w

from kosumi_support import files, plugins
from kosumi_support.checks import check_version, checked
from kosumi_support.errors import UserError
from kosumi_support.file_system import AnyPath

log = logging.getLogger("kosumi")

FORMAT_VERSION = 1
MAX_FILE_BYTES = 1 << 20
CLEARED = "none"  # The value that takes a stored optional setting back to its default.


class NotToml(UserError):
    pass


def setting(
    default: Any,
    doc: str,
    within: tuple[float, float] | None = None,
    choices: Sequence[str] | None = None,
    internal: bool = False,
    everyday: bool = False,
) -> Any:
    """A dataclass field with its documentation and its allowed values (both ends included).

    An `internal` one is stored like the others, but is filled in by Kosumi and has no flag.
    `--help` lists the `everyday` ones first.
    """
    metadata: dict[str, Any] = {"doc": doc, "within": within, "choices": choices}
    metadata |= {"internal": internal, "everyday": everyday}
    return dataclasses.field(default=default, metadata=metadata)


def kind_of(field: dataclasses.Field[Any]) -> type:
    """The field's type without `| None`."""
    return typing.cast(type, (typing.get_args(field.type) or (field.type,))[0])


@dataclasses.dataclass(frozen=True)
class Settings:
    """A group of settings. An instance always holds valid values."""

    fixed: ClassVar[bool] = False  # Whether a stored value can never change.

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            value = getattr(self, field.name)
            if value is None and field.default is None:
                continue
            value = checked(field.name, value, kind_of(field), field.metadata["within"])
            choices = field.metadata["choices"]
            if choices and value not in choices:
                raise UserError(f"{field.name} must be one of {', '.join(choices)}, not {value!r}.")
            object.__setattr__(self, field.name, value)

    @classmethod
    def names(cls) -> list[str]:
        return [field.name for field in dataclasses.fields(cls)]

    @classmethod
    def pick(cls, values: Mapping[str, Any]) -> Self:
        """This group, out of values that may belong to several."""
        return cls(**{name: values[name] for name in cls.names() if name in values})

    def as_dict(self) -> dict[str, Any]:
        """The fields that have a value."""
        return {name: value for name, value in vars(self).items() if value is not None}


Groups = Sequence[type[Settings]]


def names_of(groups: Groups) -> list[str]:
    return [name for group in groups for name in group.names()]


def refuse_unknown(names: Iterable[str], known: Sequence[str], where: str) -> None:
    for name in names:
        if name not in known:
            close = difflib.get_close_matches(name, known, n=1)
            way_out = f"Did you mean {close[0]}?" if close else "--help lists the settings."
            raise UserError(f"Unknown setting {name!r}{where}. {way_out}")


def read_table(path: AnyPath) -> dict[str, Any]:
    """A TOML file's values as they stand, under the names that settings have."""
    try:
        table = tomllib.loads(files.read_text(path, MAX_FILE_BYTES))
    except UserError:
        raise
    except (ValueError, RecursionError) as error:
        raise NotToml(f"{path} is not valid TOML: {error}.") from None
    check_version(table.pop("format_version", FORMAT_VERSION), FORMAT_VERSION, path)
    return with_underscores(table, path)


def with_underscores(table: Mapping[str, Any], where: object) -> dict[str, Any]:
    values = {key.replace("-", "_"): value for key, value in table.items()}
    if len(values) < len(table):
        raise UserError(f"{where} gives a setting twice, with - and with _. Remove one.")
    return values


def read(path: AnyPath, groups: Groups) -> dict[str, Any]:
    """The checked values in a TOML file, whose keys must belong to `groups`."""
    table = read_table(path)
    refuse_unknown(table, names_of(groups), f" in {path}")
    return checked_table(table, groups, path)


def checked_table(table: Mapping[str, Any], groups: Groups, path: AnyPath) -> dict[str, Any]:
    """The values that belong to `groups`, out of a table that was read from `path`."""
    names = names_of(groups)
    values = _with_cleared({name: table[name] for name in table if name in names}, groups)
    try:
        for group in groups:
            group.pick(values)
    except UserError as error:
        raise UserError(f"In {path}: {error}") from None
    return values


def write(path: AnyPath, values: Mapping[str, Any]) -> None:
    stored = {name: value for name, value in values.items() if value is not None}
    files.write(path, tomli_w.dumps({"format_version": FORMAT_VERSION, **stored}).encode())


def is_optional(field: dataclasses.Field[Any]) -> bool:
    return field.default is None


def _with_cleared(values: Mapping[str, Any], groups: Groups) -> dict[str, Any]:
    """`values` with None for each optional setting that is given as `none`."""
    optional = {f.name for group in groups for f in dataclasses.fields(group) if is_optional(f)}
    cleared = [n for n, v in values.items() if isinstance(v, str) and v.lower() == CLEARED]
    return {**values, **dict.fromkeys(optional.intersection(cleared))}


def chosen(
    groups: Groups, settings: files.PathLike | None, flags: Mapping[str, Any]
) -> dict[str, Any]:
    """What the user set, checked: the keys of a settings file, overridden by flags."""
    values = read(files.path_of(settings), groups) if settings is not None else {}
    refuse_unknown(flags, names_of(groups), "")
    given = {name: value for name, value in plugins.by_name(flags).items() if value is not None}
    given = {n: os.fspath(v) if isinstance(v, os.PathLike) else v for n, v in given.items()}
    values |= _with_cleared(given, groups)
    for group in groups:
        group.pick(values)
    return values


def layered(
    groups: Groups, stored: Mapping[str, Any], values: Mapping[str, Any], where: AnyPath
) -> dict[str, Any]:
    """`values` over what `where` has `stored`. Logs each change; refuses one to a fixed group."""
    before = {k: v for group in groups for k, v in vars(group.pick(stored)).items()}
    fixed = names_of([group for group in groups if group.fixed])
    values = {
        name: plugins.standing_in(before[name], value) if name in fixed else value
        for name, value in values.items()
    }
    changed = [name for name, value in values.items() if before.get(name, value) != value]
    for name in changed:
        if name in fixed:
            raise UserError(
                f"{where} has {name} {before[name]}, which cannot change to {values[name]}. "
                "Start a new directory; --warm_start_from carries weights over."
            )
    for name in changed:
        old, new = ("its default" if v is None else v for v in (before[name], values[name]))
        log.info("%s changes from %s to %s.", name, old, new)
    return {**stored, **values}
