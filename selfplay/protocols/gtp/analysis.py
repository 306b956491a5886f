"""Leela Zero's analysis commands: what their arguments ask for, and the lines that they send."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from selfplay.games.go.vertices import COLOURS, from_vertex, to_vertex
from selfplay.protocols.gtp.restrictions import Restriction
from selfplay.search.variations import Variation

DEFAULT_INTERVAL = 1.0


@dataclass
class AnalysisRequest:
    colour: int
    interval: float = DEFAULT_INTERVAL  # Seconds between reports.
    min_moves: int = 0  # Moves without a visit are listed too, until there are so many.
    restrictions: list[Restriction] = field(default_factory=list)


def read_request(arguments: Sequence[str], to_play: int, size: int) -> AnalysisRequest:
    """Reads these in any order, and raises ValueError for anything else:

    `COLOUR`, `[interval] CENTISECONDS`, `minmoves COUNT`, and `avoid|allow COLOUR VERTICES DEPTH`.
    """
    request, words = AnalysisRequest(to_play), (word.lower() for word in arguments)
    allowed: dict[tuple[int, int], frozenset[int]] = {}  # By colour and depth.
    for word in words:
        if word in COLOURS:
            request.colour = COLOURS[word]
        elif word == "minmoves":
            request.min_moves = _count(next(words, ""))
        elif word == "avoid":
            request.restrictions.append(Restriction(*_colour_moves_and_depth(words, size)))
        elif word == "allow":
            colour, moves, depth = _colour_moves_and_depth(words, size)
            allowed[colour, depth] = moves.union(allowed.get((colour, depth), ()))
        else:
            centiseconds = _count(next(words, "") if word == "interval" else word)
            request.interval = centiseconds / 100 or DEFAULT_INTERVAL
    every_move = frozenset(range(size**2 + 1))
    for (colour, depth), moves in allowed.items():
        request.restrictions.append(Restriction(colour, every_move - moves, depth))
    return request


def _count(word: str) -> int:
    if not word.isdecimal() or int(word) >= 2**31:
        raise ValueError(f"{word!r} is no count")
    return int(word)


def _colour_moves_and_depth(words: Iterator[str], size: int) -> tuple[int, frozenset[int], int]:
    colour, vertices, depth = (next(words, "") for _ in range(3))
    if colour not in COLOURS:
        raise ValueError(f"{colour!r} is no colour")
    # Leela Zero lets a list name `resign`, which is no move of a search.
    items = [item for item in vertices.split(",") if item != "resign"]
    moves = frozenset(move for item in items for move in _moves(item, size))
    return COLOURS[colour], moves, _count(depth)


def _moves(item: str, size: int) -> list[int]:
    """The move of `c3` or `pass`, or the points of the rectangle `c3:e5`."""
    corners = [from_vertex(vertex, size) for vertex in item.split(":", 1)]
    if len(corners) == 1:
        return corners
    if size**2 in corners:
        raise ValueError("a pass is no corner of a rectangle")
    rows, columns = zip(*(divmod(corner, size) for corner in corners), strict=True)
    return [
        row * size + column
        for row in range(min(rows), max(rows) + 1)
        for column in range(min(columns), max(columns) + 1)
    ]


def report(variations: Sequence[Variation], size: int) -> str:
    return " ".join(_info(line, order, size) for order, line in enumerate(variations))


def _info(line: Variation, order: int, size: int) -> str:
    """Win rates and priors are in ten-thousandths."""
    vertices = [to_vertex(move, size) for move in line.moves]
    lower_bound = max(-1.0, line.value - line.visits**-0.5) if line.visits else -1.0
    return (
        f"info move {vertices[0]} visits {line.visits} "
        f"winrate {round(5000 * (1 + line.value))} prior {round(10000 * line.prior)} "
        f"lcb {round(5000 * (1 + lower_bound))} order {order} pv {' '.join(vertices)}"
    )
