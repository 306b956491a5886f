"""Reads `--flagfile`: absl's format of one flag on each line, as people write and save it.

absl's own reader takes no byte-order mark, no UTF-16 and no `--name value`, and it makes quotes
and trailing comments part of the value.
"""

import re
from collections import deque
from collections.abc import Iterable, Iterator, Mapping

from kosumi_support import files, setting_groups
from kosumi_support.errors import UserError
from kosumi_support.file_system import AnyPath
from rl_loop.cli import spellings
from rl_loop.cli.flags_from_signatures import FLAGFILE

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


def expand(
    flags: Iterable[tuple[str, str]],
    kinds: Mapping[str, type],
    see_help: str,
    open_files: tuple[AnyPath, ...] = (),
) -> Iterator[tuple[str, str]]:
    """`flags`, with each `flagfile` replaced by the flags in that file."""
    for name, value in flags:
        if name != FLAGFILE.name:
            yield name, value
        elif value:  # absl passes over an empty one, and scripts rely on `--flagfile=$UNSET`.
            path = files.path_of(value)
            if path in open_files:
                raise UserError(f"{path} includes itself through --flagfile. Remove that line.")
            yield from expand(_read(path, kinds, see_help), kinds, see_help, (*open_files, path))


def _read(path: AnyPath, kinds: Mapping[str, type], see_help: str) -> Iterator[tuple[str, str]]:
    text = files.read_text(path, setting_groups.MAX_FILE_BYTES)
    for number, line in enumerate(map(str.strip, text.split("\n")), start=1):
        if not line or line.startswith(COMMENT_MARKS):
            continue
        try:
            yield spellings.read_flag(_as_one_word(line), deque(), kinds, see_help)
        except UserError as error:
            raise UserError(f"In {path}, line {number}: {error}") from None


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
