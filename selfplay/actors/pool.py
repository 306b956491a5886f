"""The driver's side of its worker processes."""

import contextlib
import os
import signal
import socket
import struct
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any, Self

from kosumi_support.errors import RunError
from selfplay.actors.worker import Ended, Job

SILENCE_SECONDS = 600.0
LONGEST_TICK = 2.0  # A longer gap between looks is the driver's own pause, or a laptop's sleep.
SINGLE_THREADED = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
PACKAGES = str(Path(__file__).parents[2])
PROGRAM = (
    "import sys; sys.path.insert(0, sys.argv[1]); from selfplay.actors.worker import serve; "
    "serve(int(sys.argv[2]))"
)


class WorkerLost(RunError):
    """A worker's process has died or fallen silent, without reporting an error."""


@dataclass
class _Worker:
    process: subprocess.Popen[bytes]
    connection: Connection
    silent_seconds: float = 0.0

    def lost(self) -> WorkerLost:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(timeout=1)
        status = self.process.returncode
        if status is None:
            return WorkerLost(f"Worker {self.process.pid} has stopped answering.")
        how = f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
        return WorkerLost(f"Worker {self.process.pid} {how}. Was the machine out of memory?")


class Ticker:
    """Measures a worker's silence in the time that the driver was there to listen."""

    def __init__(self) -> None:
        self._looked_at = time.monotonic()

    def tick(self) -> float:
        before, self._looked_at = self._looked_at, time.monotonic()
        return min(self._looked_at - before, LONGEST_TICK)


class Pool:
    """One process for each job. An error in any of them is raised by `receive`."""

    def __init__(self, jobs: Sequence[Job], silence_seconds: float = SILENCE_SECONDS) -> None:
        self._silence_seconds = silence_seconds
        self._workers: list[_Worker] = []
        self._ticker = Ticker()
        try:
            self._workers.extend(_start() for _ in jobs)
            for worker, job in zip(self._workers, jobs, strict=True):
                _send(worker, job)
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __bool__(self) -> bool:
        """Whether any job is still running."""
        return bool(self._workers)

    def broadcast(self, message: Any) -> None:
        for worker in self._workers:
            _send(worker, message)

    def send(self, worker: int, message: Any) -> None:
        """To one worker. Their numbers hold only as long as no job has ended."""
        _send(self._workers[worker], message)

    def receive(self, timeout: float) -> Iterator[Any]:
        """The results that have come, after waiting up to `timeout` for the first."""
        ready = wait([worker.connection for worker in self._workers], timeout)
        tick = self._ticker.tick()
        for worker in list(self._workers):
            if worker.connection in ready:
                worker.silent_seconds = 0
                yield from self._drain(worker)
            else:
                worker.silent_seconds += tick
                if worker.silent_seconds > self._silence_seconds:
                    raise worker.lost()

    def _drain(self, worker: _Worker) -> Iterator[Any]:
        while worker.connection.poll():
            try:
                message = worker.connection.recv()
            except (EOFError, OSError):
                raise worker.lost() from None
            if isinstance(message, Ended):
                self._stop(worker)
                if message.error:
                    raise message.error
                return
            yield message

    def close(self) -> None:
        for worker in list(self._workers):
            self._stop(worker)

    def _stop(self, worker: _Worker) -> None:
        self._workers.remove(worker)
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(worker.process.pid, signal.SIGKILL)
        worker.connection.close()
        worker.process.wait()


def _start() -> _Worker:
    ours, theirs = socket.socketpair()
    for option in (socket.SO_SNDTIMEO, socket.SO_RCVTIMEO):  # For a worker frozen in mid-message.
        ours.setsockopt(socket.SOL_SOCKET, option, struct.pack("ll", int(SILENCE_SECONDS), 0))
    with theirs:
        process = subprocess.Popen(
            [sys.executable, "-P", "-c", PROGRAM, PACKAGES, str(theirs.fileno())],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            pass_fds=[theirs.fileno()],
            process_group=0,  # Ctrl-C is for the driver, which saves first.
            env=os.environ | SINGLE_THREADED,
        )
    return _Worker(process, Connection(ours.detach()))


def _send(worker: _Worker, message: Any) -> None:
    try:
        worker.connection.send(message)
    except OSError:
        raise worker.lost() from None
