"""Wrappers of binary streams: one that counts what is read, and one that can be read again."""

import contextlib
import io
import shutil
import tempfile
from collections.abc import Callable, Iterator
from typing import IO, Any

PEEK_BYTES = (
    512  # Enough to recognise a tar file, and so little that a cut costs no file before it.
)
CHUNK_BYTES = 1 << 20


class _Meter(io.RawIOBase):
    """Reports by how much each read gets further into a stream than any read before it."""

    def __init__(self, stream: IO[bytes], count: Callable[[int], None], can_seek: bool) -> None:
        self._stream, self._count, self._can_seek = stream, count, can_seek
        self._position = self._furthest = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return self._can_seek and self._stream.seekable()

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = self._stream.seek(offset, whence)
        return self._position

    def readinto(self, buffer: Any) -> int:
        data = self._stream.read(min(len(buffer), CHUNK_BYTES))
        self._position += len(data)
        if self._position > self._furthest:
            self._count(self._position - self._furthest)
            self._furthest = self._position
        buffer[: len(data)] = data
        return len(data)


def metered(
    stream: IO[bytes], count: Callable[[int], None], can_seek: bool = True
) -> io.BufferedReader:
    return io.BufferedReader(_Meter(stream, count, can_seek), PEEK_BYTES)


@contextlib.contextmanager
def rewindable(stream: IO[bytes], max_memory_bytes: int) -> Iterator[IO[bytes]]:
    """The stream itself, or a temporary copy of one that can be read only once, such as a pipe."""
    if stream.seekable():
        yield stream
        return
    with tempfile.SpooledTemporaryFile(max_memory_bytes) as copy:
        shutil.copyfileobj(stream, copy)
        copy.seek(0)
        yield copy
