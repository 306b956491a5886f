"""TensorFlow's format for checkpoints, to and from NumPy arrays, without importing TensorFlow.

A data file holds the arrays' bytes, one after another. The index is a sorted table, which gives
for each name a `BundleEntryProto` of TensorFlow's tensor_bundle.proto.
"""

import functools
from collections.abc import Mapping
from typing import Any

import ml_dtypes
import numpy as np

from dual_net.steps import sorted_table
from dual_net.support import file_system
from dual_net.support.file_system import AnyPath
from dual_net.support.path_kinds import file_of
from dual_net.support.wire_format import (
    bytes_field,
    fixed32_field,
    integer_field,
    masked_crc,
    read_fields,
)

INDEX, DATA = ".index", ".data-00000-of-00001"
HEADER_KEY = b""
# The numbers of the fields: of the header, of its version, of an entry, and of an entry's shape.
SHARDS, VERSION = 1, 3
PRODUCER = 1
TYPE, SHAPE, SHARD, OFFSET, SIZE, CHECKSUM = range(1, 7)
DIMENSION, LENGTH = 2, 1
# As in TensorFlow's types.proto.
TYPES: dict[int, Any] = {
    19: np.float16, 14: ml_dtypes.bfloat16, 1: np.float32, 2: np.float64,
    6: np.int8, 5: np.int16, 3: np.int32, 9: np.int64,
    4: np.uint8, 17: np.uint16, 22: np.uint32, 23: np.uint64,
    10: np.bool_, 8: np.complex64, 18: np.complex128,
}
TYPE_NUMBERS = {np.dtype(dtype): number for number, dtype in TYPES.items()}


def encode(values: Mapping[str, Any]) -> dict[str, bytes]:
    """The contents of the files, by their endings. The index comes last."""
    header = integer_field(SHARDS, 1) + bytes_field(VERSION, integer_field(PRODUCER, 1))
    entries, data = {HEADER_KEY: header}, bytearray()
    for name, value in sorted(values.items()):
        array = np.asarray(value)
        contents = array.tobytes()
        entries[name.encode()] = (
            _description(array.dtype, array.shape)
            + integer_field(OFFSET, len(data))
            + integer_field(SIZE, len(contents))
            + fixed32_field(CHECKSUM, masked_crc(contents))
        )
        data += contents
    return {DATA: bytes(data), INDEX: sorted_table.encode(entries)}


@functools.cache
def _description(dtype: np.dtype[Any], shape: tuple[int, ...]) -> bytes:
    dimensions = (bytes_field(DIMENSION, integer_field(LENGTH, length)) for length in shape)
    return integer_field(TYPE, TYPE_NUMBERS[dtype]) + bytes_field(SHAPE, b"".join(dimensions))


def read(prefix: AnyPath) -> dict[str, Any]:
    """Every array by name. Raises OSError, ValueError or LookupError if one cannot be read."""
    entries = sorted_table.decode(_contents(file_of(prefix, INDEX)))
    count = _number(read_fields(entries.pop(HEADER_KEY)), SHARDS)
    # The Estimator's own saver writes a data file for each device that holds variables.
    shards = [_contents(file_of(prefix, f".data-{n:05d}-of-{count:05d}")) for n in range(count)]
    return {name.decode(): _array(read_fields(entry), shards) for name, entry in entries.items()}


def _contents(path: AnyPath) -> bytes:
    with file_system.open_to_read(path) as file:
        return file.read(file_system.size(path))


def _array(entry: Mapping[int, list[Any]], shards: list[bytes]) -> Any:
    start = _number(entry, OFFSET)
    contents = shards[_number(entry, SHARD)][start : start + _number(entry, SIZE)]
    if [masked_crc(contents)] != entry[CHECKSUM]:
        raise ValueError("an array fails its checksum")
    dimensions = read_fields(b"".join(entry[SHAPE]))[DIMENSION]
    shape = [_number(read_fields(dimension), LENGTH) for dimension in dimensions]
    array = np.frombuffer(bytearray(contents), TYPES[_number(entry, TYPE)]).reshape(shape)
    return array if shape else array.flat[0]


def _number(fields: Mapping[int, list[Any]], field: int) -> int:
    """A protocol buffer leaves out a field that is zero."""
    return int(fields[field][-1]) if fields[field] else 0
