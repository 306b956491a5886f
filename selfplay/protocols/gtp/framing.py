"""The framing of GTP 2: how a line is read, and how a response is written."""

import queue
import re
import threading
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

MAX_LINE_BYTES = 1 << 16
CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f\ufeff]")


class Failure(Exception):
    """Answered with `?` and this text."""


class Request(NamedTuple):
    id: str
    command: str
    arguments: list[str]
    too_long: bool = False

    def header(self, succeeded: bool) -> str:
        return ("=" if succeeded else "?") + self.id

    def response(self, succeeded: bool, text: str) -> str:
        text = re.sub("\n+", "\n", text).rstrip()  # An empty line would end the response early.
        return f"{self.header(succeeded)} {text}\n\n"


def parse(line: bytes) -> Request | None:
    """None for a line that gets no answer."""
    text = CONTROL.sub("", line.decode(errors="surrogateescape")).partition("#")[0]
    words = [word for word in re.split("[ \t]+", text) if word]
    if not words:
        return None
    has_id = words[0].isascii() and words[0].isdigit()
    command, *arguments = words[has_id:] or [""]
    return Request(
        words[0] if has_id else "", command.lower(), arguments, len(line) > MAX_LINE_BYTES
    )


class Requests:
    """Reads ahead on a thread, so that a long command can see that another has come."""

    def __init__(self, stream: BinaryIO) -> None:
        self._queue: queue.Queue[Request | None] = queue.Queue(maxsize=1024)
        threading.Thread(target=self._read, args=(stream,), daemon=True).start()

    def _read(self, stream: BinaryIO) -> None:
        try:
            while line := stream.readline(MAX_LINE_BYTES + 1):
                if request := parse(line):
                    self._queue.put(request)
                while line and not line.endswith(b"\n"):  # The rest of a line that is too long.
                    line = stream.readline(MAX_LINE_BYTES)
        finally:
            self._queue.put(None)

    def __iter__(self) -> Iterator[Request]:
        return iter(self._queue.get, None)

    def waiting(self) -> bool:
        return not self._queue.empty()
