"""A `Path` for the file systems that only TensorFlow knows, such as ram://, gs:// and hdfs://."""

import errno
import fnmatch
import glob
import io
import os
import pathlib
import re
from collections.abc import Callable, Generator
from types import SimpleNamespace
from typing import Any, Self

from dual_net.support.errors import UserError

SCHEME = re.compile(r"[A-Za-z][\w+.-]*://")
IN_MEMORY = "ram://"


# Python 3.11, to which the Estimator ties us, has no public way to keep the two slashes.
class _Flavour(pathlib._PosixFlavour):  # type: ignore[name-defined,misc]
    def splitroot(self, part: str, sep: str = "/") -> tuple[str, str, str]:
        scheme = match[0] if (match := SCHEME.match(part)) else ""
        _, root, rest = super().splitroot(part.removeprefix(scheme), sep)
        return scheme, root, rest


def _call(function: Callable[..., Any], *arguments: Any) -> Any:
    """Raises what a local file would."""
    from dual_net.support.tf import tf

    try:
        return function(*arguments)
    except tf.errors.OpError as error:
        number = errno.ENOENT if isinstance(error, tf.errors.NotFoundError) else errno.EIO
        raise OSError(number, error.message) from None


def _gfile(name: str, *arguments: Any) -> Any:
    from dual_net.support.tf import tf

    return _call(getattr(tf.io.gfile, name), *arguments)


class _Reader(io.RawIOBase):
    """A GFile with the manners of a Python file."""

    def __init__(self, path: "UrlPath") -> None:
        self._file = _gfile("GFile", str(path), "rb")

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        _call(self._file.seek, offset, whence)
        return int(self._file.tell())

    def readinto(self, buffer: Any) -> int:
        data = _call(self._file.read, len(buffer))
        buffer[: len(data)] = data
        return len(data)


class UrlPath(pathlib.PosixPath):
    """Has those of `Path`'s methods that Kosumi uses, through `tf.io.gfile`."""

    _flavour = _Flavour()

    @classmethod
    def checked(cls, text: str) -> Self:
        scheme = text.partition("://")[0]
        known = sorted(filter(None, _gfile("get_registered_schemes")))
        if scheme not in known:
            raise UserError(
                f"TensorFlow has no file system for {text}. It has {', '.join(known)}; "
                "tensorflow-io adds others."
            )
        return cls(text)

    def absolute(self) -> Self:
        return self

    def resolve(self, strict: bool = False) -> Self:
        return self

    def exists(self) -> bool:
        if self.name and self.drive == IN_MEMORY:
            # It takes any start of a name for a directory, such as a model's prefix.
            exact = glob.escape(str(self))
            return bool(_gfile("glob", exact) or _gfile("glob", f"{exact}/*"))
        return not self.name or bool(_gfile("exists", str(self)))

    def is_dir(self) -> bool:
        return not self.name or (self.exists() and bool(_gfile("isdir", str(self))))

    def is_file(self) -> bool:
        return self.exists() and not self.is_dir()

    def stat(self, *, follow_symlinks: bool = True) -> Any:
        found = _gfile("stat", str(self))
        return SimpleNamespace(st_size=found.length, st_mtime=found.mtime_nsec / 1e9)

    def iterdir(self) -> Generator[Self, None, None]:
        paths = (self / name for name in _gfile("listdir", str(self)))
        # ram:// also lists the endings of neighbours whose names start with this one.
        yield from (path for path in paths if self.drive != IN_MEMORY or path.exists())

    def glob(self, pattern: str) -> Generator[Self, None, None]:
        first, _, rest = pattern.partition("/")
        if not self.is_dir():
            return
        children = sorted(self.iterdir())
        if first == "**":
            yield from self.glob(rest) if rest else [self]
            for child in children:
                yield from child.glob(pattern)
            return
        for child in children:
            if fnmatch.fnmatchcase(child.name, first):
                yield from child.glob(rest) if rest else [child]

    def open(self, mode: str = "r", *_: Any, **__: Any) -> Any:
        if mode != "rb":
            raise io.UnsupportedOperation(f"{self} opens for reading bytes only.")
        return io.BufferedReader(_Reader(self))

    def write_bytes(self, data: Any) -> int:
        file = _gfile("GFile", str(self), "wb")
        _call(file.write, data)
        _call(file.close)
        return len(data)

    def mkdir(self, mode: int = 0o777, parents: bool = False, exist_ok: bool = False) -> None:
        if not self.exists():
            self.parent.mkdir()  # ram:// makes only the last one.
            _gfile("makedirs", str(self))

    def replace(self, target: Any) -> Self:
        if self.is_dir():  # Object stores rename files only.
            target.mkdir()
            for child in list(self.iterdir()):
                child.replace(target / child.name)
        else:
            _gfile("rename", str(self), str(target), True)
        return type(self)(target)

    def unlink(self, missing_ok: bool = False) -> None:
        if not missing_ok or self.exists():
            _gfile("remove", str(self))

    def remove_tree(self) -> None:
        if self.exists():
            _gfile("rmtree", str(self))
