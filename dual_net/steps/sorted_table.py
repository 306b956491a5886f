"""LevelDB's sorted table of keys and values, which is what a checkpoint's index is.

A table is a run of blocks of entries, an empty block of metadata, a block that says where the
others are, and a footer that says where those two are. TensorFlow never compresses an index.
"""

import io
import struct
from collections.abc import Iterator, Mapping

from dual_net.support.wire_format import masked_crc, read_varint, varint

MAGIC = struct.pack("<Q", 0xDB4775248B80FB57)
FOOTER_BYTES = 48
UNCOMPRESSED = b"\0"
TRAILER_BYTES = 5  # After each block: its kind of compression, and its checksum.


def encode(entries: Mapping[bytes, bytes]) -> bytes:
    """A table with all its entries, of which it needs at least one, in a single block."""
    table = bytearray()

    def append(block: bytes) -> bytes:
        """Returns the block's handle, which is its offset and its size."""
        handle = varint(len(table)) + varint(len(block))
        table.extend(block + UNCOMPRESSED + masked_crc(block + UNCOMPRESSED))
        return handle

    of_entries = append(_block(entries))
    of_metadata = append(_block({}))
    of_index = append(_block({max(entries): of_entries}))
    return bytes(table) + (of_metadata + of_index).ljust(FOOTER_BYTES - len(MAGIC), b"\0") + MAGIC


def _block(entries: Mapping[bytes, bytes]) -> bytes:
    """Every key is written in full, and so each entry is a point from which a search may start."""
    block, restarts = bytearray(), []
    for key, value in sorted(entries.items()):
        restarts.append(len(block))
        block += varint(0) + varint(len(key)) + varint(len(value)) + key + value
    restarts = restarts or [0]
    return bytes(block) + struct.pack(f"<{len(restarts) + 1}I", *restarts, len(restarts))


def decode(table: bytes) -> dict[bytes, bytes]:
    """Raises ValueError for a table that is damaged."""
    if len(table) < FOOTER_BYTES or not table.endswith(MAGIC):
        raise ValueError("it does not end as a table does")
    footer = io.BytesIO(table[-FOOTER_BYTES:])
    _read_block(table, footer)  # The metadata, which is only checked.
    index = _entries(_read_block(table, footer))
    blocks = (_read_block(table, io.BytesIO(handle)) for _, handle in index)
    return {key: value for block in blocks for key, value in _entries(block)}


def _read_block(table: bytes, handle: io.BytesIO) -> bytes:
    offset, size = read_varint(handle), read_varint(handle)
    block, trailer = table[offset : offset + size], table[offset + size :][:TRAILER_BYTES]
    if trailer != UNCOMPRESSED + masked_crc(block + UNCOMPRESSED):
        raise ValueError("a block fails its checksum")
    return block


def _entries(block: bytes) -> Iterator[tuple[bytes, bytes]]:
    restarts = int.from_bytes(block[-4:], "little")
    end = len(block) - 4 * (restarts + 1)
    stream, key = io.BytesIO(block), b""
    while stream.tell() < end:
        # A key leaves out the bytes with which the one before it starts too.
        shared, unshared, value_size = (read_varint(stream) for _ in range(3))
        key = key[:shared] + stream.read(unshared)
        yield key, stream.read(value_size)
