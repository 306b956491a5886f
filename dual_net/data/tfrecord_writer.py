"""Writes a TFRecord file with ZLIB, as `tf.io.TFRecordWriter` would, but without TensorFlow.

The file is one standard stream, but is made of parts that are compressed on their own, as in pigz.
So each actor can encode its own games, and the learner has only to join them.
"""

import functools
import itertools
from collections.abc import Iterable
from typing import NamedTuple

from isal import isal_zlib

from dual_net.data.wire_format import masked_crc
from kosumi_support import files
from kosumi_support.file_system import AnyPath

# ISA-L takes a fraction of the time that zlib does at its fastest level.
COMPRESSION_LEVEL = 2
RECORDS_AT_ONCE = 256
ZLIB_HEADER, LAST_BLOCK = b"\x78\x01", b"\x03\x00"  # RFC 1950, and an empty block of RFC 1951.
ADLER_MODULUS = 65521


class Part(NamedTuple):
    """Records as Deflate blocks, with the length and the Adler-32 of what they expand to."""

    blocks: bytes
    length: int
    checksum: int


def encode(records: Iterable[bytes]) -> Part:
    compressor = isal_zlib.compressobj(COMPRESSION_LEVEL, wbits=-isal_zlib.MAX_WBITS)
    framed = (_header(len(record)) + record + masked_crc(record) for record in records)
    blocks, length, checksum = [], 0, 1
    while chunk := b"".join(itertools.islice(framed, RECORDS_AT_ONCE)):
        blocks.append(compressor.compress(chunk))
        length, checksum = length + len(chunk), isal_zlib.adler32(chunk, checksum)
    # This ends the blocks at a whole byte, and leaves the stream open.
    return Part(b"".join([*blocks, compressor.flush(isal_zlib.Z_FULL_FLUSH)]), length, checksum)


def write(path: AnyPath, parts: Iterable[Part]) -> None:
    # Adler-32 is 1 plus the sum of the bytes, and above that the sum of those sums after each byte.
    pieces, low, high = [ZLIB_HEADER], 1, 0
    for part in parts:
        pieces.append(part.blocks)
        part_high, part_low = divmod(part.checksum, 1 << 16)
        high = (high + part_high + part.length * (low - 1)) % ADLER_MODULUS
        low = (low + part_low - 1) % ADLER_MODULUS
    files.write(path, b"".join([*pieces, LAST_BLOCK, (high << 16 | low).to_bytes(4)]))


@functools.lru_cache(maxsize=16)  # A file's records have few different lengths.
def _header(length: int) -> bytes:
    encoded = length.to_bytes(8, "little")
    return encoded + masked_crc(encoded)
