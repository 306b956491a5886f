"""Reads a TOML file that a person may have written or edited."""

import contextlib
import tomllib
from collections.abc import Iterator, Mapping
from typing import Any

from kosumi_support import files
from kosumi_support.checks import check_version
from kosumi_support.errors import UserError
from kosumi_support.file_system import AnyPath

FORMAT_VERSION = 2
MAX_FILE_BYTES = 1 << 20
DERIVED = "derived"  # The key that a stored file has beside its settings: see `stored`.


class NotToml(UserError):
    pass


def read_table(path: AnyPath) -> dict[str, Any]:
    """The file's values as they stand, under the names that settings have."""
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


@contextlib.contextmanager
def mistakes_in(where: object) -> Iterator[None]:
    """Adds to the message of a mistake where it is."""
    try:
        yield
    except UserError as error:
        raise UserError(f"In {where}: {error}") from None
