"""The record format: ZLIB TFRecords of `tf.train.Example`, Minigo's features with ours beside."""

import json
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from dual_net import go_spec
from dual_net.data.schema import COLUMNS, Rows, shapes_of
from dual_net.spec import GameSpec
from dual_net.support import files
from dual_net.support.file_system import AnyPath
from dual_net.support.tf import Tensor, plain_errors, tf

FORMAT_VERSION = 1
LAYOUT = "layout"  # A feature that gives the type and shape of those stored as bytes, as JSON.
ABSENT_INT8 = 127  # Stands in for NaN while a missing array of int8 is parsed; never stored.


@plain_errors()
def write_examples(path: AnyPath, examples: Iterable[bytes]) -> None:
    # The fastest level: the loop writes on the learner's core.
    options = tf.io.TFRecordOptions("ZLIB", compression_level=1)
    with (
        files.replacing(path) as temporary,
        tf.io.TFRecordWriter(str(temporary), options) as writer,
    ):
        for example in examples:
            writer.write(example)


def serialize(rows: Rows, game_id: int, spec: GameSpec, holdout: bool) -> Iterator[bytes]:
    """One game's rows as serialized examples. A target that is NaN is left out."""
    shapes, shared = shapes_of(spec), _shared_features(game_id, spec, holdout)
    arrays = {name: _stored_arrays(rows, name) for name in shapes if COLUMNS[name].is_array}
    numbers = {name: rows[name].tolist() for name in shapes if name not in arrays}
    for index in range(len(rows)):
        example = tf.train.Example()
        example.CopyFrom(shared)
        feature = example.features.feature
        for name, stored in arrays.items():
            if stored[index] is not None:
                feature[name].bytes_list.value.append(stored[index])
        for name, values in numbers.items():
            if not math.isnan(values[index]):
                feature[name].float_list.value.append(values[index])
        yield example.SerializeToString()


def _shared_features(game_id: int, spec: GameSpec, holdout: bool) -> Any:
    example = tf.train.Example()
    feature = example.features.feature
    feature["format_version"].int64_list.value.append(FORMAT_VERSION)
    feature["feature_set"].bytes_list.value.append(spec.plane_set.encode())
    feature["holdout"].int64_list.value.append(int(holdout))
    feature["game"].int64_list.value.append(game_id)
    if spec.name != go_spec.NAME:  # Go's shapes follow from the lengths, as in Minigo's records.
        shapes = shapes_of(spec).items()
        layout = {name: [COLUMNS[name].stored_type, shape] for name, shape in shapes if shape}
        feature[LAYOUT].bytes_list.value.append(json.dumps(layout).encode())
    return example


def _stored_arrays(rows: Rows, name: str) -> list[bytes | None]:
    """A column's bytes for each position, or None where it is absent."""
    values, stored_type = rows[name], COLUMNS[name].stored_type
    if values.dtype == stored_type:
        return [array.tobytes() for array in values]
    is_absent = np.isnan(values[:, 0]).tolist()
    stored = np.nan_to_num(values.astype(np.float32)).astype(stored_type)
    return [None if absent else a.tobytes() for a, absent in zip(stored, is_absent, strict=True)]


def feature_to_parse(name: str, shape: Sequence[int]) -> Any:
    """How TensorFlow is to read one of the schema's columns, and what stands in if it is absent."""
    column = COLUMNS[name]
    if not column.is_array:
        return tf.io.FixedLenFeature([], tf.float32, column.absent)
    if column.absent is None:
        return tf.io.FixedLenFeature([], tf.string)
    filler = ABSENT_INT8 if math.isnan(column.absent) else column.absent
    return tf.io.FixedLenFeature(
        [], tf.string, np.full(shape, filler, column.stored_type).tobytes()
    )


def parse(serialized: Tensor, spec: GameSpec) -> dict[str, Tensor]:
    """A batch of serialized examples as the schema's columns, and `holdout`."""
    shapes = shapes_of(spec)
    features = {name: feature_to_parse(name, shape) for name, shape in shapes.items()}
    features["holdout"] = tf.io.FixedLenFeature([], tf.int64, 0)
    batch: dict[str, Tensor] = tf.io.parse_example(serialized, features)
    for name, shape in shapes.items():
        if COLUMNS[name].is_array:
            values = tf.io.decode_raw(batch[name], COLUMNS[name].stored_type)
            values = tf.reshape(values, [tf.size(serialized), *shape])
            batch[name] = with_nan_where_absent(values) if values.dtype == tf.int8 else values
    return batch


def with_nan_where_absent(values: Tensor) -> Tensor:
    return tf.where(tf.equal(values, ABSENT_INT8), math.nan, tf.cast(values, tf.float32))
