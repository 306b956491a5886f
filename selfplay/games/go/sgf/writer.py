"""Writes games as SGF."""

import itertools
from collections.abc import Iterable, Mapping, Sequence

from sgfmill import sgf_grammar

from selfplay.games.go.rules import BLACK, WHITE

LETTERS = "abcdefghijklmnopqrs"
COLOUR_LETTERS = {BLACK: "B", WHITE: "W"}


def alternating(moves: Iterable[int]) -> Iterable[tuple[int, int]]:
    return zip(itertools.cycle((BLACK, WHITE)), moves, strict=False)


def write(
    size: int,
    komi: float,
    moves: Iterable[tuple[int, int]],
    about: Mapping[str, str],
    handicap: Sequence[int] = (),
) -> str:
    """A game from its (colour, move) pairs. `about` has further properties of the root, as text."""
    root = {"GM": "1", "FF": "4", "CA": "UTF-8", "AP": "Kosumi", "SZ": str(size), "KM": f"{komi:g}"}
    root |= {"RU": "Chinese", **about}
    properties = "".join(f"{name}[{_escaped(value)}]" for name, value in root.items())
    if handicap:
        properties += f"HA[{len(handicap)}]AB" + "".join(f"[{_point(p, size)}]" for p in handicap)
    nodes = "".join(f";{COLOUR_LETTERS[colour]}[{_point(move, size)}]" for colour, move in moves)
    return f"(;{properties}\n{nodes})\n"


def _point(move: int, size: int) -> str:
    return "" if move == size**2 else LETTERS[move % size] + LETTERS[move // size]


def _escaped(text: str) -> str:
    return str(sgf_grammar.escape_text(text.encode(errors="replace")).decode())
