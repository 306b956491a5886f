"""Reads the files in an archive, in memory and within limits on what it may unpack to.

The format is told from the content, since downloads are often renamed or already decompressed.
Nothing is given out before the checksum that covers it has been verified, if there is one.
"""

import bz2
import gzip
import io
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from typing import IO, Any, NamedTuple, Self, TypeAlias

from kosumi_support import file_system
from kosumi_support.file_system import AnyPath
from selfplay.conversion import streams

SUFFIXES = (".zip", ".tar", ".tgz", ".tbz", ".tbz2", ".txz", ".gz", ".bz2", ".xz")
MAX_LAYERS = 5  # A .tar.gz has two.
MAX_EXPANSION = 200  # Beyond one file of the largest size. A bomb expands 1,000 times or more.

Decompressor: TypeAlias = Callable[[IO[bytes]], Any]

BLOCK_BYTES = tarfile.BLOCKSIZE
ZIP_START = re.compile(rb"PK(?:\x03\x04|\x05\x06|\x07\x08)")
TAR_START = re.compile(rb".{257}ustar[\0 ]", re.DOTALL)
DECOMPRESSORS: dict[re.Pattern[bytes], Decompressor] = {
    re.compile(rb"\x1f\x8b"): gzip.open,
    re.compile(rb"BZh[1-9]"): bz2.open,
    re.compile(rb"\xfd7zXZ\0"): lzma.open,
}
# zipfile puts no bound on the memory that its other methods use.
ZIP_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
ZIP_ENCRYPTED_FLAG = 1
DAMAGE = (
    *(EOFError, OSError, OverflowError, RuntimeError, ValueError),
    *(lzma.LZMAError, tarfile.TarError, zipfile.BadZipFile, zlib.error),
)


class File(NamedTuple):
    name: str  # The path on disk, followed by the path within each archive.
    data: bytes
    is_member: bool  # Whether it came from a zip or tar archive.


class Unread(NamedTuple):
    """A file, or the rest of an archive, that could not be read."""

    name: str
    reason: str


def is_archive(start: bytes) -> bool:
    """Whether a file that starts with these bytes is an archive or is compressed."""
    return any(pattern.match(start) for pattern in (ZIP_START, TAR_START, *DECOMPRESSORS))


def read(
    path: AnyPath, max_file_bytes: int, interrupted: Callable[[], bool] = lambda: False
) -> Iterator[File | Unread]:
    """Each file in the archive at `path`, or the file itself if it is no archive.

    Verifying a large archive takes a while, so it ends early once `interrupted` returns true.
    """
    unpacker = _Unpacker(max_file_bytes, interrupted)
    try:
        with file_system.open_to_read(path) as file:
            stream = streams.metered(file, unpacker.count_packed)
            yield from unpacker.unpack(str(path), stream, layers=0, is_member=False)
    except OSError as error:
        yield Unread(str(path), f"it cannot be read: {error.strerror}")
    except _Bomb:
        yield Unread(
            str(path),
            f"it unpacks to more than {MAX_EXPANSION} times its size, so reading it was given up",
        )


class _Bomb(Exception):
    """Ends the reading of a whole archive, from any depth."""


class _Unpacker:
    """Reads one file from disk, and keeps account of how far it has expanded."""

    def __init__(self, max_file_bytes: int, interrupted: Callable[[], bool]) -> None:
        self._max_file_bytes, self._interrupted = max_file_bytes, interrupted
        self._too_large = f"it is larger than the limit of {max_file_bytes >> 20} MB"
        self._packed = self._unpacked = 0

    def count_packed(self, size: int) -> None:
        self._packed += size

    def _count_unpacked(self, size: int) -> None:
        self._unpacked += size
        self._check_expansion(self._packed, self._unpacked)

    def _check_expansion(self, packed: int, unpacked: int) -> None:
        if unpacked > self._max_file_bytes + MAX_EXPANSION * packed:
            raise _Bomb

    def unpack(
        self,
        name: str,
        stream: io.BufferedReader,
        layers: int,
        is_member: bool,
        is_cut: bool = False,
    ) -> Iterator[File | Unread]:
        """`layers` is the number of archives and compressions around the stream.

        `is_cut` says that the stream comes from a compressed file that ends before its checksum.
        """
        try:
            start = stream.peek(BLOCK_BYTES)
            if not is_archive(start):
                data = self._read_whole(stream)
                yield Unread(name, self._too_large) if data is None else File(name, data, is_member)
            elif layers == MAX_LAYERS:
                yield Unread(name, f"it is packed more than {MAX_LAYERS} times over")
            elif TAR_START.match(start):
                yield from self._unpack_tar(name, stream, layers + 1, is_cut)
            elif ZIP_START.match(start):
                yield from self._unpack_zip(name, stream, layers + 1)
            else:
                decompress = next(f for pattern, f in DECOMPRESSORS.items() if pattern.match(start))
                yield from self._unpack_compressed(name, stream, decompress, layers + 1, is_member)
        except DAMAGE as error:
            yield _damaged(name, error)

    def _unpack_compressed(
        self, name: str, stream: IO[bytes], decompress: Decompressor, layers: int, is_member: bool
    ) -> Iterator[File | Unread]:
        """The checksum is at the end, so a first pass verifies it and a second gives the files."""
        with streams.rewindable(stream, self._max_file_bytes) as packed:
            is_cut = False
            with decompress(packed) as plain:
                first_pass = streams.metered(plain, self._count_unpacked, can_seek=False)
                try:
                    while first_pass.read(streams.CHUNK_BYTES):
                        if self._interrupted():
                            return
                except EOFError:
                    is_cut = True
            packed.seek(0)
            with decompress(packed) as plain:
                second_pass = streams.metered(plain, lambda size: None, can_seek=False)
                yield from self.unpack(name, second_pass, layers, is_member, is_cut)

    def _read_whole(self, stream: IO[bytes]) -> bytes | None:
        """None if the stream is longer than a file may be."""
        data = stream.read(self._max_file_bytes + 1)
        return data if len(data) <= self._max_file_bytes else None

    def _unpack_member(self, name: str, data: bytes, layers: int) -> Iterator[File | Unread]:
        if is_archive(data):
            yield from self.unpack(name, io.BufferedReader(io.BytesIO(data)), layers, True)
        else:
            yield File(name, data, True)

    def _unpack_tar(
        self, name: str, stream: IO[bytes], layers: int, is_cut: bool
    ) -> Iterator[File | Unread]:
        """A cut download keeps the files before the cut.

        Damage can make a compressed file look cut, when the decompressor loses its way and runs
        past the end. So if `is_cut`, a file is given out only once a sound header has followed it.
        """
        withheld: Iterable[File | Unread] = ()
        try:
            with tarfile.open(None, "r|", stream, BLOCK_BYTES, tarinfo=_CheckedHeader) as archive:
                while member := archive.next():
                    archive.members.clear()  # type: ignore[attr-defined]  # It would keep millions.
                    yield from withheld
                    files = self._read_tar_member(f"{name}/{member.name}", archive, member, layers)
                    if is_cut:
                        withheld = files
                    else:
                        yield from files
            while padding := stream.read(1 << 16):
                if padding.strip(b"\0"):
                    raise tarfile.ReadError("there is more data after its end")
        except DAMAGE as error:
            yield _damaged(f"the rest of {name}", error)

    def _read_tar_member(
        self, name: str, archive: tarfile.TarFile, member: tarfile.TarInfo, layers: int
    ) -> Iterable[File | Unread]:
        """It reads the member at once, since the archive cannot go back to it."""
        if member.isdir():
            return []
        if not member.isfile() or member.issparse():
            return [Unread(name, "it is a link or a special file")]
        if member.size > self._max_file_bytes:
            return [Unread(name, self._too_large)]
        contents = archive.extractfile(member)
        return self._unpack_member(name, contents.read(), layers) if contents else []

    def _unpack_zip(self, name: str, stream: IO[bytes], layers: int) -> Iterator[File | Unread]:
        if not stream.seekable():  # A zip file's index is at its end.
            if (whole := self._read_whole(stream)) is None:
                yield Unread(name, self._too_large)
                return
            stream = io.BytesIO(whole)
        size = stream.seek(0, io.SEEK_END)
        with zipfile.ZipFile(stream) as archive:
            self._check_expansion(size, sum(member.file_size for member in archive.infolist()))
            for member in archive.infolist():
                if not member.filename.endswith("/"):
                    member_name = f"{name}/{member.filename}"
                    yield from self._unpack_zip_member(member_name, archive, member, layers)

    def _unpack_zip_member(
        self, name: str, archive: zipfile.ZipFile, member: zipfile.ZipInfo, layers: int
    ) -> Iterator[File | Unread]:
        if member.flag_bits & ZIP_ENCRYPTED_FLAG:
            yield Unread(name, "it is encrypted; unpack the archive with its password first")
        elif member.compress_type not in ZIP_METHODS:
            yield Unread(name, "its compression method is not Deflate; unpack the archive first")
        elif member.file_size > self._max_file_bytes:
            yield Unread(name, self._too_large)
        else:
            try:
                with archive.open(member) as contents:
                    data = contents.read(member.file_size + 1)
            except DAMAGE as error:
                yield _damaged(name, error)
                return
            self._count_unpacked(len(data))
            yield from self._unpack_member(name, data, layers)


def _damaged(name: str, error: Exception) -> Unread:
    return Unread(name, f"it is damaged or cut short ({error or type(error).__name__})")


class _CheckedHeader(tarfile.TarInfo):
    """By itself, tarfile takes a damaged or missing header for the end of the archive."""

    @classmethod
    def frombuf(cls, buf: bytes | bytearray, encoding: str, errors: str) -> Self:
        try:
            return super().frombuf(buf, encoding, errors)
        except tarfile.HeaderError as error:
            is_end_marker = buf == bytes(BLOCK_BYTES)
            if is_end_marker:
                raise
            raise tarfile.ReadError(str(error)) from None
