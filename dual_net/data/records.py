"""Parses serialized examples in a TensorFlow graph. `serialization` makes them."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from dual_net.data.schema import COLUMNS, column_of, shapes_of
from dual_net.spec import GameSpec
from kosumi_support.tf import Tensor, tf

ABSENT_INT8 = 127  # Stands in for NaN while a missing array of int8 is parsed; never stored.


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
            values = tf.io.decode_raw(batch[name], column_of(name, spec).stored_type)
            values = tf.reshape(values, [tf.size(serialized), *shape])
            batch[name] = with_nan_where_absent(values) if values.dtype == tf.int8 else values
    return batch


def with_nan_where_absent(values: Tensor) -> Tensor:
    return tf.where(tf.equal(values, ABSENT_INT8), math.nan, tf.cast(values, tf.float32))
