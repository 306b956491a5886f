"""The file in which a directory keeps its settings, and remembers who set them.

It has a line for each setting, and a user may edit it. Before those lines, `derived` records each
value that Kosumi chose or that is fixed. So a line that differs from the record, or is not in it,
is the user's. And a file that lacks a recorded setting has been cut short.
"""

import contextlib
from collections.abc import Collection, Mapping
from typing import Any, TypeVar

import tomli_w

from kosumi_support import file_system, files
from kosumi_support.errors import UserError
from kosumi_support.file_system import AnyPath
from kosumi_support.settings import user_files
from kosumi_support.settings.resolved import Resolved
from kosumi_support.settings.user_files import DERIVED

Kind = TypeVar("Kind", bound=Resolved)

LAST_IN_FORMAT_1 = "precision"
LAYOUT = """\
format_version = {version}
# Leave this line as it is. Kosumi tells by it which of the values below you have edited.
derived = {{{record}}}

# You set these.
{given}
# Kosumi chose these. One that you edit counts as yours.
{derived}"""


class DamagedSettings(UserError):
    pass


def read(
    kind: type[Kind], path: AnyPath, way_out: str, usual: Mapping[str, Any] | None = None
) -> Kind:
    """`way_out` ends the message if the file is damaged.

    Format 1 has no record. Its values count as derived where they are the defaults, or the
    `usual` ones that stood in for those.
    """
    table, record = _table_and_record(path, way_out)
    with user_files.mistakes_in(path):
        own = kind.as_values({name: table[name] for name in kind.names() if name in table})
        as_it_stands = kind.of(table | own)
    if record is None:
        fixed = {name: own[name] for name in kind.names(only_fixed=True) if name in own}
        defaults = kind.of({}).as_dict() | fixed | dict(usual or {})
        record = {name: defaults[name] for name in table if name in defaults}
    edited = {
        name: value for name, value in as_it_stands.given.items() if value != record.get(name)
    }
    others = {name: value for name, value in edited.items() if name not in own}
    return kind.of(others, record).with_given(edited, path)


def _table_and_record(path: AnyPath, way_out: str) -> tuple[dict[str, Any], dict[str, Any] | None]:
    if not file_system.exists(path):
        raise DamagedSettings(f"{path} is missing. {way_out}")
    try:
        table = user_files.read_table(path)
    except user_files.NotToml as error:
        raise DamagedSettings(f"{error} Mend that line if you edited it. {way_out}") from None
    record = table.pop(DERIVED, None)
    if not isinstance(record, dict | None):
        raise DamagedSettings(f"{path} is damaged: its line `{DERIVED}` is no table. {way_out}")
    for name in [LAST_IN_FORMAT_1] if record is None else record:
        if name not in table:
            raise DamagedSettings(f"{path} is damaged: it lacks its setting {name}. {way_out}")
    return table, record


def write(settings: Resolved, path: AnyPath, unused: Collection[str]) -> bool:
    """Returns False for a file that would change in nothing, and so keeps the user's comments."""
    record, values = _contents(settings, unused)
    with contextlib.suppress(UserError):
        if _contents(read(type(settings), path, way_out=""), unused) == (record, values):
            return False
    given = {name: value for name, value in values.items() if name in settings.given}
    entries = (tomli_w.dumps({n: v}).strip().replace(" = ", "=", 1) for n, v in record.items())
    text = LAYOUT.format(
        version=user_files.FORMAT_VERSION,
        record=", ".join(entries),
        given=tomli_w.dumps(given),
        derived=tomli_w.dumps({name: values[name] for name in record if name not in given}),
    )
    files.write(path, text.encode())
    return True


def _contents(settings: Resolved, unused: Collection[str]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The record and the values."""
    own = settings.as_dict()
    every = own | {n: v for n, v in {**settings.derived, **settings.given}.items() if n not in own}
    values = {n: v for n, v in every.items() if v is not None and n not in unused}
    changeable = settings.given.keys() - settings.names(only_fixed=True)
    return {name: value for name, value in values.items() if name not in changeable}, values
