"""Named NumPy arrays to record files and back, for users' own data."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from dual_net.data import (
    input_fn,
    record_files,
    records,
    serialization,
    tfrecord_reader,
    tfrecord_writer,
)
from dual_net.data.schema import COLUMNS, FORMAT_VERSION, LAYOUT
from kosumi_support import files
from kosumi_support.errors import UserError
from kosumi_support.file_system import AnyPath
from kosumi_support.public import public
from kosumi_support.tf import Tensor, tf
from kosumi_support.types import Array


@public
def write_records(path: files.PathLike, arrays: Mapping[str, Any], x_type: str = "uint8") -> int:
    """Writes one example for each index along the arrays' first axis, and returns their number.

    A number becomes a float or int64 feature, text becomes bytes, and an array its raw bytes.
    An ownership of NaN is absent, and is left out of its example. A game with numbers needs an
    `x_type` of float32.
    """
    if x_type not in ("uint8", "float32"):
        raise UserError(f"x_type must be uint8 or float32, not {x_type!r}.")
    types = {name: column.stored_type for name, column in COLUMNS.items()} | {"x": x_type}
    columns = {name: np.asarray(values) for name, values in arrays.items()}
    lacks_ownership = _rows_of_nan(columns.get("ownership"))
    if lacks_ownership:
        columns["ownership"] = np.nan_to_num(columns["ownership"])
    columns = {name: _storable(name, column, types.get(name)) for name, column in columns.items()}
    lengths = {name: len(column) for name, column in columns.items()}
    if len(set(lengths.values())) != 1 or 0 in lengths.values():
        raise UserError(f"The arrays must all have one length, above zero, not {lengths}.")
    count = max(lengths.values())
    layout = {n: [c.dtype.name, c.shape[1:]] for n, c in columns.items() if _is_raw(c)}
    columns[LAYOUT] = np.broadcast_to(json.dumps(layout), count)
    columns.setdefault("format_version", np.broadcast_to(FORMAT_VERSION, count))

    def examples() -> Iterator[bytes]:
        for index in range(count):
            yield serialization.example(
                serialization.feature(name, _value_at(column, index))
                for name, column in columns.items()
                if not (name == "ownership" and index in lacks_ownership)
            )

    tfrecord_writer.write(files.path_of(path), [tfrecord_writer.encode(examples())])
    return count


def _rows_of_nan(ownership: Array | None) -> set[int]:
    if ownership is None or ownership.dtype.kind != "f" or ownership.ndim < 2:
        return set()
    is_nan, points = np.isnan(ownership), tuple(range(1, ownership.ndim))
    if (is_nan.any(points) != is_nan.all(points)).any():
        raise UserError("An example's ownership must be NaN at every point, or at none.")
    return set(np.flatnonzero(is_nan.all(points)).tolist())


def _storable(name: str, column: Array, stored_type: str | None) -> Array:
    is_text = column.dtype.kind in "SU"
    if name == LAYOUT or column.ndim == 0 or not (column.dtype.kind in "biuf" or is_text):
        raise UserError(f"{name} cannot be stored: give an array of numbers or text, not {LAYOUT}.")
    if is_text and column.ndim > 1:
        raise UserError(f"{name} cannot be stored: text takes one string for each example.")
    if name in COLUMNS and not COLUMNS[name].is_array:
        if column.size != len(column):
            raise UserError(f"{name} cannot be stored: it takes one number for each example.")
        column = column.ravel()
    dtype = stored_type or column.dtype
    stored: Array = column.astype(np.dtype(dtype).newbyteorder("<"), copy=False)
    if stored.dtype.kind in "iu" and not np.array_equal(stored, column):
        raise UserError(f"{name} is stored as {dtype}, which cannot hold these values.")
    return stored


def _is_raw(column: Array) -> bool:
    """Whether to store it as bytes, because no float or int64 feature would hold it exactly."""
    return column.ndim > 1 or column.dtype.name in ("float64", "uint64")


def _value_at(column: Array, index: int) -> bytes | float | int:
    value = column[index]
    if _is_raw(column):
        return bytes(value.tobytes())
    if column.dtype.kind in "SU":
        return value.encode() if isinstance(value, str) else bytes(value)
    return float(value) if column.dtype.kind == "f" else int(value)


@public
def read_records(tf_records: files.Paths, features: Sequence[str]) -> input_fn.Dataset:
    """A streaming Dataset with a dict of the chosen features for each example, in order.

    If any example lacks its ownership, that feature comes as float32, with NaN where it is absent.
    """
    paths, specs = [], []
    for path in record_files.find(tf_records):
        with tfrecord_reader.skipping_damage():
            specs.append(_specs(path, record_files.scan(path)[0], features))
            paths.append(path)
    if not paths:
        raise UserError(
            f"No record file in {files.describe(tf_records)} can be read. "
            "Check that they are TFRecord files."
        )
    for path, other in zip(paths, specs, strict=True):
        if other != specs[0]:
            raise UserError(f"{paths[0]} and {path} differ in the features' types or shapes.")
    lists, layout = specs[0]

    has_gaps = "ownership" in layout and any(map(_lacks_some_ownership, paths))

    def parse(batch: Tensor) -> dict[str, Tensor]:
        parsed: dict[str, Tensor] = tf.io.parse_example(batch, lists)
        for name, (dtype, shape) in layout.items():
            parsed[name] = tf.reshape(_decode(parsed[name], dtype), [-1, *shape])
        if has_gaps:
            parsed["ownership"] = records.with_nan_where_absent(parsed["ownership"])
        return parsed

    serialized = tf.data.TFRecordDataset([str(path) for path in paths], "ZLIB")
    return serialized.batch(256).map(parse).unbatch()


def _lacks_some_ownership(path: AnyPath) -> bool:
    examples = (record_files.features_of(record, path) for record in tfrecord_reader.records(path))
    return any("ownership" not in example for example in examples)


def _decode(raw: Tensor, dtype: str) -> Tensor:
    if dtype in ("uint32", "uint64"):  # decode_raw knows only their signed twins.
        return tf.bitcast(tf.io.decode_raw(raw, dtype[1:]), dtype)
    return tf.io.decode_raw(raw, dtype)


def _specs(
    path: AnyPath, example: Mapping[str, list[Any]], names: Sequence[str]
) -> tuple[dict[str, Any], dict[str, Any]]:
    layout = {n: kind for n, kind in record_files.raw_layout(example).items() if n in names}
    holds_positions = record_files.positions_in(example) is not None
    lists = {}
    for name in names:
        is_number = name in COLUMNS and not COLUMNS[name].is_array and name not in layout
        if holds_positions and is_number:
            lists[name] = records.feature_to_parse(name, ())
        elif name == "ownership" and name in layout:
            lists[name] = records.feature_to_parse(name, layout[name][1])
        elif values := example.get(name):
            dtype = {bytes: tf.string, float: tf.float32, int: tf.int64}[type(values[0])]
            lists[name] = tf.io.FixedLenFeature([len(values)] if len(values) > 1 else [], dtype)
        else:
            raise UserError(f"{path} has no feature {name!r}. It has: {', '.join(example)}.")
    return lists, layout
