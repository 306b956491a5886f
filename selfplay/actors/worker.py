"""A worker process: runs one job for its driver, and exits when the driver is gone.

It is started as a program of its own, so that it never imports the user's script or TensorFlow.
"""

import os
import queue
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection
from typing import Any, NamedTuple, TypeAlias

from kosumi_support import machine
from kosumi_support.errors import RunError, UserError

Inbox: TypeAlias = "queue.Queue[Any]"
Job: TypeAlias = Callable[[Inbox], Iterator[Any]]  # Reads the driver's messages, yields results.

MAX_UNSENT = 256


class Ended(NamedTuple):
    """A job's last message."""

    error: Exception | None


def _receive(connection: Connection, inbox: Inbox) -> None:
    try:
        while True:
            inbox.put(connection.recv())
    except (EOFError, OSError):
        os.killpg(0, signal.SIGKILL)  # The group holds this worker and any engine it started.


def _send(connection: Connection, outbox: Inbox) -> None:
    try:
        while True:
            connection.send(outbox.get())
    except OSError:
        os.killpg(0, signal.SIGKILL)


def _run(inbox: Inbox, outbox: Inbox) -> Exception | None:
    try:
        job: Job = inbox.get()
        for result in job(inbox):
            outbox.put(result)
    except UserError as error:
        return UserError(str(error))
    except RunError as error:
        return RunError(str(error))
    except Exception:
        return RunError(f"A worker failed:\n{traceback.format_exc()}")
    return None


def serve(descriptor: int) -> None:
    machine.collect_garbage_seldom()
    sys.stdout = sys.stderr  # A worker's stdout leads nowhere, and a user's code or Ray may print.
    connection = Connection(descriptor)
    inbox: Inbox = queue.Queue()
    outbox: Inbox = queue.Queue(MAX_UNSENT)

    def die_of(failure: Any) -> None:
        traceback.print_exception(failure.exc_value)
        os._exit(1)

    threading.excepthook = die_of
    receiver = threading.Thread(target=_receive, args=(connection, inbox))
    receiver.start()
    threading.Thread(target=_send, args=(connection, outbox)).start()
    outbox.put(Ended(_run(inbox, outbox)))
    receiver.join()
