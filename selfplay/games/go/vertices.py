"""Points and colours as GTP writes them, and the board as text."""

import re

from sgfmill import common

from kosumi_support.types import Array
from selfplay.games.go.rules import BLACK, EMPTY, WHITE

VERTEX = re.compile(r"pass|[a-hj-z][0-9]{1,2}", re.IGNORECASE | re.ASCII)
COLOUR_NAMES = {BLACK: "black", WHITE: "white"}
COLOURS = {"b": BLACK, "black": BLACK, "w": WHITE, "white": WHITE}


def to_vertex(move: int, size: int) -> str:
    return (
        "pass" if move == size**2 else f"{common.column_letters[move % size]}{size - move // size}"
    )


def from_vertex(vertex: str, size: int) -> int:
    """Raises ValueError for anything but `pass` or a point of this board."""
    if not VERTEX.fullmatch(vertex):
        raise ValueError(f"invalid vertex: {vertex!r}")
    return from_coordinates(common.move_from_vertex(vertex, size), size)


def from_coordinates(point: tuple[int, int] | None, size: int) -> int:
    """From sgfmill's (row, column), whose rows count from the bottom."""
    return size**2 if point is None else (size - 1 - point[0]) * size + point[1]


def draw(stones: Array, size: int) -> str:
    symbols = {BLACK: "X", WHITE: "O", EMPTY: "."}
    columns = "   " + " ".join(common.column_letters[:size])
    lines = [
        f"{size - index:2} " + " ".join(symbols[stone] for stone in row)
        for index, row in enumerate(stones[: size**2].reshape(size, size).tolist())
    ]
    return "\n".join([columns, *lines])
