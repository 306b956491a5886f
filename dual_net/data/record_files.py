"""Finds record files, and checks that they are whole and fit the network, before any work."""

import json
import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from google.protobuf.message import DecodeError

from dual_net.data import schema, tfrecord_reader
from dual_net.data.tfrecord_reader import DamagedFile
from dual_net.settings import GO, GO_PLANE_SETS
from dual_net.spec import GameSpec
from kosumi_support import checks, files
from kosumi_support.errors import UserError
from kosumi_support.file_system import AnyPath
from kosumi_support.tf import tf

MINIGO_PLANE_SET, MINIGO_PLANES = "agz", 17  # Minigo's records do not name their planes.


@dataclass(frozen=True)
class RecordFile:
    path: AnyPath
    examples: int
    holdout: bool


def find(sources: files.Paths) -> list[AnyPath]:
    paths = files.find(sources, tfrecord_reader.is_record_name)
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


class Positions(NamedTuple):
    """What kind of positions a file holds."""

    input_shape: tuple[int, ...]
    policy_width: int
    plane_set: str  # Empty if the file does not say.
    plane_type: str = "uint8"

    @property
    def game(self) -> str:
        """A game other than Go gives its planes its own name."""
        return GO if self.plane_set in GO_PLANE_SETS else self.plane_set

    def describe(self) -> str:
        height, width, planes = self.input_shape
        name = str(self.plane_set or planes)
        return f"{width}x{height} {name}" if height * width > 1 else name


def positions_in(example: Mapping[str, list[Any]]) -> Positions | None:
    """None for an example that is no position of any game."""
    x, pi, name = (next(iter(example.get(key, [])), b"") for key in ("x", "pi", "feature_set"))
    if not (x and pi and all(isinstance(value, bytes) for value in (x, pi, name))):
        return None
    moves, plane_set = len(pi) // 4, name.decode(errors="replace")
    dtype, shape = _stated_layout(example).get("x", ("", ()))
    plane_type, bytes_each = ("float32", 4) if dtype == "float32" else ("uint8", 1)
    if len(shape) != 3 or bytes_each * math.prod(shape) != len(x):
        size = math.isqrt(moves)
        fits_go = len(pi) == 4 * (size**2 + 1) and len(x) % size**2 == 0
        if not fits_go:
            return None
        shape = size, size, len(x) // size**2
    has_minigos_shape = shape[2] == MINIGO_PLANES and moves == shape[0] ** 2 + 1
    plane_set = plane_set or (MINIGO_PLANE_SET if has_minigos_shape else "")
    return Positions(shape, moves, plane_set, plane_type)


def _stated_layout(example: Mapping[str, list[Any]]) -> dict[str, tuple[str, tuple[int, ...]]]:
    if "format_version" not in example or schema.LAYOUT not in example:
        return {}
    stated = json.loads(example[schema.LAYOUT][0])
    return {name: (dtype, tuple(shape)) for name, (dtype, shape) in stated.items()}


def raw_layout(example: Mapping[str, list[Any]]) -> dict[str, tuple[str, tuple[int, ...]]]:
    """The type and shape of each feature that holds an array's bytes."""
    positions = positions_in(example)
    shapes = schema.array_shapes(positions.input_shape, positions.policy_width) if positions else {}
    implied = {name: (schema.COLUMNS[name].stored_type, shape) for name, shape in shapes.items()}
    return implied | _stated_layout(example)


def scan(path: AnyPath) -> tuple[dict[str, Any], int]:
    """The first example of a whole record file, and how many it has."""
    stream = tfrecord_reader.records(path)
    first = next(stream, None)
    if first is None:
        raise DamagedFile(path, "it has no examples")
    count = 1 + sum(1 for _ in stream)
    if tfrecord_reader.compression_of(path) != "ZLIB":
        raise UserError(f"{path} is not compressed with ZLIB. Write it again with that option.")
    example = feature_values(first, path)
    version = next(iter(example.get("format_version", [])), 1)
    checks.check_version(version, schema.FORMAT_VERSION, path)
    return example, count


def check(path: AnyPath, spec: GameSpec) -> RecordFile:
    example, count = scan(path)
    _check_fit(path, positions_in(example), spec)
    return RecordFile(path, count, any(example.get("holdout", [])))


def _check_fit(path: AnyPath, found: Positions | None, spec: GameSpec) -> None:
    if found is None:
        raise UserError(f"{path} has no positions (x and pi). `inspect` shows what it holds.")
    has_its_shapes = (found.input_shape, found.policy_width) == (
        spec.input_shape,
        spec.policy_width,
    )
    if has_its_shapes and found.plane_set in (spec.plane_set, ""):
        if found.plane_type == spec.plane_type:
            return
        raise UserError(
            f"{path} stores x as {found.plane_type}, but the network takes {spec.plane_type}. "
            f'Write it again, with x_type="{spec.plane_type}".'
        )
    if found.game not in (spec.name, ""):
        raise UserError(
            f"{path} holds positions of {found.game}, but the network plays {spec.name}. "
            "Give records of the network's own game."
        )
    height, width, planes = found.input_shape
    flags = f"--board_size {width}"
    if found.game == GO:
        flags += f" --features {found.plane_set}"
    raise UserError(
        f"{path} holds {width}x{height} positions with {found.plane_set or planes} planes, but the "
        f"network is {spec.width}x{spec.height} with {spec.plane_set} planes. "
        + (f"A network bootstrapped with {flags} would fit." if found.game else "No network fits.")
    )


def intact(paths: Iterable[AnyPath], spec: GameSpec) -> Iterator[RecordFile]:
    """The files that are whole. Each of the others is named in a warning."""
    for path in paths:
        with tfrecord_reader.skipping_damage():
            yield check(path, spec)
