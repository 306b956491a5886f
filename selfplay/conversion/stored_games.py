"""Knows which games the directories of `convert` hold already, so that none is stored twice.

The records themselves are the only account. So it is right after a kill, after files were deleted
or copied in, and for records that an earlier release wrote.

A game is known by its examples. Its id would not do, since that changes with the seed, and is the
same for games that have the same moves but another result or komi.
"""

import bisect
import hashlib
import itertools
import logging
import math
from array import array
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from dual_net.data import tfrecord_reader
from dual_net.data.schema import Rows
from dual_net.spec import GameSpec
from kosumi_support import files
from kosumi_support.file_system import AnyPath
from kosumi_support.progress import Progress

log = logging.getLogger("kosumi")

BUCKETS = 1024  # Each is sorted, and with so many, inserting into one moves few fingerprints.


class StoredGames:
    """A set of games that takes 8 bytes for each, where Python's own would take about 70."""

    def __init__(self) -> None:
        self._buckets = [array("Q") for _ in range(BUCKETS)]

    def __contains__(self, fingerprint: int) -> bool:
        bucket = self._buckets[fingerprint % BUCKETS]
        index = bisect.bisect_left(bucket, fingerprint)
        return index < len(bucket) and bucket[index] == fingerprint

    def add(self, fingerprint: int) -> None:
        if fingerprint not in self:
            bisect.insort(self._buckets[fingerprint % BUCKETS], fingerprint)


class _Example(NamedTuple):
    planes: bytes
    policy: bytes
    outcome: float | None


def read(directories: Iterable[AnyPath], spec: GameSpec) -> StoredGames:
    """The games in the record files under these directories, which need not exist."""
    stored, progress = StoredGames(), Progress()
    paths = (path for directory in directories for path in files.walk(directory))
    for number, path in enumerate(filter(tfrecord_reader.is_record_name, paths), 1):
        # Training skips the whole of a damaged file, so none of its games counts as stored.
        with tfrecord_reader.skipping_damage():
            for fingerprint in array("Q", _fingerprints_in(path, spec)):
                stored.add(fingerprint)
        if progress.is_due():
            log.info("Looked for stored games in %d record files so far", number)
    return stored


def fingerprint_of(rows: Rows) -> int:
    """The same number as the game will have when its records are read."""
    columns = zip(rows["x"], rows["pi"], rows["outcome"].tolist(), strict=True)
    return _fingerprint(
        _Example(planes.tobytes(), policy.tobytes(), None if math.isnan(outcome) else outcome)
        for planes, policy, outcome in columns
    )


def _fingerprint(examples: Iterable[_Example]) -> int:
    """An example that repeats counts once, since a file does not show where a copy begins."""
    digest = hashlib.blake2b(digest_size=8)
    for planes, policy, outcome in dict.fromkeys(examples):
        digest.update(planes + policy + repr(outcome).encode())
    return int.from_bytes(digest.digest())


def _fingerprints_in(path: AnyPath, spec: GameSpec) -> Iterator[int]:
    from dual_net.data import record_files  # It needs TensorFlow, which --help does not.

    def game_of(features: Any) -> tuple[object, ...]:
        """Neighbours with the same moves share an id, and differ in their result or their komi."""
        example = _example_of(features)
        komi = [example.planes[number.plane : number.plane + 1] for number in spec.number_planes]
        return list(features["game"].int64_list.value), example.outcome, komi

    examples = (record_files.features_of(record, path) for record in tfrecord_reader.records(path))
    # Other programs' records have no ids, so they hold no game that `convert` wrote.
    with_ids = (features for features in examples if "game" in features)
    for _, game in itertools.groupby(with_ids, game_of):
        yield _fingerprint(map(_example_of, game))


def _example_of(features: Any) -> _Example:
    planes, policy = (b"".join(features[name].bytes_list.value) for name in ("x", "pi"))
    return _Example(planes, policy, next(iter(features["outcome"].float_list.value), None))
