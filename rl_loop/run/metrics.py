"""`metrics.jsonl` and other files with one JSON object to a line, which only ever grow."""

import collections
import json
import logging
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from kosumi_support import checks

log = logging.getLogger("kosumi")

FORMAT_VERSION = 1


def append(path: Path, entry: Mapping[str, Any]) -> None:
    line = json.dumps({"format_version": FORMAT_VERSION, **entry}, allow_nan=False) + "\n"
    with path.open("a+b") as file:
        if file.tell():  # A line torn by a kill must not swallow this one.
            file.seek(-1, os.SEEK_END)
            line = line if file.read(1) == b"\n" else "\n" + line
        file.write(line.encode())


def read(path: Path) -> Iterator[dict[str, Any]]:
    if not path.exists():
        return
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            try:
                entry = json.loads(line)
                version = checks.checked("format_version", entry["format_version"], int)
            except (ValueError, KeyError, TypeError, RecursionError):
                if line.strip():
                    log.warning("Line %d of %s is damaged. Skipped.", number, path)
                continue
            checks.check_version(version, FORMAT_VERSION, path)
            yield entry


def last(path: Path) -> dict[str, Any]:
    """The last line that is whole, or nothing."""
    return next(iter(collections.deque(read(path), maxlen=1)), {})
