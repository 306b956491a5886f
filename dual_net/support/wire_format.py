"""What TensorFlow's files are made of: protocol buffers' fields, and a masked checksum.

With these, a command can write records and weights without the seconds that importing TensorFlow
takes. The encoding is described at https://protobuf.dev/programming-guides/encoding.
"""

import functools
import io
from collections import defaultdict
from typing import Any

import google_crc32c

# The wire types, which are the lowest three bits of a field's tag.
VARINT, LENGTH_DELIMITED, FIXED32 = 0, 2, 5
MASK_DELTA = 0xA282EAD8


def masked_crc(data: bytes) -> bytes:
    """The CRC-32C as TensorFlow stores it: rotated, shifted by a constant, and in four bytes."""
    crc: int = google_crc32c.value(data)
    return (((crc >> 15 | crc << 17) + MASK_DELTA) & 0xFFFFFFFF).to_bytes(4, "little")


def varint(number: int) -> bytes:
    """Seven bits to a byte, the lowest first. A negative number counts as its two's complement."""
    number %= 1 << 64
    encoded = bytearray()
    while number > 0x7F:
        encoded.append(number & 0x7F | 0x80)
        number >>= 7
    encoded.append(number)
    return bytes(encoded)


def integer_field(field: int, number: int) -> bytes:
    return varint(field << 3 | VARINT) + varint(number)


def fixed32_field(field: int, four_bytes: bytes) -> bytes:
    return varint(field << 3 | FIXED32) + four_bytes


def bytes_field(field: int, contents: bytes) -> bytes:
    """Also the form of a nested message, and of a packed list of numbers."""
    return _start_of_field(field, len(contents)) + contents


@functools.lru_cache(maxsize=1024)  # The same few come up for every position and every variable.
def _start_of_field(field: int, size: int) -> bytes:
    return varint(field << 3 | LENGTH_DELIMITED) + varint(size)


def read_varint(stream: io.BytesIO) -> int:
    number = 0
    for shift in range(0, 64, 7):
        (byte,) = stream.read(1)  # Past the end, this raises ValueError.
        number |= (byte & 0x7F) << shift
        if byte <= 0x7F:
            return number
    raise ValueError("a number has more than 64 bits")


def read_fields(message: bytes) -> defaultdict[int, list[Any]]:
    """The values of each field, by its number. Raises ValueError for a damaged message."""
    stream = io.BytesIO(message)
    fields: defaultdict[int, list[Any]] = defaultdict(list)
    while stream.tell() < len(message):
        field, wire_type = divmod(read_varint(stream), 8)
        if wire_type == VARINT:
            fields[field].append(read_varint(stream))
        elif wire_type == LENGTH_DELIMITED:
            fields[field].append(stream.read(read_varint(stream)))
        elif wire_type == FIXED32:
            fields[field].append(stream.read(4))
        else:
            raise ValueError(f"a field has the wire type {wire_type}")
    return fields
