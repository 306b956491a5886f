"""Turns the bytes of an SGF file into text."""

import itertools
import math
import re
from typing import NamedTuple

import charset_normalizer

from selfplay.games.go.sgf import results

LIKELY_ENCODINGS = [
    *("utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "utf_32_le", "utf_32_be"),
    *("gb18030", "big5", "cp932", "euc_jp", "iso2022_jp", "cp949", "latin_1"),
]
DECLARATION = re.compile(rb"CA\s*\[\s*([\w-]{1,40})\s*\]")
SIGN_OF_GAME = re.compile(r"\(\s*(?:;|[A-Z]{2}\s*\[)")
# The next value that holds a bracket or a backslash, or the next bracket outside any value. The
# plain values before it are skipped within the pattern, because a file may have millions.
NEXT_ODD_VALUE = re.compile(
    r"(?:[^\[\]]++|\[[^\[\]\\]*+\])*+(\[(?:[^\\\]]++|\\.)*+\]?|\]|\Z)", re.DOTALL
)
# A value that has lost its closing bracket ends with the next property, or not at all.
RUN_ON = re.compile(r"[A-Z]\[[^\[\]]*+\]\Z|[^\]]\Z")
RESULT = re.compile(r"RE\s*\[([^\[\]]*+)\]")


class _Faults(NamedTuple):
    """What is wrong with a text as SGF, the gravest first."""

    has_no_game: bool
    broken_values: int
    unreadable_results: int


def decode(data: bytes) -> str:
    """The text in the encoding that `CA` declares or, if that is missing or wrong, in a guess."""
    declared = _as_declared(data)
    if not any(_faults(declared)):
        return declared
    # There is no threshold, because the library takes the brackets of any SGF for a wrong guess.
    guesses = charset_normalizer.from_bytes(data, cp_isolation=LIKELY_ENCODINGS, threshold=math.inf)
    # A game often has too few letters outside ASCII for the right guess to be ranked first. A
    # wrong one loses moves, since the second byte of a character may be that of `]` or `\`.
    texts = (data.decode(guess.encoding) for guess in guesses)
    return min(itertools.chain([declared], texts), key=_faults)


def _as_declared(data: bytes) -> str:
    """Empty if the file declares no encoding that Python knows."""
    declaration = DECLARATION.search(data)
    try:
        return data.decode(declaration[1].decode(), errors="replace") if declaration else ""
    except (LookupError, UnicodeError):
        return ""


def _faults(text: str) -> _Faults:
    odd_values = (match[1] for match in NEXT_ODD_VALUE.finditer(text))
    return _Faults(
        has_no_game=not SIGN_OF_GAME.search(text),
        broken_values=sum(value == "]" or bool(RUN_ON.search(value)) for value in odd_values),
        unreadable_results=sum(map(results.is_unreadable, set(RESULT.findall(text)))),
    )
