"""Numbers as training goes: running means, and curves for TensorBoard."""

import threading
from collections import defaultdict
from collections.abc import Mapping

import tensorboard.summary

from kosumi_support import file_system
from kosumi_support.errors import DISK_ADVICE
from kosumi_support.file_system import AnyPath
from kosumi_support.tf import plain_errors


class Curves:
    """Writes numbers for TensorBoard. Close it, since it holds a thread and an event file."""

    def __init__(self, directory: AnyPath) -> None:
        self._directory = directory
        self._writer: tensorboard.summary.Writer | None = None

    @plain_errors(DISK_ADVICE)
    def add(self, values: Mapping[str, float], step: int) -> None:
        """Waits until the values are written, so that a full disk is raised here."""
        if self._writer is None:  # Opened late, so that a run without points leaves no file.
            file_system.make_dirs(self._directory)
            self._writer = tensorboard.summary.Writer(str(self._directory))
        for name, value in values.items():
            self._writer.add_scalar(name, value, step)
        self._writer.flush()

    @plain_errors(DISK_ADVICE)
    def close(self) -> None:
        writer, self._writer = self._writer, None
        if writer is not None:
            writer.close()


def _report_unless_from_writer(failure: threading.ExceptHookArgs) -> None:
    """The writer's thread hands its error to `Curves.add`, but would also print a traceback."""
    is_from_writer = type(failure.thread).__module__.startswith("tensorboard.summary.")
    if not is_from_writer:
        _report_thread_failure(failure)


_report_thread_failure = threading.excepthook
threading.excepthook = _report_unless_from_writer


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
