"""Finds the games in an SGF file as people save it, and parses each one's main line."""

import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, TypeAlias

from sgfmill import sgf_grammar

from dual_net import files
from dual_net.errors import UserError

MAX_FILE_BYTES = 64 << 20
MAX_GAME_BYTES = 2 << 20
MAX_NESTING = 10_000
MAX_BROKEN_IN_A_ROW = 20

Node: TypeAlias = dict[str, list[bytes]]

GAME_START = re.compile(rb"\(\s*;\s*[A-Za-z;()]")
# After a fault only this counts as a game's start, so that a variation is not taken for a game.
ROOT_START = re.compile(rb"\(\s*;[^;()]{0,1000}?(?<![A-Za-z])(GM|FF|SZ|KM|PB|PW|RE)\s*\[")
MOVE = re.compile(rb";\s*[BW]\s*\[[a-t]{2}\]")
SWALLOWED = re.compile(rb";\s*[A-Z]{1,2}\s*\[[^\[\]]*\Z")
# In these encodings the second byte of a character may be that of a backslash or a bracket.
RISKY_BYTES = re.compile(rb"[\x81-\xfe][\\\]]")
SHIFT_JIS = re.compile(rb"[\x81-\x9f\xe0-\xfc][\x40-\xfc]")
GBK_OR_BIG5 = re.compile(rb"[\x81-\xfe][\x40-\xfe]")
ISO_2022 = re.compile(rb"\x1b\$[@B][\x21-\x7e]*")
WIDE_ENCODINGS = ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be")
STRAY_MOVES = "there are moves outside any game; a parenthesis or a ; is missing"


class BadGame(ValueError):
    """Says why a game cannot be used."""


class _Reading(NamedTuple):
    main_line: list[Node] | BadGame
    end: int
    oddities: int  # Values that hold an opening bracket, as one does that has swallowed the next.


def main_lines(path: Path) -> Iterator[list[Node] | BadGame]:
    """The nodes of each game, or why it cannot be read. A file yields at least one or the other."""
    try:
        views = _views(files.read_bytes(path, MAX_FILE_BYTES))
    except UserError as error:
        yield BadGame(str(error))
        return
    data, position, broken = views[0], 0, 0
    while start := (ROOT_START if broken else GAME_START).search(data, position):
        if not broken and MOVE.search(data, position, start.start()):
            yield BadGame(STRAY_MOVES)
            position, broken = start.start(), 1
            continue
        readings = (_read(view, start.start()) for view in views)
        best = min(readings, key=lambda r: (isinstance(r.main_line, BadGame), r.oddities))
        yield best.main_line
        position, broken = best.end, broken + 1 if isinstance(best.main_line, BadGame) else 0
        if broken == MAX_BROKEN_IN_A_ROW:
            yield BadGame(f"the rest of the file follows {broken} broken games, and was not read")
            return
    if not broken and MOVE.search(data, position):
        yield BadGame(STRAY_MOVES)
    elif position == 0 and not broken:
        yield BadGame("it holds no SGF game")


def _views(data: bytes) -> list[bytes]:
    """The file with its non-ASCII text blanked in each way that could be right, at one length.

    Only the structure is needed, and a declared encoding is too often wrong to be trusted.
    """
    if wide := _wide_encoding(data):
        data = data.decode(wide, errors="replace").encode()
    data = ISO_2022.sub(lambda text: b"?" * len(text[0]), data)
    if not RISKY_BYTES.search(data) or data.decode(errors="ignore").encode() == data:
        return [data]
    return [data, SHIFT_JIS.sub(b"??", data), GBK_OR_BIG5.sub(b"??", data)]


def _wide_encoding(data: bytes) -> str | None:
    start = data[: 1 << 16]
    for encoding in WIDE_ENCODINGS if b"\0" in start else ():
        if re.search(r"\(\s*;", start.decode(encoding, errors="replace"), re.ASCII):
            return encoding
    return None


def _read(data: bytes, start: int) -> _Reading:
    text = memoryview(data)[start : start + MAX_GAME_BYTES]
    tokens, length = sgf_grammar.tokenise(text)
    steps = ((value == b"(") - (value == b")") for kind, value in tokens if kind == "D")
    depths = list(itertools.accumulate(steps))
    if max(depths) > MAX_NESTING:
        return _Reading(
            BadGame(f"its variations nest deeper than {MAX_NESTING}"), start + length, 0
        )
    if depths[-1]:
        limit = f", or larger than {MAX_GAME_BYTES >> 20} MB" if len(text) == MAX_GAME_BYTES else ""
        fault = f"it is cut short or malformed at byte {start + length}{limit}"
        return _Reading(BadGame(fault), start + 1, 0)
    try:
        nodes = list(sgf_grammar.main_sequence_iter(sgf_grammar.parse_sgf_game(text[:length])))
    except ValueError as error:
        return _Reading(BadGame(f"it is malformed: {error}"), start + 1, 0)
    if any(SWALLOWED.search(value[-200:]) for _, value in tokens if b"[" in value):
        return _Reading(
            BadGame("a text lacks its closing bracket, and has swallowed what follows"),
            start + 1,
            0,
        )
    return _Reading(nodes, start + length, sum(b"[" in value for _, value in tokens))
