"""Finished games as people read them, for every game that has no file format of its own."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from kosumi_support import files
from kosumi_support.file_system import AnyPath
from kosumi_support.types import Array

ENDING = ".txt"
MAX_FILE_BYTES = 64 << 20
RESULTS = {1: "1-0", -1: "0-1", 0: "1/2-1/2"}  # As in chess, with the first player's share first.
OUTCOMES = {text: outcome for outcome, text in RESULTS.items()}
PLAY = re.compile(
    r"^(?:random moves: (\d{1,9})\n)?moves:(.*)\nresult: (1-0|0-1|1/2-1/2)", re.MULTILINE
)


class Transcript(NamedTuple):
    moves: Sequence[int]
    outcome: float  # +1 if the first player won, -1 if the second did, 0 for a draw.
    players: tuple[str, str] = ("", "")  # Who had the first player's side, and who the second's.
    score: float | None = None  # The first player's lead, in a game that has a score.
    resigned: bool = False
    game_id: int | None = None  # That of a self-play game's records.
    opening: int = 0  # So many of the first moves were drawn at random.


def as_text(
    game: str, sides: Sequence[str], transcript: Transcript, moves: Sequence[str], pieces: Array
) -> str:
    """`moves` are as the game writes them, and `pieces` is the final position."""
    outcome = int(transcript.outcome)
    verdict = {1: f"a win for {sides[0]}", -1: f"a win for {sides[1]}", 0: "a draw"}[outcome]
    lines = [f"game: {game}"]
    if transcript.game_id is not None:
        lines.append(f"id: {transcript.game_id}")
    for side, symbol, player in zip(sides, "XO", transcript.players, strict=True):
        lines.append(f"{side} ({symbol}): {' '.join(player.split())}")  # A name stays on its line.
    if transcript.opening:
        lines.append(f"random moves: {transcript.opening}")
    lines.append(f"moves: {' '.join(moves)}")
    lines.append(f"result: {RESULTS[outcome]}, {verdict}" + " by resignation" * transcript.resigned)
    return "\n".join([*lines, draw(pieces), "", ""])


def draw(pieces: Array) -> str:
    symbols = {1: "X", -1: "O", 0: "."}
    return "\n".join(" ".join(symbols[side] for side in row) for row in np.sign(pieces).tolist())


def read_texts(path: AnyPath) -> Iterator[tuple[list[str], int, int]]:
    """Of each game in a file: its moves as they are written, its outcome and its random moves."""
    text = files.read_bytes(path, MAX_FILE_BYTES).decode(errors="replace")
    for opening, moves, result in PLAY.findall(text):
        yield moves.split(), OUTCOMES[result], int(opening or 0)
