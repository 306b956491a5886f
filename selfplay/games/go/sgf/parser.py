"""Finds the games in an SGF file as people save it, and parses each one's main line."""

import re
from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

from sgfmill import sgf_grammar

from selfplay.games.go.sgf import encoding
from selfplay.games.go.sgf.assumptions import Assumption

MAX_FILE_BYTES = 64 << 20
MAX_GAME_BYTES = 2 << 20
MAX_NESTING = 10_000
MAX_BROKEN_IN_A_ROW = 20

Node: TypeAlias = dict[str, list[bytes]]  # The values are in UTF-8.

_VALUE = rb"\[(?:[^\\\]]++|\\.)*+\]"
_BARE_PROPERTY = rb"(?=[A-Z]{2}\s*\[)"  # Sina leaves out the semicolon before the first one.
GAME_START = re.compile(rb"\(\s*(?:;\s*[A-Za-z;()]|%s)" % _BARE_PROPERTY)
# After a fault only this counts as a game's start, so that a variation is not taken for a game.
ROOT_START = re.compile(
    rb"\(\s*(?:;|%s)[^;()]{0,1000}?(?<![A-Za-z])(GM|FF|SZ|KM|PB|PW|RE)\s*\[" % _BARE_PROPERTY
)
NEXT_PARENTHESIS = re.compile(rb"(?:[^\[()]++|%s)*+([()])" % _VALUE, re.DOTALL)
# Stray text follows a value or a variation and runs up to the next node. It holds no bracket, so
# it cannot be a move. Before a closing parenthesis it has to end its line, or else a smiley in a
# badly escaped comment would end the game.
VALUE_AND_STRAY_TEXT = re.compile(
    rb"(%s|\))(\s*+[^\[\]();]++(?=[;(]|(?<=[\r\n])\)))?" % _VALUE, re.DOTALL
)
MOVE = re.compile(rb";\s*[BW]\s*\[[a-t]{2}\]")
SWALLOWED = re.compile(rb";\s*[A-Z]{1,2}\s*\[[^\[\]]*\Z")
STRAY_MOVES = "there are moves outside any game; a parenthesis or a ; is missing"


class BadGame(ValueError):
    """Says why a game cannot be used."""


class MainLine(NamedTuple):
    nodes: list[Node]
    assumptions: list[Assumption]


def main_lines(contents: bytes) -> Iterator[MainLine | BadGame]:
    """Each game of a file, or why it cannot be read. A file yields at least one or the other."""
    data = encoding.decode(contents).encode(errors="replace")
    position = broken = 0
    while start := (ROOT_START if broken else GAME_START).search(data, position):
        if not broken and MOVE.search(data, position, start.start()):
            yield BadGame(STRAY_MOVES)
            position, broken = start.start(), 1
            continue
        try:
            end = _end_of_game(data, start.start())
            yield _parse(data[start.start() : end])
            position, broken = end, 0
        except BadGame as fault:
            yield fault
            # A game that is cut short may seem to contain the next one.
            position, broken = start.start() + 1, broken + 1
        if broken == MAX_BROKEN_IN_A_ROW:
            yield BadGame(f"the rest of the file follows {broken} broken games, and was not read")
            return
    if not broken and MOVE.search(data, position):
        yield BadGame(STRAY_MOVES)
    elif position == 0 and not broken:
        yield BadGame("it holds no SGF game")


def _end_of_game(data: bytes, start: int) -> int:
    """The position after the parenthesis that closes the one at `start`."""
    position, depth, limit = start, 0, start + MAX_GAME_BYTES
    while parenthesis := NEXT_PARENTHESIS.match(data, position, limit):
        position = parenthesis.end()
        depth += 1 if parenthesis[1] == b"(" else -1
        if depth == 0:
            return position
        if depth > MAX_NESTING:
            raise BadGame(f"its variations nest deeper than {MAX_NESTING}")
    too_large = f", or larger than {MAX_GAME_BYTES >> 20} MB" if limit <= len(data) else ""
    raise BadGame(f"it is cut short{too_large}")


def _parse(written: bytes) -> MainLine:
    text, assumptions = _repaired(written)
    tokens, length = sgf_grammar.tokenise(text)
    if length < len(text):
        raise BadGame(f"it is malformed at {text[length:][:20].decode(errors='replace')!r}")
    try:
        nodes = list(sgf_grammar.main_sequence_iter(sgf_grammar.parse_sgf_game(text)))
    except ValueError as error:
        raise BadGame(f"it is malformed: {error}") from None
    if any(SWALLOWED.search(value[-200:]) for _, value in tokens if b"[" in value):
        raise BadGame("a text lacks its closing bracket, and has swallowed what follows")
    return MainLine(nodes, assumptions)


def _repaired(game: bytes) -> tuple[bytes, list[Assumption]]:
    """The game without the faults of syntax that servers are known to write."""
    assumptions = []
    if not game[1:].lstrip().startswith(b";"):
        game = b"(;" + game[1:]
        assumptions.append(Assumption.MISSING_SEMICOLON)
    if any(stray for _, stray in VALUE_AND_STRAY_TEXT.findall(game)):
        game = VALUE_AND_STRAY_TEXT.sub(rb"\1", game)
        assumptions.append(Assumption.STRAY_TEXT)
    return game, assumptions
