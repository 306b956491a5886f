"""Finished games as people read them, for every game that has no file format of its own."""

import math
import re
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from dual_net.rules import Rules
from kosumi_support import files
from kosumi_support.file_system import AnyPath
from kosumi_support.types import Array

ENDING = ".txt"
MAX_FILE_BYTES = 64 << 20
RESULTS = {1: "1-0", -1: "0-1", 0: "1/2-1/2"}  # As in chess, with the first player's share first.
OUTCOMES = {text: outcome for outcome, text in RESULTS.items()}
PLAY = re.compile(
    r"^(?:random moves: (\d{1,9})\n)?moves:(.*)\n"
    r"(?:result: (1-0|0-1|1/2-1/2)|return: (-?\d+(?:\.\d+)?(?:e[+-]\d+)?))",
    re.MULTILINE,
)


class Transcript(NamedTuple):
    moves: Sequence[int]
    outcome: float  # +1 if the first player won, -1 if the second did, 0 for a draw; or the return.
    players: tuple[str, ...] = ("", "")  # Who had the first player's side, and who the second's.
    score: float | None = None  # The first player's lead, in a game that has a score.
    resigned: bool = False
    game_id: int | None = None  # That of a self-play game's records.
    opening: int = 0  # So many of the first moves were drawn at random.


class WrittenGame(NamedTuple):
    """What is read back of a transcript."""

    moves: list[str]
    outcome: float
    opening: int = 0


def as_text(
    game: str,
    rules: Rules,
    sides: Sequence[str],
    transcript: Transcript,
    moves: Sequence[str],
    position: str,
) -> str:
    """`moves` are as the game writes them, and `position` is the final one, as `draw` gives it.

    A game whose outcome is NaN is unfinished.
    """
    lines = [f"game: {game}"]
    if rules:
        lines.append(f"rules: {','.join(f'{name}={value}' for name, value in rules.items())}")
    if transcript.game_id is not None:
        lines.append(f"id: {transcript.game_id}")
    symbols = (" (X)", " (O)") if len(sides) == 2 and position[:1] in set("XO.") else ("", "")
    for side, symbol, player in zip(sides, symbols, transcript.players, strict=False):
        lines.append(f"{side}{symbol}: {' '.join(player.split())}")  # A name stays on its line.
    if transcript.opening:
        lines.append(f"random moves: {transcript.opening}")
    lines.append(f"moves: {' '.join(moves)}")
    lines.append(_ending(sides, transcript))
    if transcript.score is not None:
        lines.append(f"score: {transcript.score:+g} for {sides[0]}")
    return "\n".join([*lines, position, "", ""])


def _ending(sides: Sequence[str], transcript: Transcript) -> str:
    if math.isnan(transcript.outcome):
        return "result: *, unfinished"
    if len(sides) == 1:
        return f"return: {transcript.outcome:.12g}"
    outcome = int(transcript.outcome)
    verdict = {1: f"a win for {sides[0]}", -1: f"a win for {sides[1]}", 0: "a draw"}[outcome]
    return f"result: {RESULTS[outcome]}, {verdict}" + " by resignation" * transcript.resigned


def draw(pieces: Array, text: str, players: int, letters: Mapping[int, str]) -> str:
    """The text is indented, so that no line of it can be read as part of a transcript."""
    cells = [
        [str(letters.get(piece) or _symbol(piece, players)) for piece in row]
        for row in pieces.tolist()
    ]
    width = max((len(cell) for row in cells for cell in row), default=0)
    rows = [" ".join(cell.ljust(width) for cell in row).rstrip() for row in cells]
    return "\n".join([*rows, *textwrap.indent(text, "  ").splitlines()])


def _symbol(piece: float, players: int) -> str:
    if piece and players == 1:
        return f"{piece:g}"
    side = "X" if piece > 0 else "O" if piece < 0 else "."
    return side if abs(piece) in (0, 1) else f"{side}{abs(piece):g}"


def read_texts(path: AnyPath) -> Iterator[WrittenGame]:
    text = files.read_bytes(path, MAX_FILE_BYTES).decode(errors="replace")
    for opening, moves, result, lone_return in PLAY.findall(text):
        outcome = OUTCOMES[result] if result else float(lone_return)
        yield WrittenGame(moves.split(), outcome, int(opening or 0))
