"""Turns the bytes of an SGF file into text."""

import contextlib
import re

import chardet

# A game has few letters outside ASCII, so a guess among all encodings would often be wrong. That
# loses games, since the second byte of a character may be that of `]` or `\`.
LIKELY_ENCODINGS = [
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"),
    *("gb18030", "big5", "cp932", "euc-jp", "iso-2022-jp", "cp949", "cp1252"),
]
DECLARATION = re.compile(rb"CA\s*\[\s*([\w-]{1,40})\s*\]")


def decode(data: bytes) -> str:
    """The text in the encoding that `CA` declares or, if it does not fit that, in a guess."""
    if declaration := DECLARATION.search(data):
        with contextlib.suppress(LookupError, UnicodeError):
            text = data.decode(declaration[1].decode())
            if declaration[0].decode() in text:  # Nearly any bytes would pass for UTF-16.
                return text
    guess = chardet.detect(data, include_encodings=LIKELY_ENCODINGS, compat_names=False)
    return data.decode(guess["encoding"] or "utf-8", errors="replace")
