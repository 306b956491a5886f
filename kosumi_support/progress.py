"""Lines of progress, at a pace that people can read."""

import time

SECONDS = 10


class Progress:
    def __init__(self) -> None:
        self._reported_at = time.monotonic()

    def is_due(self) -> bool:
        """True once in a while."""
        if time.monotonic() - self._reported_at < SECONDS:
            return False
        self._reported_at = time.monotonic()
        return True
