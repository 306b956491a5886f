"""What records are made of: protocol buffers' fields, and a masked checksum.

With these, a generation's records take a third of the time that TensorFlow's classes do, and
`selfplay` need not import it. The encoding: https://protobuf.dev/programming-guides/encoding.
"""

import functools

import google_crc32c

LENGTH_DELIMITED = 2  # A wire type, which is the lowest three bits of a field's tag.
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


def bytes_field(field: int, contents: bytes) -> bytes:
    """Also the form of a nested message, and of a packed list of numbers."""
    return _start_of_field(field, len(contents)) + contents


@functools.lru_cache(maxsize=1024)  # The same few come up for every position.
def _start_of_field(field: int, size: int) -> bytes:
    return varint(field << 3 | LENGTH_DELIMITED) + varint(size)
