"""Lets long work finish its step and save before SIGINT or SIGTERM ends it."""

import contextlib
import signal
import threading
from collections.abc import Callable, Iterator

from dual_net.errors import Interrupted

SIGNALS = (signal.SIGINT, signal.SIGTERM)


@contextlib.contextmanager
def deferred() -> Iterator[Callable[[], bool]]:
    """Yields a function that tells whether a signal has come; raises `Interrupted` on leaving."""
    received: list[int] = []
    previous = {}
    if threading.current_thread() is threading.main_thread():
        previous = {n: signal.signal(n, lambda number, _: received.append(number)) for n in SIGNALS}
    try:
        yield lambda: bool(received)
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
    if received:
        raise Interrupted(received[0])
