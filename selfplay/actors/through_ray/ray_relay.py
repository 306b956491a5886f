"""Talks to Ray from a process of its own, the relay, which passes models out and games back.

When the head or the local node is lost, Ray blocks the process that is connected to it, and then
ends that process from native code. The driver must outlive this, to save its work and say what
happened, so it never connects.
"""

import contextlib
import functools
import itertools
import logging
import logging.handlers
import queue
import time
from collections.abc import Iterator
from typing import Any, Self

from kosumi_support.errors import RunError
from selfplay.actors.messages import Assignment, FinishedGame, Instruction, Usage
from selfplay.actors.pool import Pool, WorkerLost
from selfplay.actors.through_ray.ray_cluster import Cluster
from selfplay.actors.worker import Inbox
from selfplay.settings import WorkerSettings

log = logging.getLogger("kosumi")

CONNECTED, HEARTBEAT = "connected", "heartbeat"  # The relay's messages about itself.
HEARTBEAT_SECONDS = 1.0
SILENCE_SECONDS = 120.0  # For a frozen head. Ray itself gives up on a dead one after a minute.
POLL_SECONDS = 0.05  # Between two looks at the inbox.
MOST_AT_ONCE = 256  # A large cluster sends faster than the driver reads, which has other work too.


class Relay:
    """The driver's end. It is connected once it is made, and serves one order."""

    def __init__(
        self, cluster: Cluster, worker_settings: WorkerSettings, device: str, board_size: int
    ) -> None:
        self._address = cluster.address
        job = functools.partial(_relay, cluster, worker_settings, device, board_size)
        self._process = Pool([job], silence_seconds=SILENCE_SECONDS)
        try:
            while CONNECTED not in self._messages(HEARTBEAT_SECONDS):
                pass
        except BaseException:
            self.close()
            raise

    def start(self, assignment: Assignment, numbers: range) -> Self:
        self._send((assignment, numbers))
        return self

    def __bool__(self) -> bool:
        return bool(self._process)

    def broadcast(self, message: Instruction) -> None:
        self._send(message)

    def receive(self, timeout: float) -> Iterator[FinishedGame | Usage]:
        """The results that have come, after waiting up to `timeout` for the first."""
        return (message for message in self._messages(timeout) if message != HEARTBEAT)

    def close(self) -> None:
        """A Ray that the relay started ends with it, and any other cluster ends its actors."""
        self._process.close()

    def _send(self, message: Any) -> None:
        # `receive` reports a lost relay, after it has handed over the games that did arrive.
        with contextlib.suppress(WorkerLost):
            self._process.broadcast(message)

    def _messages(self, timeout: float) -> Iterator[Any]:
        try:
            for message in itertools.islice(self._process.receive(timeout), MOST_AT_ONCE):
                if isinstance(message, logging.LogRecord):
                    log.log(message.levelno, "%s", message.getMessage())
                else:
                    yield message
        except WorkerLost:
            raise cluster_lost(self._address) from None


def cluster_lost(address: str) -> RunError:
    return RunError(
        f"The Ray cluster at {address} was lost: its head, or its node on this machine, no longer "
        "answers. Finished work is saved. Check the cluster, and run the command again."
    )


def _relay(
    cluster: Cluster, worker_settings: WorkerSettings, device: str, board_size: int, inbox: Inbox
) -> Iterator[Any]:
    """The relay's job. What it logs goes to the driver, which owns the display."""
    records: queue.SimpleQueue[logging.LogRecord] = queue.SimpleQueue()
    log.handlers, log.propagate = [logging.handlers.QueueHandler(records)], False
    log.setLevel(logging.INFO)
    cluster.connect()
    import ray  # Only now, because it reads its environment as it is imported.

    try:
        for message in _play(worker_settings, device, board_size, inbox):
            yield from _drain(records)
            yield message
    except ray.exceptions.RayError as error:
        raise RunError(f"{cluster_lost(cluster.address)} Ray says: {error}") from None
    finally:
        yield from _drain(records)


def _play(
    worker_settings: WorkerSettings, device: str, board_size: int, inbox: Inbox
) -> Iterator[Any]:
    from selfplay.actors.through_ray.ray_placement import Placement
    from selfplay.actors.through_ray.ray_pool import RayPool

    placement = Placement(worker_settings, device, board_size)
    yield CONNECTED
    pool = RayPool(placement, *inbox.get())
    beat_at = time.monotonic()
    while pool:
        for message in _drain(inbox):
            pool.broadcast(message)
        yield from pool.receive(POLL_SECONDS)
        if time.monotonic() - beat_at > HEARTBEAT_SECONDS:
            yield HEARTBEAT
            beat_at = time.monotonic()


def _drain(messages: "queue.Queue[Any] | queue.SimpleQueue[Any]") -> Iterator[Any]:
    while not messages.empty():
        yield messages.get()
