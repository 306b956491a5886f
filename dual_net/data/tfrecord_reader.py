"""Walks a TFRecord file to check it.

TensorFlow's reader takes an empty or cut-off file for a whole one, and finds a flipped bit only
when training reaches it. So every file is read here first, with zlib's own checksum.
"""

import contextlib
import logging
import struct
import zlib
from collections.abc import Iterator

from kosumi_support import file_system
from kosumi_support.errors import UserError
from kosumi_support.file_system import AnyPath

MAX_RECORD_BYTES = 64 << 20
CHUNK_BYTES = 1 << 20
HEADER = struct.Struct("<QI")  # The record's length, and the checksum of that length.
CHECKSUM_BYTES = 4
ZLIB_OR_GZIP = 32 + zlib.MAX_WBITS


class DamagedFile(UserError):
    def __init__(self, path: AnyPath, reason: str) -> None:
        super().__init__(f"{path} is damaged or is no record file: {reason}.")


@contextlib.contextmanager
def skipping_damage() -> Iterator[None]:
    try:
        yield
    except DamagedFile as damage:
        logging.getLogger("kosumi").warning("%s Skipped.", damage)


def is_record_name(path: AnyPath) -> bool:
    return ".tfrec" in path.name.lower() or path.suffix.lower() == ".zz"


def compression_of(path: AnyPath) -> str:
    """ZLIB, GZIP, or nothing for a plain file, as TensorFlow names them."""
    with file_system.open_to_read(path) as file:
        start = file.read(HEADER.size)
    # A plain file starts with a length that may look like either magic, and ends in zero bytes.
    if start[4:8] == bytes(4) and start[:3] != b"\x1f\x8b\x08":
        return ""
    return "GZIP" if start.startswith(b"\x1f\x8b") else "ZLIB"


def records(path: AnyPath) -> Iterator[bytes]:
    """Yields each record. The file is known to be whole only once this has ended."""
    pending = bytearray()
    try:
        for chunk in _chunks(path):
            pending += chunk
            offset = 0
            while len(pending) >= (start := offset + HEADER.size):
                length, checksum = HEADER.unpack_from(pending, offset)
                if length == checksum == 0:
                    raise DamagedFile(path, "it has been overwritten with zeros")
                if length > MAX_RECORD_BYTES:
                    raise DamagedFile(path, f"a record is over {MAX_RECORD_BYTES >> 20} MB")
                if len(pending) < start + length + CHECKSUM_BYTES:
                    break
                yield bytes(pending[start : start + length])
                offset = start + length + CHECKSUM_BYTES
            del pending[:offset]
    except (zlib.error, OSError) as error:
        raise DamagedFile(path, str(error)) from None
    if pending:
        raise DamagedFile(path, "it ends inside a record")


def _chunks(path: AnyPath) -> Iterator[bytes]:
    if file_system.size(path) == 0:
        raise DamagedFile(path, "it is empty")
    with file_system.open_to_read(path) as file:
        if not compression_of(path):
            yield from iter(lambda: file.read(CHUNK_BYTES), b"")
            return
        inflater = zlib.decompressobj(ZLIB_OR_GZIP)
        while not inflater.eof:
            data = inflater.unconsumed_tail or file.read(CHUNK_BYTES)
            chunk = inflater.decompress(data, CHUNK_BYTES)
            if not data and not chunk:
                raise DamagedFile(path, "it is cut short")
            yield chunk
        if inflater.unused_data or file.read(1):
            raise DamagedFile(path, "more data follows its end; record files cannot be joined")
