"""The framing of GTP 2: how a line is read, and how a response is written."""

import re
from typing import NamedTuple

from selfplay.protocols.serving import MAX_LINE_BYTES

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
