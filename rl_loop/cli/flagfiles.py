"""Reads `--flagfile`: absl's format of one flag on each line, as people write and save it.

absl's own reader takes no byte-order mark, no UTF-16 and no `--name value`, and it makes quotes
and trailing comments part of the value.
"""

import re
from collections.abc import Callable

from kosumi_support import files
from kosumi_support.errors import UserError
from kosumi_support.file_system import AnyPath
from kosumi_support.settings import user_files

COMMENT_MARKS = ("#", "//")
FLAG_LINE = re.compile(
    r"""
    (?P<flag> -[^\s=]+ )
    (?: (?: \s*=\s*? | \s+(?![\s#\\]) )
        (?: \s* (?P<quote>["']) (?P<quoted>(?:(?!(?P=quote)).)*) (?P=quote) | (?P<bare>.*?) )
    )?
    (?: \s+\\ | \s+\#.* )?  # A backslash that is left from a shell script, or a comment.
    """,
    re.VERBOSE,
)


def read(path: AnyPath, parse_flag: Callable[[str], object]) -> None:
    """Gives each flag in the file to `parse_flag`, as one word."""
    text = files.read_text(path, user_files.MAX_FILE_BYTES)
    for number, line in enumerate(map(str.strip, text.split("\n")), start=1):
        if line and not line.startswith(COMMENT_MARKS):
            with user_files.mistakes_in(f"{path}, line {number}"):
                parse_flag(_as_one_word(line))


def _as_one_word(line: str) -> str:
    """The line as `--name=value`, or as `--name` if it has no value."""
    found = FLAG_LINE.fullmatch(line)
    if not found or "\0" in line:
        raise UserError(f"{line[:60]!r} is no flag. Write one --name=value on each line.")
    flag, quoted, bare = found.group("flag", "quoted", "bare")
    if quoted is not None:
        return f"{flag}={quoted}"
    if bare is None:
        return flag
    # A value runs to the end of its line, so a second flag would silently become part of it.
    if re.search(r"(?:^|\s)--\w", bare):
        raise UserError("Put each flag on a line of its own, or put the value in quotes.")
    return f"{flag}={bare.strip()}"
