"""The file in which a directory keeps its settings, and remembers who set them.

    derived = {board_size=5, min_window=1852, reuse=4.0}
    board_size = 5
    min_window = 3000
    reuse = 4.0
    seed = 1

Each setting has a line, which a user may edit. Before those, `derived` has the original of each
value that Kosumi chose, or that can never change. So here the user has edited `min_window`, and has
given `seed`. A file that lacks the line for one of the originals has been cut short.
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
derived = {{{originals}}}

# You set these.
{given}
# Kosumi chose these. One that you edit counts as yours.
{derived}"""


class DamagedSettings(UserError):
    pass


def read(
    kind: type[Kind],
    path: AnyPath,
    way_out: str,
    format_1_defaults: Mapping[str, Any] | None = None,
) -> Kind:
    """`way_out` ends the message if the file is damaged. Other settings are carried along."""
    lines, originals = _lines_and_originals(path, way_out)
    with user_files.mistakes_in(path):
        lines |= kind.as_values({name: lines[name] for name in kind.names() if name in lines})
        kind.of(lines)  # This checks the values.
    if originals is None:
        originals = _originals_in_format_1(kind, lines, format_1_defaults or {})
    given = {name: value for name, value in lines.items() if value != originals.get(name)}
    kind.of({}, originals).with_given(given, path)  # This refuses an edit of a fixed setting.
    return kind.of(given, originals)


def _originals_in_format_1(
    kind: type[Resolved], lines: Mapping[str, Any], defaults: Mapping[str, Any]
) -> dict[str, Any]:
    """It kept none. A value counted as the user's if it differed from its default."""
    fixed = {name: lines[name] for name in kind.names(only_fixed=True) if name in lines}
    every = {**kind.of({}).as_dict(), **fixed, **defaults}
    return {name: every[name] for name in lines if name in every}


def _lines_and_originals(
    path: AnyPath, way_out: str
) -> tuple[dict[str, Any], dict[str, Any] | None]:
    if not file_system.exists(path):
        raise DamagedSettings(f"{path} is missing. {way_out}")
    try:
        lines = user_files.read_table(path)
    except user_files.NotToml as error:
        raise DamagedSettings(f"{error} Mend that line if you edited it. {way_out}") from None
    originals = lines.pop(DERIVED, None)
    if not isinstance(originals, dict | None):
        raise DamagedSettings(f"{path} is damaged: its line `{DERIVED}` is no table. {way_out}")
    for name in [LAST_IN_FORMAT_1] if originals is None else originals:
        if name not in lines:
            raise DamagedSettings(f"{path} is damaged: it lacks its setting {name}. {way_out}")
    return lines, originals


def write(settings: Resolved, path: AnyPath, unused: Collection[str]) -> bool:
    """Returns False for a file that would change in nothing, and so keeps the user's comments."""
    originals, values = _contents(settings, unused)
    with contextlib.suppress(UserError):
        if _contents(read(type(settings), path, way_out=""), unused) == (originals, values):
            return False
    given = {name: value for name, value in values.items() if name in settings.given}
    entries = (tomli_w.dumps({n: v}).strip().replace(" = ", "=", 1) for n, v in originals.items())
    text = LAYOUT.format(
        version=user_files.FORMAT_VERSION,
        originals=", ".join(entries),
        given=tomli_w.dumps(given),
        derived=tomli_w.dumps({name: values[name] for name in originals if name not in given}),
    )
    files.write(path, text.encode())
    return True


def _contents(settings: Resolved, unused: Collection[str]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The originals and the values."""
    own = settings.as_dict()
    every = own | {n: v for n, v in {**settings.derived, **settings.given}.items() if n not in own}
    values = {n: v for n, v in every.items() if v is not None and n not in unused}
    changeable = settings.given.keys() - settings.names(only_fixed=True)
    return {name: value for name, value in values.items() if name not in changeable}, values
