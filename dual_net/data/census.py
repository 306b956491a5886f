"""Says what is in record files, ours or anyone's."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from dual_net.data import record_files, schema, tfrecord_reader
from dual_net.data.tfrecord_reader import DamagedFile
from kosumi_support.errors import UserError
from kosumi_support.file_system import AnyPath
from kosumi_support.types import Array

log = logging.getLogger("kosumi")

LIST_TYPES = {"bytes_list": "bytes", "float_list": "float32", "int64_list": "int64"}
SAMPLE_INDEX = 20  # Far enough into a game to show some stones.
MAX_FEATURES = 10_000


@dataclass
class Census:
    files: int = 0
    examples: int = 0
    holdout_examples: int = 0
    # By (name, type, shape): the examples that have it.
    features: Counter[tuple[str, str, tuple[int, ...]]] = field(default_factory=Counter)
    outcomes: Counter[float | None] = field(default_factory=Counter)
    positions: Counter[record_files.Positions] = field(default_factory=Counter)
    compressions: Counter[str] = field(default_factory=Counter)
    sample: tuple[Array, str] | None = None  # A position's planes, and the name of their set.
    text: str | None = None  # A position as its game writes it.
    damaged: list[str] = field(default_factory=list)

    def add(self, other: "Census") -> None:
        self.sample, self.text = self.sample or other.sample, self.text or other.text
        for name, value in vars(other).items():
            if name not in ("sample", "text"):
                setattr(self, name, getattr(self, name) + value)


def take_census(paths: Sequence[AnyPath]) -> Census:
    total = Census()
    for path in paths:
        try:
            total.add(_count(path))
        except DamagedFile as damage:
            if len(paths) == 1:
                raise
            log.warning("%s Skipped.", damage)
            total.damaged.append(str(path))
    return total


def _count(path: AnyPath) -> Census:
    found = Census(files=1)
    raw: Mapping[str, tuple[str, tuple[int, ...]]] = {}
    for index, record in enumerate(tfrecord_reader.records(path)):
        if index <= SAMPLE_INDEX:
            example = record_files.feature_values(record, path)
            raw, positions = record_files.raw_layout(example), record_files.positions_in(example)
            if positions:
                planes = np.frombuffer(example["x"][0], positions.plane_type)
                found.sample = planes.reshape(positions.input_shape), positions.plane_set
        _add_example(found, record_files.features_of(record, path), raw)
        if positions:
            found.positions[positions] += 1
    found.compressions[tfrecord_reader.compression_of(path) or "none"] += 1
    return found


def _add_example(
    found: Census, features: Any, raw: Mapping[str, tuple[str, tuple[int, ...]]]
) -> None:
    found.examples += 1
    for name, feature in features.items():
        kind = feature.WhichOneof("kind") or "bytes_list"
        dtype, shape = raw.get(name) or (LIST_TYPES[kind], [len(getattr(feature, kind).value)])
        found.features[name, dtype, tuple(shape)] += 1
    if len(found.features) > MAX_FEATURES:
        raise UserError(f"The records have more than {MAX_FEATURES} features and shapes.")
    if not found.text and schema.POSITION in features:
        found.text = b"".join(features[schema.POSITION].bytes_list.value).decode(errors="replace")
    found.holdout_examples += "holdout" in features and any(features["holdout"].int64_list.value)
    outcomes = features["outcome"].float_list.value if "outcome" in features else []
    is_known = outcomes and not np.isnan(outcomes[0])
    found.outcomes[float(np.sign(outcomes[0])) if is_known else None] += 1
