"""What an SGF main line means: the board, the komi, the winner, and each move and setup."""

import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from sgfmill import sgf_properties

from dual_net.features import MAX_KOMI, Array
from selfplay.go import sgf_files
from selfplay.go.board import BLACK, EMPTY, WHITE, Board
from selfplay.go.sgf_files import BadGame, Node
from selfplay.go.vertices import from_coordinates

MAX_MOVES = 5000
MOVES = {"B": BLACK, "W": WHITE}
PLAYERS = {b"B": BLACK, b"W": WHITE, b"1": BLACK, b"2": WHITE}  # Old files use the numbers.
SETUPS = {"AE": EMPTY, "AB": BLACK, "AW": WHITE}
KOMI = re.compile(r"([+-]?(?:\d{1,9}(?:[.,]\d*)?|[.,]\d+))\s*(?:points?|pts?|moku)?", re.IGNORECASE)
WINNER = re.compile(r"(b|w)\s*(?:\+|$)|(b|w)(?:lack|hite)\s*(?:\+|wins|won|$)", re.IGNORECASE)
DRAWS = ("0", "draw", "jigo")


class Move(NamedTuple):
    colour: int
    move: int


class Setup(NamedTuple):
    changes: tuple[tuple[int, int], ...]  # (point, what is on it)

    def applied_to(self, board: Board) -> Array:
        stones: Array = board.stones[: board.width**2].copy()
        for point, stone in self.changes:
            stones[point] = stone
        return stones


class SgfGame(NamedTuple):
    komi: float | None
    outcome: float  # +1 if Black won, -1 if White won, 0 for a draw, NaN if unknown.
    steps: list[Move | Setup]
    to_play: int | None = None  # The colour that PL names, if no move follows it.
    handicap: int = 0  # The number of handicap stones.


def read(path: Path, size: int) -> Iterator[SgfGame | BadGame]:
    """Each game of a file, or why it is of no use on a board of `size`."""
    for nodes in sgf_files.main_lines(path):
        try:
            yield nodes if isinstance(nodes, BadGame) else _interpret(nodes, size)
        except BadGame as fault:
            yield fault


def _interpret(nodes: Sequence[Node], size: int) -> SgfGame:
    def text(name: str) -> str:
        values = {v.strip() for node in nodes for v in node.get(name, []) if v.strip()}
        if len(values) > 1:
            raise BadGame(f"it has {len(values)} different values of {name}")
        return values.pop().decode(errors="replace") if values else ""

    if any("" in node for node in nodes):
        raise BadGame("it has a property named in lower case")
    if text("GM") not in ("", "1"):
        raise BadGame("it is not a game of Go")
    if (found := text("SZ").replace(" ", "") or "19") not in (f"{size}", f"{size}:{size}"):
        raise BadGame(f"its board size is {found[:20]}, and the model's is {size}")
    steps = [step for node in nodes for step in _steps(node, size)]
    if len(steps) > MAX_MOVES:
        raise BadGame(f"it has more than {MAX_MOVES} moves")
    white_begins = steps and isinstance(steps[0], Move) and steps[0].colour == WHITE
    if white_begins and text("HA") not in ("", "0", "1"):
        raise BadGame("it has a handicap but does not say where the stones are")
    is_fox = any(b"foxwq" in value for value in nodes[0].get("AP", []))
    komi = _komi(text("KM"), is_fox) if text("KM") else None
    return SgfGame(komi, _outcome(text("RE")), steps, _to_play(nodes), _handicap(text("HA")))


def _to_play(nodes: Sequence[Node]) -> int | None:
    for node in reversed(nodes):
        if node.keys() & MOVES:
            break
        if "PL" in node:
            return PLAYERS.get(node["PL"][0].strip().upper()[:1])
    return None


def _handicap(text: str) -> int:
    """HA[1] means that Black begins without komi, and places no stone."""
    stones = int(text) if re.fullmatch(r"[0-9]{1,3}", text) else 0
    return stones if stones >= 2 else 0


def _steps(node: Node, size: int) -> Iterator[Move | Setup]:
    changes = [
        (point, stone)
        for name, stone in SETUPS.items()
        for value in node.get(name, [])
        for point in _rectangle(value, size)
    ]
    placed = {change for change in changes if change[1] != EMPTY}
    if len(placed) > len(dict(placed)):
        raise BadGame("it sets up a black and a white stone on one point")
    if changes:
        yield Setup(tuple(dict(changes).items()))
    for name, values in node.items():
        if name in MOVES:
            if len(values) > 1:
                raise BadGame("it has two moves of one colour in one node")
            yield Move(MOVES[name], _point(values[0], size))


def _point(value: bytes, size: int) -> int:
    try:
        return from_coordinates(
            sgf_properties.interpret_go_point(b"".join(value.split()), size), size
        )
    except ValueError:
        raise BadGame(f"{value[:20].decode(errors='replace')!r} is no point of the board") from None


def _rectangle(value: bytes, size: int) -> list[int]:
    """The points of `aa` or `aa:cc`."""
    corners = [_point(corner, size) for corner in value.split(b":", 1)]
    if size**2 in corners:
        return []
    rows, columns = zip(*(divmod(corner, size) for corner in corners), strict=True)
    return [
        row * size + column
        for row in range(min(rows), max(rows) + 1)
        for column in range(min(columns), max(columns) + 1)
    ]


def _komi(text: str, is_fox: bool) -> float:
    match = KOMI.fullmatch(text)
    komi = float(match[1].replace(",", ".")) if match else math.inf
    if (is_fox or abs(komi) >= 250) and komi % 25 == 0:  # Fox writes hundredths.
        komi = 7.0 if komi == 350 else komi / 100
    if komi % 0.5 == 0.25:  # Chinese counting, in stones, which are worth two points.
        komi *= 2
    if not abs(komi) <= MAX_KOMI or komi % 0.5:
        raise BadGame(f"its komi {text[:20]!r} is no multiple of 0.5 within ±{MAX_KOMI}")
    return komi


def _outcome(text: str) -> float:
    if match := WINNER.match(text):
        return float(MOVES[(match[1] or match[2]).upper()])
    return 0.0 if text.lower() in DRAWS else math.nan
