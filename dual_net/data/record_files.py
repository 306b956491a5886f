"""Finds record files, and checks that they are whole and fit the network, before any work."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from google.protobuf.message import DecodeError

from dual_net import features
from dual_net.data import records, tfrecord
from dual_net.data.tfrecord import DamagedFile
from dual_net.settings import NetworkSettings
from dual_net.support import checks, files
from dual_net.support.errors import UserError
from dual_net.support.file_system import AnyPath
from dual_net.support.tf import tf


@dataclass(frozen=True)
class RecordFile:
    path: AnyPath
    examples: int
    holdout: bool


def find(sources: files.Paths) -> list[AnyPath]:
    paths = files.find(sources, tfrecord.is_record_name)
    if not paths:
        raise UserError(
            f"There are no record files (*.tfrecord.zz) in {files.describe(sources)}. "
            "selfplay and convert write them; a holdout needs --holdout_dir and enough games."
        )
    return paths


def features_of(record: bytes, path: AnyPath) -> Any:
    try:
        return tf.train.Example.FromString(record).features.feature
    except DecodeError:
        raise DamagedFile(path, "its records are not tf.train.Example") from None


def feature_values(record: bytes, path: AnyPath) -> dict[str, Any]:
    """An example's features as lists of bytes, floats or integers."""
    return {
        name: list(getattr(feature, feature.WhichOneof("kind") or "bytes_list").value)
        for name, feature in sorted(features_of(record, path).items())
    }


def layout(example: Mapping[str, list[Any]]) -> tuple[int, int, str] | None:
    """The board size, planes and feature set of a Go example, or None for any other."""
    x, pi, name = (next(iter(example.get(key, [])), b"") for key in ("x", "pi", "feature_set"))
    if not (x and pi and all(isinstance(value, bytes) for value in (x, pi, name))):
        return None
    size = math.isqrt(len(pi) // 4)
    if len(pi) != 4 * (size**2 + 1) or len(x) % size**2:
        return None
    planes = len(x) // size**2
    unnamed = features.AGZ if planes == features.PLANES[features.AGZ] else ""
    return size, planes, name.decode(errors="replace") or unnamed


def scan(path: AnyPath) -> tuple[dict[str, Any], int]:
    """The first example of a whole record file, and how many it has."""
    stream = tfrecord.records(path)
    first = next(stream, None)
    if first is None:
        raise DamagedFile(path, "it has no examples")
    count = 1 + sum(1 for _ in stream)
    if tfrecord.compression_of(path) != "ZLIB":
        raise UserError(f"{path} is not compressed with ZLIB. Write it again with that option.")
    example = feature_values(first, path)
    version = next(iter(example.get("format_version", [])), 1)
    checks.check_version(version, records.FORMAT_VERSION, path)
    return example, count


def check(path: AnyPath, network: NetworkSettings) -> RecordFile:
    example, count = scan(path)
    _check_fit(path, layout(example), network)
    return RecordFile(path, count, any(example.get("holdout", [])))


def _check_fit(path: AnyPath, found: tuple[int, int, str] | None, network: NetworkSettings) -> None:
    if found is None:
        raise UserError(f"{path} has no Go positions (x and pi). `inspect` shows what it holds.")
    size, planes, name = found
    if (size, size, planes) == network.input_shape and name in (network.features, ""):
        return
    way_out = f"A network bootstrapped with --board_size {size} --features {name} would fit."
    raise UserError(
        f"{path} holds {size}x{size} positions with {name or planes} planes, but the network is "
        f"{network.board_size}x{network.board_size} with {network.features} planes. "
        + (way_out if name in features.PLANES else "This release has no such feature set.")
    )


def intact(paths: Iterable[AnyPath], network: NetworkSettings) -> Iterator[RecordFile]:
    """The files that are whole. Each of the others is named in a warning."""
    for path in paths:
        with tfrecord.skipping_damage():
            yield check(path, network)
