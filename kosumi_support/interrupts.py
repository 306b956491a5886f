"""The first SIGINT or SIGTERM lets long work finish its step and save. The second ends it."""

import contextlib
import os
import signal
import socket
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

from kosumi_support.errors import Interrupted

SIGNALS = (signal.SIGINT, signal.SIGTERM)
# `timeout` and some launchers deliver one signal twice, so the first always gets this long to save.
SAVING_SECONDS = 3.0
GAVE_UP = b"Stopped at the second signal. What was saved before is intact.\n"


@contextlib.contextmanager
def deferred() -> Iterator[Callable[[], bool]]:
    """Yields a function that tells whether a signal has come; raises `Interrupted` on leaving."""
    received: list[tuple[int, float]] = []

    def note(number: int, _: Any) -> None:
        received.append((number, time.monotonic()))
        if time.monotonic() - received[0][1] > SAVING_SECONDS:
            raise Interrupted(number)

    previous = {}
    if threading.current_thread() is threading.main_thread():
        previous = {number: signal.signal(number, note) for number in SIGNALS}
    try:
        yield lambda: bool(received)
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
    if received:
        raise Interrupted(received[0][0])


@contextlib.contextmanager
def exiting_at_second_signal() -> Iterator[None]:
    """Ends the process even while its main thread is stuck in a library's native code.

    A Python handler cannot run then, but the interpreter still writes each signal to a socket.
    """
    listening, told = socket.socketpair()
    told.setblocking(False)
    has_ended = threading.Event()
    threading.Thread(target=_watch, args=(listening, has_ended), daemon=True).start()
    previous = signal.set_wakeup_fd(told.fileno(), warn_on_full_buffer=False)
    try:
        yield
    finally:
        has_ended.set()
        signal.set_wakeup_fd(previous)
        told.close()


def _watch(listening: socket.socket, has_ended: threading.Event) -> None:
    with listening:
        numbers = (byte[0] for byte in iter(lambda: listening.recv(1), b"") if byte[0] in SIGNALS)
        next(numbers, None)
        deadline = time.monotonic() + SAVING_SECONDS
        second = next(numbers, None)
    if second and not has_ended.wait(max(0.0, deadline - time.monotonic())):
        with contextlib.suppress(OSError):
            os.write(2, GAVE_UP)
        os._exit(128 + second)
