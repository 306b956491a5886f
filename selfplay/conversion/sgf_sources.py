"""Finds the SGF games in files, directories and archives, and accounts for every other file."""

import re
from collections.abc import Callable, Iterator
from pathlib import PurePosixPath
from typing import NamedTuple

from dual_net.data import tfrecord_reader
from kosumi_support import file_system, files
from kosumi_support.file_system import AnyPath
from selfplay.conversion import archives
from selfplay.games.go.sgf import encoding, reader
from selfplay.games.go.sgf.parser import MAX_FILE_BYTES, BadGame
from selfplay.games.go.sgf.reader import SgfGame

SGF_SUFFIXES = (".sgf", ".sgfs")
SIGN_OF_SGF = re.compile(r"\(\s*(?:;\s*[A-Za-z]{1,64}\s*\[|[A-Z]{2}\[[^\]]{0,200}\]\s*[A-Z]{2}\[)")
SNIFF_BYTES = 1 << 16


class PassedOver(NamedTuple):
    """A file that is neither SGF nor an archive that Kosumi reads."""

    name: str


class Found(NamedTuple):
    source: str  # Where it is, in words for the user.
    game: SgfGame | BadGame


def find(sources: files.Paths) -> tuple[list[AnyPath], list[PassedOver]]:
    """The files to read, and those of a directory that are not worth reading."""
    rejected = []

    def is_wanted(path: AnyPath) -> bool:
        if _may_hold_games(path):
            return True
        rejected.append(path)
        return False

    paths = files.find(sources, is_wanted)
    named_anyway = set(paths)
    return paths, [PassedOver(str(p)) for p in dict.fromkeys(rejected) if p not in named_anyway]


def read(path: AnyPath, size: int, interrupted: Callable[[], bool]) -> Iterator[Found | PassedOver]:
    """The games of an SGF file or an archive, for a board of `size`."""
    for file in archives.read(path, MAX_FILE_BYTES, interrupted):
        if isinstance(file, archives.Unread):
            yield Found(file.name, BadGame(file.reason))
        elif file.is_member and not _is_sgf_member(file):
            yield PassedOver(file.name)
        else:
            for number, game in enumerate(reader.parse(file.data, size), 1):
                yield Found(f"game {number} of {file.name}", game)


def _may_hold_games(path: AnyPath) -> bool:
    """By its extension or, since that may be anything, by its start."""
    if tfrecord_reader.is_record_name(path) and path.suffix.lower() not in SGF_SUFFIXES:
        return False
    if _has_promising_suffix(path.name):
        return True
    if not file_system.is_file(path):
        return False
    try:
        with file_system.open_to_read(path) as file:
            start = file.read(SNIFF_BYTES)
    except OSError:
        return True  # Reading it will fail again, and tell the user why.
    return archives.is_archive(start) or _starts_like_sgf(start)


def _is_sgf_member(file: archives.File) -> bool:
    # macOS packs each file's attributes as ._NAME, with the extension of the file itself.
    if PurePosixPath(file.name).name.startswith("._"):
        return False
    return _has_promising_suffix(file.name) or _starts_like_sgf(file.data)


def _has_promising_suffix(name: str) -> bool:
    return name.lower().endswith(SGF_SUFFIXES + archives.SUFFIXES)


def _starts_like_sgf(data: bytes) -> bool:
    return bool(SIGN_OF_SGF.search(encoding.decode(data[:SNIFF_BYTES])))
