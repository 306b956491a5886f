"""Finding, naming, locking and safely writing files."""

import atexit
import codecs
import contextlib
import errno
import fcntl
import functools
import glob
import os
import secrets
import shutil
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import TypeAlias

from dual_net.support.errors import UserError
from dual_net.support.urls import SCHEME, UrlPath

PathLike: TypeAlias = str | os.PathLike[str]
Paths: TypeAlias = PathLike | Iterable["Paths"]

PATH_TYPES = (str, os.PathLike)
GLOB_CHARACTERS = frozenset("[]*?\\")
TEMPORARY_PREFIX = ".tmp-"
LOCK_NAME = ".lock"


def path_of(path: PathLike) -> Path:
    """A local path, or one in any file system that TensorFlow knows."""
    text = os.fspath(path).removeprefix("file://")
    if not text:
        raise UserError("A path is empty. Use . for the current directory.")
    return UrlPath.checked(text) if SCHEME.match(text) else Path(os.path.expanduser(text))


def local_run_dir(path: PathLike) -> Path:
    if SCHEME.match(os.fspath(path).removeprefix("file://")):
        raise UserError(
            f"A run needs a local directory, not {os.fspath(path)}. Give one, or use bootstrap, "
            "selfplay, train, validate and export, which take such paths."
        )
    return path_of(path)


def output_dir(path: PathLike) -> Path:
    """A directory that exists or could be made. It is not made yet."""
    directory = path_of(path)
    existing = next(folder for folder in (directory, *directory.parents) if folder.exists())
    if not existing.is_dir():
        raise UserError(f"{existing} is a file, where a directory is needed. Choose another path.")
    return directory


def find(sources: Paths, wanted: Callable[[Path], bool]) -> list[Path]:
    """The files in files, globs and directories, each once. `wanted` filters a directory's."""
    return list({path.resolve(): path for path in _expand(sources, wanted)}.values())


def _expand(sources: Paths, wanted: Callable[[Path], bool]) -> Iterator[Path]:
    if not isinstance(sources, PATH_TYPES):
        for source in sources:
            yield from _expand(source, wanted)
        return
    path = path_of(sources)
    matches = [path] if path.exists() else sorted(_matching(path))
    if not matches:
        raise UserError(f"{path} does not exist and matches no file. Check the path.")
    for match in matches:
        yield from filter(wanted, walk(match)) if match.is_dir() else [match]


def _matching(pattern: Path) -> Iterable[Path]:
    if not isinstance(pattern, UrlPath):
        return map(Path, glob.glob(str(pattern), recursive=True))
    base = next(folder for folder in pattern.parents if not GLOB_CHARACTERS & set(str(folder)))
    return filter(_is_visible, base.glob(str(pattern.relative_to(base))))


def _is_visible(path: Path) -> bool:
    return not path.name.startswith(".")


def walk(directory: Path) -> Iterator[Path]:
    """The visible files under a directory, in order of their names. Links are followed."""
    if isinstance(directory, UrlPath):
        for path in filter(_is_visible, directory.glob("*")):
            yield from walk(path) if path.is_dir() else [path]
        return
    visited = set()
    for folder, subfolders, names in os.walk(directory, followlinks=True):
        if (real := os.path.realpath(folder)) in visited:
            subfolders.clear()
            continue
        visited.add(real)
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        yield from (Path(folder, name) for name in sorted(names) if not name.startswith("."))


def read_bytes(path: Path, limit: int) -> bytes:
    try:
        with path.open("rb") as file:
            data = b"" if path.stat().st_size > limit else file.read(limit + 1)
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from None
    if max(len(data), path.stat().st_size) > limit:
        raise UserError(f"{path} is larger than the limit of {limit >> 20} MB.")
    return data


def read_text(path: Path, limit: int) -> str:
    """A text file as editors save it: UTF-8 or UTF-16, with any line ending."""
    data = read_bytes(path, limit)
    is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = data.decode("utf-16" if is_utf16 else "utf-8-sig")
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def unique_name() -> str:
    """Unique across processes and hosts, and in order of time."""
    return f"{time.time_ns() // 1000:017d}-{secrets.token_hex(4)}"


@contextlib.contextmanager
def scratch_dir(parent: Path) -> Iterator[Path]:
    """A hidden directory in which to build what is then renamed into `parent`."""
    scratch = parent / (TEMPORARY_PREFIX + unique_name())
    make_dirs(parent)
    scratch.mkdir()
    try:
        yield scratch
    finally:
        with contextlib.suppress(OSError):
            remove_tree(scratch)


def remove_tree(directory: Path) -> None:
    if isinstance(directory, UrlPath):
        directory.remove_tree()
    elif directory.exists():
        shutil.rmtree(directory)


def sync(path: Path) -> None:
    """Waits until a file's contents, or the names in a directory, are on the disk."""
    if isinstance(path, UrlPath):
        return
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno != errno.EINVAL:  # Some network file systems cannot sync a directory.
            raise
    finally:
        os.close(descriptor)


def make_dirs(directory: Path) -> None:
    """Makes a directory and its parents, so that a power cut does not take them back."""
    missing = [folder for folder in (directory, *directory.parents) if not folder.exists()]
    directory.mkdir(parents=True, exist_ok=True)
    for folder in missing:
        sync(folder.parent)


def publish(drafts: Mapping[Path, Path]) -> None:
    """Renames each draft to its place, all in one directory, so that a power cut does no harm.

    The last file marks the set as complete, so it appears only once the others are on the disk.
    """
    *parts, (marker_draft, marker) = drafts.items()
    for draft in drafts:
        sync(draft)
    if parts:
        marker.unlink(missing_ok=True)
        for draft, place in parts:
            draft.replace(place)
        sync(marker.parent)
    marker_draft.replace(marker)
    sync(marker.parent)


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary path that becomes `path` if the block ends well."""
    make_dirs(path.parent)
    temporary = path.with_name(TEMPORARY_PREFIX + unique_name())
    try:
        yield temporary
        publish({temporary: path})
    finally:
        with contextlib.suppress(OSError):
            temporary.unlink()


def write(path: Path, data: bytes) -> None:
    with replacing(path) as temporary:
        temporary.write_bytes(data)


def clear_leftovers(directory: Path) -> None:
    """Removes what a killed writer left half written. Only for the holder of the lock."""
    for path in directory.glob(TEMPORARY_PREFIX + "*"):
        if path.is_dir():
            remove_tree(path)
        else:
            path.unlink()


@contextlib.contextmanager
def sole_writer(directory: Path) -> Iterator[None]:
    """Refuses a second writer. The system drops the lock when its process dies."""
    make_dirs(directory)
    if isinstance(directory, UrlPath):  # These file systems have no locks.
        yield
        return
    with (directory / LOCK_NAME).open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UserError(
                f"Another process is writing to {directory}. Stop it, or use another directory."
            ) from None
        clear_leftovers(directory)
        yield


def describe(sources: Paths) -> str:
    if isinstance(sources, PATH_TYPES):
        return os.fspath(sources)
    return ", ".join(map(describe, sources)) or "the paths given"


def plain_name(directory: Path) -> Path:
    """A name for `directory` that TensorFlow will not take for a glob, good until exit."""
    directory = directory.absolute()
    if not GLOB_CHARACTERS & set(str(directory)):
        return directory
    if isinstance(directory, UrlPath):
        raise UserError(f"TensorFlow cannot keep weights in {directory}. Leave out [ ] * ?.")
    return _link_to(directory)


@functools.cache
def _link_to(directory: Path) -> Path:
    link = Path(tempfile.gettempdir(), f"kosumi-{unique_name()}")
    link.symlink_to(directory)
    atexit.register(link.unlink, missing_ok=True)
    return link
