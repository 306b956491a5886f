"""Positions as serialized `tf.train.Example`, Minigo's features with ours beside.

An example is a list of named features, each of which ends in its value's bytes. What comes before
those is the same for all positions, and is encoded only once.
"""

import functools
import json
import struct
from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from dual_net.data import tfrecord_writer
from dual_net.data.schema import (
    COLUMNS,
    FORMAT_VERSION,
    LAYOUT,
    POSITION,
    Rows,
    column_of,
    shapes_of,
)
from dual_net.data.wire_format import bytes_field, varint
from dual_net.settings import GO
from dual_net.spec import GameSpec

# The numbers of the fields in TensorFlow's example.proto and feature.proto.
FEATURES = FEATURE = KEY = LIST_VALUE = 1
VALUE = 2
BYTES_LIST, FLOAT_LIST, INT64_LIST = 1, 2, 3


def example(features: Iterable[bytes]) -> bytes:
    """A serialized example, from the results of `feature`."""
    return bytes_field(FEATURES, b"".join(features))


def feature(name: str, value: bytes | float | int) -> bytes:
    """A feature whose list has this one value."""
    if isinstance(value, bytes):
        return _feature(name, BYTES_LIST, value)
    if isinstance(value, float):
        return _feature(name, FLOAT_LIST, struct.pack("<f", value))
    return _feature(name, INT64_LIST, varint(value))


def _feature(name: str, kind: int, contents: bytes) -> bytes:
    value = bytes_field(kind, bytes_field(LIST_VALUE, contents))
    return bytes_field(FEATURE, bytes_field(KEY, name.encode()) + bytes_field(VALUE, value))


def serialize(
    rows: Rows, game_id: int, spec: GameSpec, holdout: bool, texts: Mapping[int, str] | None = None
) -> Iterator[bytes]:
    """One game's rows as serialized examples. A target that is NaN is left out.

    `texts` has the positions of some rows, by index, as people read them.
    """
    shared = _shared_features(spec, holdout) + feature("game", int(game_id))
    columns = [_features_of_column(rows, name, spec) for name in shapes_of(spec) if len(rows)]
    shown = {
        index: feature(POSITION, text.encode(errors="replace"))
        for index, text in (texts or {}).items()
    }
    for index, features in enumerate(zip(*columns, strict=True)):
        yield example((shared, *features, shown.get(index, b"")))


def encode_game(
    rows: Rows, game_id: int, spec: GameSpec, holdout: bool, texts: Mapping[int, str] | None = None
) -> tfrecord_writer.Part:
    return tfrecord_writer.encode(serialize(rows, game_id, spec, holdout, texts))


@functools.cache
def _shared_features(spec: GameSpec, holdout: bool) -> bytes:
    features = [
        feature("format_version", FORMAT_VERSION),
        feature("feature_set", spec.plane_set.encode()),
        feature("holdout", int(holdout)),
    ]
    if spec.has_one_player:
        features.append(feature("players", 1))
    if spec.name != GO:  # Go's shapes follow from the lengths, as in Minigo's records.
        shapes = shapes_of(spec).items()
        layout = {n: [column_of(n, spec).stored_type, shape] for n, shape in shapes if shape}
        features.append(feature(LAYOUT, json.dumps(layout).encode()))
    return b"".join(features)


def _features_of_column(rows: Rows, name: str, spec: GameSpec) -> list[bytes]:
    """The column's feature for each position, or no bytes where it is absent."""
    column, values = column_of(name, spec), rows[name].reshape(len(rows), -1)
    with np.errstate(invalid="ignore"):  # What a NaN is cast to is never stored.
        stored = np.ascontiguousarray(values, column.stored_type).view(np.uint8)
    data, size = stored.tobytes(), stored.shape[1]
    start = _start_of_feature(name, size)
    features = [start + data[offset : offset + size] for offset in range(0, len(data), size)]
    if values.dtype != column.stored_type or not column.is_array:  # Only these can be absent.
        for index in np.flatnonzero(np.isnan(values[:, 0])):
            features[index] = b""
    return features


@functools.cache
def _start_of_feature(name: str, size: int) -> bytes:
    """All that comes before a value of `size` bytes."""
    kind = BYTES_LIST if COLUMNS[name].is_array else FLOAT_LIST
    return _feature(name, kind, bytes(size))[:-size]
