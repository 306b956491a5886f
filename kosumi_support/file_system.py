"""The basic operations on files: by `pathlib` for a local path, and by `tf.io.gfile` for a URL.

Code that may be given a URL takes an `AnyPath` and calls these functions. A `Url` cannot touch a
file by itself, so the type checker finds any place that would work on the local disk only.
"""

import contextlib
import errno
import fcntl
import fnmatch
import glob
import io
import os
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any, TypeAlias, TypeVar, final

IN_MEMORY = "ram"
# Some network file systems cannot sync a directory, or cannot have their drives flushed.
CANNOT_SYNC = (errno.EINVAL, errno.ENOTSUP, errno.EOPNOTSUPP, errno.ENOTTY)


@final
@dataclass(frozen=True, order=True)
class Url:
    """A name such as ram://games/0.zz, which a `Path` cannot hold: it merges the two slashes."""

    scheme: str
    path: PurePosixPath

    def __str__(self) -> str:
        return f"{self.scheme}://{self.path if self.path.parts else ''}"

    def __fspath__(self) -> str:
        return str(self)

    def __truediv__(self, name: str | Path) -> "Url":
        return Url(self.scheme, self.path / name)

    @property
    def parent(self) -> "Url":
        return Url(self.scheme, self.path.parent)

    @property
    def name(self) -> str:
        return self.path.name

    @property
    def suffix(self) -> str:
        return self.path.suffix

    def with_suffix(self, suffix: str) -> "Url":
        return Url(self.scheme, self.path.with_suffix(suffix))

    def resolve(self) -> "Url":
        """A URL is absolute, and has no links to follow."""
        return self


AnyPath: TypeAlias = Path | Url
SamePath = TypeVar("SamePath", Path, Url, AnyPath)  # For a result that is local if the input is.


@contextlib.contextmanager
def _gfile() -> Iterator[Any]:
    """Gives `tf.io.gfile`, and turns its errors into those of a local file."""
    from kosumi_support.tf import tf  # Not at the top, since local paths must not wait for it.

    try:
        yield tf.io.gfile
    except tf.errors.OpError as error:
        number = errno.ENOENT if isinstance(error, tf.errors.NotFoundError) else errno.EIO
        raise OSError(number, error.message) from None


def known_schemes() -> list[str]:
    with _gfile() as gfile:
        return sorted(filter(None, gfile.get_registered_schemes()))


def exists(path: AnyPath) -> bool:
    if isinstance(path, Path):
        return path.exists()
    if not path.name:  # The root of a file system.
        return True
    with _gfile() as gfile:
        if path.scheme == IN_MEMORY:
            # It takes any start of a name, such as a model's prefix, for a directory that exists.
            exact = glob.escape(str(path))
            return bool(gfile.glob(exact) or gfile.glob(f"{exact}/*"))
        return bool(gfile.exists(str(path)))


def is_dir(path: AnyPath) -> bool:
    if isinstance(path, Path):
        return path.is_dir()
    is_root = not path.name
    with _gfile() as gfile:
        return is_root or (exists(path) and bool(gfile.isdir(str(path))))


def is_file(path: AnyPath) -> bool:
    return path.is_file() if isinstance(path, Path) else exists(path) and not is_dir(path)


def size(path: AnyPath) -> int:
    if isinstance(path, Path):
        return path.stat().st_size
    with _gfile() as gfile:
        return int(gfile.stat(str(path)).length)


def modified_at(path: AnyPath) -> float:
    """The Unix time of the last change."""
    if isinstance(path, Path):
        return path.stat().st_mtime
    with _gfile() as gfile:
        return float(gfile.stat(str(path)).mtime_nsec / 1e9)


def children(directory: SamePath, pattern: str = "*") -> list[SamePath]:
    """The entries whose names match `pattern`, sorted. Anything but a directory has none."""
    if isinstance(directory, Path):
        return sorted(directory.glob(pattern))
    if not is_dir(directory):
        return []
    with _gfile() as gfile:
        listed = sorted(directory / name for name in gfile.listdir(str(directory)))
    matches = [path for path in listed if fnmatch.fnmatchcase(path.name, pattern)]
    # ram:// also lists the endings of neighbours whose names start with the directory's.
    return [path for path in matches if path.scheme != IN_MEMORY or exists(path)]


def open_to_read(path: AnyPath) -> io.BufferedReader:
    return path.open("rb") if isinstance(path, Path) else io.BufferedReader(_UrlReader(path))


class _UrlReader(io.RawIOBase):
    """Makes a GFile a standard binary stream, which the readers of archives need."""

    def __init__(self, url: Url) -> None:
        with _gfile() as gfile:
            self._file = gfile.GFile(str(url), "rb")

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        with _gfile():
            self._file.seek(offset, whence)
            return int(self._file.tell())

    def readinto(self, buffer: Any) -> int:
        with _gfile():
            data = self._file.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)


def write_bytes(path: AnyPath, data: bytes) -> None:
    """Writes in place, so it is for drafts. `files.write` is safe against a crash."""
    if isinstance(path, Path):
        path.write_bytes(data)
        return
    with _gfile() as gfile, gfile.GFile(str(path), "wb") as file:
        file.write(data)


def make_dirs(directory: AnyPath) -> None:
    """Makes a directory and its parents, so that a power cut does not take them back."""
    if isinstance(directory, Path):
        missing = [folder for folder in (directory, *directory.parents) if not folder.exists()]
        directory.mkdir(parents=True, exist_ok=True)
        for folder in missing:
            sync(folder.parent)
    elif not exists(directory):
        make_dirs(directory.parent)  # ram:// would make only the last one.
        with _gfile() as gfile:
            gfile.makedirs(str(directory))


def rename(source: AnyPath, target: AnyPath) -> None:
    """Moves a file or a directory within its file system. A file at `target` is replaced."""
    if isinstance(source, Path):
        source.replace(target)
    elif is_dir(source):  # Object stores rename files only.
        make_dirs(target)
        for child in children(source):
            rename(child, target / child.name)
    else:
        with _gfile() as gfile:
            gfile.rename(str(source), str(target), overwrite=True)


def remove(path: AnyPath) -> None:
    """Removes a file, if it exists."""
    if isinstance(path, Path):
        path.unlink(missing_ok=True)
    elif exists(path):
        with _gfile() as gfile:
            gfile.remove(str(path))


def remove_tree(directory: AnyPath) -> None:
    """Removes a directory with all that is in it, if it exists."""
    if not exists(directory):
        return
    if isinstance(directory, Path):
        shutil.rmtree(directory)
        return
    with _gfile() as gfile:
        gfile.rmtree(str(directory))


def sync(path: AnyPath) -> None:
    """Waits until a local file's contents, or the names in a directory, are on the disk."""
    if isinstance(path, Url):
        return
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
        if hasattr(fcntl, "F_FULLFSYNC"):  # On macOS, fsync leaves the data in the drive's cache.
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
    except OSError as error:
        if error.errno not in CANNOT_SYNC:
            raise
    finally:
        os.close(descriptor)
