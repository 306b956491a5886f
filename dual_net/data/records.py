"""The record format: ZLIB TFRecords of `tf.train.Example`, Minigo's features with ours beside."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from dual_net.data.schema import SCALAR_TARGETS, Rows, Shape
from dual_net.support import files
from dual_net.support.file_system import AnyPath
from dual_net.support.tf import Tensor, plain_errors, tf

FORMAT_VERSION = 1
NO_OWNERSHIP = 127  # Stands in for a missing feature while parsing; never stored.


@plain_errors()
def write_examples(path: AnyPath, examples: Iterable[bytes]) -> None:
    # The fastest level: the loop writes on the trainer's core.
    options = tf.io.TFRecordOptions("ZLIB", compression_level=1)
    with (
        files.replacing(path) as temporary,
        tf.io.TFRecordWriter(str(temporary), options) as writer,
    ):
        for example in examples:
            writer.write(example)


def serialize(rows: Rows, game_id: int, feature_set: str, holdout: bool) -> Iterator[bytes]:
    """One game's rows as serialized examples. An absent target is left out."""
    shared = tf.train.Example()
    feature = shared.features.feature
    feature["format_version"].int64_list.value.append(FORMAT_VERSION)
    feature["feature_set"].bytes_list.value.append(feature_set.encode())
    feature["holdout"].int64_list.value.append(int(holdout))
    feature["game"].int64_list.value.append(game_id)
    scalars = {name: rows[name].tolist() for name in (*SCALAR_TARGETS, "weight")}
    planes, policies = rows["x"], rows["pi"]
    is_owned = ~np.isnan(rows["ownership"][:, 0])
    ownership = np.nan_to_num(rows["ownership"].astype(np.float32)).astype(np.int8)
    for index in range(len(rows)):
        example = tf.train.Example()
        example.CopyFrom(shared)
        feature = example.features.feature
        feature["x"].bytes_list.value.append(planes[index].tobytes())
        feature["pi"].bytes_list.value.append(policies[index].tobytes())
        if is_owned[index]:
            feature["ownership"].bytes_list.value.append(ownership[index].tobytes())
        for name, values in scalars.items():
            if not math.isnan(values[index]):
                feature[name].float_list.value.append(values[index])
        yield example.SerializeToString()


def parse(serialized: Tensor, input_shape: Shape) -> dict[str, Tensor]:
    """A batch of serialized examples as the columns of `rows.row_type`, and `holdout`."""
    points = input_shape[0] * input_shape[1]

    def one(dtype: Any, default: Any = None) -> Any:
        return tf.io.FixedLenFeature([], dtype, default)

    def decode(name: str, dtype: Any, shape: tuple[int, ...]) -> Tensor:
        values = tf.io.decode_raw(batch[name], dtype)
        return tf.reshape(values, [tf.size(serialized), *shape])

    batch: dict[str, Tensor] = tf.io.parse_example(
        serialized,
        {
            "x": one(tf.string),
            "pi": one(tf.string, bytes(4 * (points + 1))),
            "ownership": one(tf.string, bytes([NO_OWNERSHIP] * points)),
            **{name: one(tf.float32, math.nan) for name in SCALAR_TARGETS},
            "weight": one(tf.float32, 1.0),
            "holdout": one(tf.int64, 0),
        },
    )
    return batch | {
        "x": decode("x", tf.uint8, input_shape),
        "pi": decode("pi", tf.float32, (points + 1,)),
        "ownership": with_nan_where_absent(decode("ownership", tf.int8, (points,))),
    }


def with_nan_where_absent(ownership: Tensor) -> Tensor:
    return tf.where(tf.equal(ownership, NO_OWNERSHIP), math.nan, tf.cast(ownership, tf.float32))
