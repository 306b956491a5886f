"""Numbers as training goes: running means, and curves for TensorBoard."""

import time
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from dual_net.support import file_system, files
from dual_net.support.file_system import AnyPath
from dual_net.support.tf import plain_errors, tf, tf1


class Curves:
    """Writes numbers for TensorBoard at once, so that a full disk is an error of the caller's."""

    def __init__(self, directory: AnyPath) -> None:
        file_system.make_dirs(directory)
        name = f"events.out.tfevents.{int(time.time())}.{files.unique_name()}"
        self._path = directory / name
        self._writer: Any = None

    @plain_errors()
    def add(self, values: Mapping[str, float], step: int) -> None:
        if self._writer is None:
            self._writer = tf.io.TFRecordWriter(str(self._path))
            self._write(file_version="brain.Event:2")
        points = [tf1.Summary.Value(tag=name, simple_value=value) for name, value in values.items()]
        self._write(summary=tf1.Summary(value=points), step=step)

    def _write(self, **event: Any) -> None:
        self._writer.write(tf1.Event(wall_time=time.time(), **event).SerializeToString())
        self._writer.flush()


class Means:
    """Running means of named numbers."""

    def __init__(self) -> None:
        self._sums: dict[str, float] = defaultdict(float)
        self._count = 0

    def add(self, values: Mapping[str, float]) -> None:
        self._count += 1
        for name, value in values.items():
            self._sums[name] += value

    def take(self) -> dict[str, float]:
        """The means since the last call."""
        means = {name: total / self._count for name, total in self._sums.items()}
        self._sums.clear()
        self._count = 0
        return means
