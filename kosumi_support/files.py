"""The files that a user names, local or at a URL: finding, reading and safely writing them."""

import atexit
import contextlib
import functools
import glob
import io
import json
import os
import re
import secrets
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import TypeAlias

from kosumi_support import file_system, locks
from kosumi_support.errors import UserError
from kosumi_support.file_system import AnyPath, SamePath, Url

PathLike: TypeAlias = str | os.PathLike[str]
Paths: TypeAlias = PathLike | Iterable["Paths"]

PATH_TYPES = (str, os.PathLike)
URL = re.compile(r"([A-Za-z][\w+.-]*)://(.*)", re.DOTALL)
GLOB_CHARACTERS = frozenset("[]*?\\")
TEMPORARY_PREFIX = ".tmp-"


def path_of(path: PathLike) -> AnyPath:
    """A local path, or a URL in any file system that TensorFlow knows."""
    text = os.fspath(path).removeprefix("file://")
    if not text:
        raise UserError("A path is empty. Use . for the current directory.")
    url = URL.match(text)
    if url is None:
        return Path(os.path.expanduser(text))
    scheme, rest = url.groups()
    if scheme not in (known := file_system.known_schemes()):
        raise UserError(
            f"TensorFlow has no file system for {text}. It has {', '.join(known)}; "
            "tensorflow-io adds others."
        )
    return Url(scheme, PurePosixPath(rest))


def local_run_dir(path: PathLike) -> Path:
    if URL.match(os.fspath(path).removeprefix("file://")):
        raise UserError(
            f"A run needs a local directory, not {os.fspath(path)}. Give one, or use bootstrap, "
            "selfplay, train, validate and export, which take such paths."
        )
    return Path(path_of(path))


def output_dir(path: PathLike) -> AnyPath:
    """A directory that exists or could be made. It is not made yet."""
    directory = existing = path_of(path)
    while not file_system.exists(existing) and existing.name:
        existing = existing.parent
    if not file_system.is_dir(existing):
        raise UserError(f"{existing} is a file, where a directory is needed. Choose another path.")
    return directory


def find(sources: Paths, wanted: Callable[[AnyPath], bool]) -> list[AnyPath]:
    """The files in files, globs and directories, each once. `wanted` filters a directory's."""
    return list({path.resolve(): path for path in _expand(sources, wanted)}.values())


def _expand(sources: Paths, wanted: Callable[[AnyPath], bool]) -> Iterator[AnyPath]:
    if not isinstance(sources, PATH_TYPES):
        if not isinstance(sources, Iterable):
            raise UserError(f"A path must be text or a Path, not {sources!r:.80}.")
        for source in sources:
            yield from _expand(source, wanted)
        return
    path = path_of(sources)
    matches = [path] if file_system.exists(path) else _matching(path)
    if not matches:
        raise UserError(f"{path} does not exist and matches no file. Check the path.")
    for match in matches:
        if file_system.is_dir(match):
            yield from filter(wanted, walk(match))
        else:
            yield match


def _matching(pattern: AnyPath) -> Sequence[AnyPath]:
    """The visible paths that match a glob, sorted."""
    if isinstance(pattern, Path):
        return sorted(map(Path, glob.glob(str(pattern), recursive=True)))
    return sorted(filter(_is_visible, _matching_urls(pattern)))


def _matching_urls(pattern: Url) -> Iterator[Url]:
    """Matches one level at a time, since TensorFlow's own glob does not know `**`."""
    if not GLOB_CHARACTERS & set(str(pattern)):
        if file_system.exists(pattern):
            yield pattern
        return
    for parent in _matching_urls(pattern.parent):
        if pattern.name == "**":
            yield from _directories_from(parent)
        else:
            yield from file_system.children(parent, pattern.name)


def _directories_from(top: Url) -> Iterator[Url]:
    if file_system.is_dir(top):
        yield top
        for child in filter(_is_visible, file_system.children(top)):
            yield from _directories_from(child)


def _is_visible(path: AnyPath) -> bool:
    return not path.name.startswith(".")


def walk(directory: SamePath) -> Iterator[SamePath]:
    """The visible files under a directory, in order of their names. Links are followed."""
    if isinstance(directory, Url):
        for path in filter(_is_visible, file_system.children(directory)):
            yield from walk(path) if file_system.is_dir(path) else [path]
        return
    visited = set()
    for folder, subfolders, names in os.walk(directory, followlinks=True):
        if (real := os.path.realpath(folder)) in visited:
            subfolders.clear()
            continue
        visited.add(real)
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        yield from (Path(folder, name) for name in sorted(names) if not name.startswith("."))


def read_bytes(path: AnyPath, limit: int) -> bytes:
    try:
        with file_system.open_to_read(path) as file:
            size = file_system.size(path)
            data = b"" if size > limit else file.read(limit + 1)
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from None
    if max(len(data), size) > limit:  # A pipe has no size, so what was read counts too.
        raise UserError(f"{path} is larger than the limit of {limit >> 20} MB.")
    return data


def read_text(path: AnyPath, limit: int) -> str:
    """A text file as editors save it: UTF-8 or UTF-16, with any line ending."""
    data = read_bytes(path, limit)
    try:
        return io.TextIOWrapper(io.BytesIO(data), json.detect_encoding(data)).read()
    except UnicodeError:
        raise UserError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def cache_home() -> Path:
    """Where programs keep what they can make again."""
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))


def state_home() -> Path:
    """Where programs keep what they remember about this user on this machine."""
    return Path(os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state"))


def unique_name() -> str:
    """Unique across processes and hosts, and in order of time."""
    return f"{time.time_ns() // 1000:017d}-{secrets.token_hex(4)}"


@contextlib.contextmanager
def scratch_dir(parent: AnyPath) -> Iterator[AnyPath]:
    """A hidden directory in which to build what is then renamed into `parent`."""
    scratch = parent / (TEMPORARY_PREFIX + unique_name())
    file_system.make_dirs(scratch)
    try:
        yield scratch
    finally:
        with contextlib.suppress(OSError):
            file_system.remove_tree(scratch)


def publish(drafts: Mapping[AnyPath, AnyPath]) -> None:
    """Renames each draft to its place, all in one directory, so that a power cut does no harm.

    The last file marks the set as complete, so it appears only once the others are on the disk.
    """
    *parts, (marker_draft, marker) = drafts.items()
    for draft in drafts:
        file_system.sync(draft)
    if parts:
        file_system.remove(marker)
        for draft, place in parts:
            file_system.rename(draft, place)
        file_system.sync(marker.parent)
    file_system.rename(marker_draft, marker)
    file_system.sync(marker.parent)


@contextlib.contextmanager
def replacing(path: AnyPath) -> Iterator[AnyPath]:
    """A temporary path that becomes `path` if the block ends well."""
    file_system.make_dirs(path.parent)
    temporary = path.parent / (TEMPORARY_PREFIX + unique_name())
    try:
        yield temporary
        publish({temporary: path})
    finally:
        with contextlib.suppress(OSError):
            file_system.remove(temporary)


def write(path: AnyPath, data: bytes) -> None:
    with replacing(path) as temporary:
        file_system.write_bytes(temporary, data)


def clear_leftovers(directory: Path) -> None:
    """Removes what a killed writer left half written. Only for the holder of the lock."""
    for path in directory.glob(TEMPORARY_PREFIX + "*"):
        if path.is_dir():
            file_system.remove_tree(path)
        else:
            path.unlink()


@contextlib.contextmanager
def sole_writer(directory: AnyPath) -> Iterator[None]:
    """Refuses a second writer, and clears up after one that was killed."""
    file_system.make_dirs(directory)
    if isinstance(directory, Url):  # These file systems have no locks.
        yield
        return
    with locks.exclusive(directory):
        clear_leftovers(directory)
        yield


def describe(sources: Paths) -> str:
    if isinstance(sources, PATH_TYPES):
        return os.fspath(sources)
    return ", ".join(map(describe, sources)) or "the paths given"


def plain_name(directory: AnyPath) -> AnyPath:
    """A name for `directory` that TensorFlow will not take for a glob, good until exit."""
    if isinstance(directory, Path):
        directory = directory.absolute()
    if not GLOB_CHARACTERS & set(str(directory)):
        return directory
    if isinstance(directory, Url):
        raise UserError(f"TensorFlow cannot keep weights in {directory}. Leave out [ ] * ?.")
    return _link_to(directory)


@functools.cache
def _link_to(directory: Path) -> Path:
    link = Path(tempfile.gettempdir(), f"kosumi-{unique_name()}")
    link.symlink_to(directory)
    atexit.register(link.unlink, missing_ok=True)
    return link
