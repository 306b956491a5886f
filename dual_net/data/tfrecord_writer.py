"""Writes a TFRecord file with ZLIB, as `tf.io.TFRecordWriter` would, but without TensorFlow."""

import functools
import itertools
from collections.abc import Iterable

from isal import isal_zlib

from dual_net.data.wire_format import masked_crc
from kosumi_support import files
from kosumi_support.file_system import AnyPath

# The loop writes on the learner's core. ISA-L makes a standard stream, in a fraction of the time
# that zlib takes at its fastest level.
COMPRESSION_LEVEL = 2
RECORDS_AT_ONCE = 256


def write(path: AnyPath, records: Iterable[bytes]) -> None:
    compressor = isal_zlib.compressobj(COMPRESSION_LEVEL)
    framed = (_header(len(record)) + record + masked_crc(record) for record in records)
    compressed = []
    while chunk := b"".join(itertools.islice(framed, RECORDS_AT_ONCE)):
        compressed.append(compressor.compress(chunk))
    files.write(path, b"".join([*compressed, compressor.flush()]))


@functools.lru_cache(maxsize=16)  # A file's records have few different lengths.
def _header(length: int) -> bytes:
    encoded = length.to_bytes(8, "little")
    return encoded + masked_crc(encoded)
