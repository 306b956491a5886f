"""Where a setting gets its value. It takes the first of these that has one:

1. `given`: what the user set. That is a flag, or else a key of the `--settings` file, or else what
   the user set in an earlier call and the directory has stored.
2. `derived`: what Kosumi chose as the network was created. The strongest source is the memory, for
   the window's limit. Then come the game's `DEFAULTS`, a warm start, and the size of the board.
3. The default of the setting's field.

A directory stores every value, and those of the third kind count as derived from then on. So
nothing is worked out again on resuming. Who set a value matters too: Kosumi may adjust a derived
one while it runs, and never a given one.
"""

import dataclasses
import logging
import os
from collections.abc import Mapping
from typing import Any, Self

from kosumi_support import files, plugins
from kosumi_support.errors import UserError
from kosumi_support.settings import groups, user_files
from kosumi_support.settings.groups import Settings

log = logging.getLogger("kosumi")


@dataclasses.dataclass(frozen=True)
class Resolved:
    """All the settings of a command. A subclass adds a field for each of its groups."""

    given: Mapping[str, Any]
    derived: Mapping[str, Any]

    @classmethod
    def of(cls, given: Mapping[str, Any], derived: Mapping[str, Any] | None = None) -> Self:
        """Checks the values. Those of other groups are carried along."""
        derived = {name: value for name, value in (derived or {}).items() if name not in given}
        values = {**derived, **given}
        return cls(given, derived, **{name: g.pick(values) for name, g in cls.groups().items()})

    @classmethod
    def from_user(cls, settings_file: files.PathLike | None, flags: Mapping[str, Any]) -> Self:
        """The keys of a settings file, overridden by the flags. A flag of None is not given."""
        from_file: dict[str, Any] = {}
        if settings_file is not None:
            path = files.path_of(settings_file)
            table = user_files.read_table(path)
            table.pop(user_files.DERIVED, None)  # It may be a copy of a stored file.
            with user_files.mistakes_in(path):
                cls.of(from_file := cls.as_values(table))
        return cls.of(from_file | cls.as_values(flags))

    @classmethod
    def part_of(cls, whole: "Resolved") -> Self:
        """Without the values of other groups."""
        own = ({n: v[n] for n in cls.names() if n in v} for v in (whole.given, whole.derived))
        return cls.of(*own)

    @classmethod
    def as_values(cls, written: Mapping[str, Any]) -> dict[str, Any]:
        """Brings what a user wrote to the types that settings have."""
        groups.refuse_unknown(written, cls.names())
        fields = (field for group in cls.groups().values() for field in dataclasses.fields(group))
        optional = {field.name for field in fields if groups.is_optional(field)}
        return {
            name: as_value(value, can_be_cleared=name in optional)
            for name, value in written.items()
            if value is not None
        }

    @classmethod
    def groups(cls) -> dict[str, type[Settings]]:
        kinds: dict[str, Any] = {field.name: field.type for field in dataclasses.fields(cls)}
        return {name: kind for name, kind in kinds.items() if name not in ("given", "derived")}

    @classmethod
    def names(cls, only_fixed: bool = False) -> list[str]:
        wanted = (group for group in cls.groups().values() if group.fixed or not only_fixed)
        return [name for group in wanted for name in group.names()]

    def as_dict(self) -> dict[str, Any]:
        """Each setting that has a value, be it the default."""
        return {n: v for group in self.groups() for n, v in getattr(self, group).as_dict().items()}

    def with_derived(self, values: Mapping[str, Any]) -> Self:
        """They replace what was derived before, and never what the user gave."""
        return self.of(self.given, {**self.derived, **values})

    def with_given(self, values: Mapping[str, Any], where: object) -> Self:
        """These are the settings that `where` has stored, and the user now gives `values`."""
        before, fixed = self.as_dict(), self.names(only_fixed=True)
        given = {name: values[name] for name in self.names() if name in values}
        for name in (name for name in fixed if name in given):
            given[name] = plugins.standing_in(before.get(name), given[name])
            if given[name] != before.get(name):
                raise UserError(
                    f"{where} has {name} {before.get(name)}, which cannot change to {given[name]}. "
                    "Start a new directory; --warm_start_from carries weights over."
                )
        return self.of({**self.given, **given}, self.derived)

    def log_changes_since(self, earlier: "Resolved") -> None:
        before, now = earlier.as_dict(), self.as_dict()
        for name in self.names():
            old, new = (values.get(name, "its default") for values in (before, now))
            if old != new:
                log.info("%s changes from %s to %s.", name, old, new)


def as_value(written: Any, can_be_cleared: bool) -> Any:
    if callable(written):
        return plugins.name_of(written)
    if isinstance(written, os.PathLike):
        return os.fspath(written)
    if isinstance(written, Mapping):
        return ",".join(f"{name}={value}" for name, value in written.items())
    is_cleared = can_be_cleared and isinstance(written, str) and written.lower() == groups.CLEARED
    return None if is_cleared else written
