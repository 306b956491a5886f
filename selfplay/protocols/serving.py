"""What an engine's server needs in any protocol: its input, its output and its device."""

import contextlib
import os
import queue
import sys
import threading
from collections.abc import Callable, Iterator
from typing import BinaryIO, Generic, TypeVar

from dual_net import gpus
from dual_net.settings import ProcessSettings

MAX_LINE_BYTES = 1 << 16

Request = TypeVar("Request")


def gpu_for(process: ProcessSettings) -> int | None:
    """The small batches of one search are quicker on the CPU, unless the network is large."""
    return 0 if process.device == "gpu" and gpus.for_play(process.device) else None


@contextlib.contextmanager
def own_output() -> Iterator[BinaryIO]:
    """Standard output. Whatever a library prints goes to stderr, and is not taken for protocol."""
    sys.stdout.flush()
    with os.fdopen(os.dup(1), "wb") as output:
        os.dup2(2, 1)
        try:
            yield output
        finally:
            os.dup2(output.fileno(), 1)


def own_input() -> BinaryIO:
    return os.fdopen(os.dup(0), "rb")


class Requests(Generic[Request]):
    """Reads ahead on a thread, so that a long command can see that another has come."""

    def __init__(self, stream: BinaryIO, parse: Callable[[bytes], Request | None]) -> None:
        """`parse` gives None for a line that is to be ignored."""
        self._queue: queue.Queue[Request | None] = queue.Queue(maxsize=1024)
        threading.Thread(target=self._read, args=(stream, parse), daemon=True).start()

    def _read(self, stream: BinaryIO, parse: Callable[[bytes], Request | None]) -> None:
        try:
            while line := stream.readline(MAX_LINE_BYTES + 1):
                if request := parse(line):
                    self._queue.put(request)
                while line and not line.endswith(b"\n"):  # The rest of a line that is too long.
                    line = stream.readline(MAX_LINE_BYTES)
        finally:
            self._queue.put(None)

    def next(self) -> Request | None:
        """Waits for one. None is the end of the input, after which nothing may be asked for."""
        return self._queue.get()

    def waiting(self) -> bool:
        return not self._queue.empty()
