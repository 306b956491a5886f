"""How settings are declared and checked.

A group of settings is a frozen dataclass whose fields are made by `setting`. Flags, `--help`,
settings files and the reference in the docs are all derived from those fields.
"""

import dataclasses
import difflib
import typing
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar, Self

from kosumi_support.checks import checked
from kosumi_support.errors import UserError

CLEARED = "none"  # The value that takes a stored optional setting back to its default.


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


def is_optional(field: dataclasses.Field[Any]) -> bool:
    return field.default is None


@dataclasses.dataclass(frozen=True)
class Settings:
    """A group of settings. An instance always holds valid values."""

    fixed: ClassVar[bool] = False  # Whether a stored value can never change.

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            value = getattr(self, field.name)
            if value is None and is_optional(field):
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


def refuse_unknown(names: Iterable[str], known: Sequence[str], where: str = "") -> None:
    for name in names:
        if name not in known:
            close = difflib.get_close_matches(name, known, n=1)
            way_out = f"Did you mean {close[0]}?" if close else "--help lists the settings."
            raise UserError(f"Unknown setting {name!r}{where}. {way_out}")
