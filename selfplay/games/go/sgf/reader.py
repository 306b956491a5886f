"""What an SGF main line means: the board, the komi, the winner, and each move and setup."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from sgfmill import sgf_properties

from kosumi_support import files
from kosumi_support.errors import UserError
from kosumi_support.types import Array
from selfplay.games.go.rules import BLACK, EMPTY, WHITE, Board
from selfplay.games.go.sgf import komi, parser, results
from selfplay.games.go.sgf.assumptions import Assumption
from selfplay.games.go.sgf.parser import BadGame, MainLine, Node
from selfplay.games.go.spec import BOARD_SIZES
from selfplay.games.go.vertices import from_coordinates

MAX_MOVES = 5000
MOVES = {"B": BLACK, "W": WHITE}
PLAYERS = {b"B": BLACK, b"W": WHITE, b"1": BLACK, b"2": WHITE}  # Old files use the numbers.
SETUPS = {"AE": EMPTY, "AB": BLACK, "AW": WHITE}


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
    handicap_moves: int = 0  # How many of the first steps are moves that only place the handicap.
    assumptions: tuple[Assumption, ...] = ()
    opening: str = ""  # What ON says of the first moves.


class OtherBoard(BadGame):
    """A game that could be read for a board of `size`."""

    def __init__(self, reason: str, size: int) -> None:
        super().__init__(reason)
        self.size = size


def read(path: Path, size: int) -> Iterator[SgfGame | BadGame]:
    """Each game of a file, or why it is of no use on a board of `size`."""
    try:
        contents = files.read_bytes(path, parser.MAX_FILE_BYTES)
    except UserError as error:
        yield BadGame(str(error))
        return
    yield from parse(contents, size)


def parse(contents: bytes, size: int) -> Iterator[SgfGame | BadGame]:
    """Like `read`, for a file that is already in memory."""
    for line in parser.main_lines(contents):
        try:
            yield line if isinstance(line, BadGame) else _interpret(line, size)
        except BadGame as fault:
            yield fault


def _interpret(line: MainLine, size: int) -> SgfGame:
    nodes, assumptions = line.nodes, list(line.assumptions)
    if any("" in node for node in nodes):
        raise BadGame("it has a property named in lower case")
    if _text(nodes, "GM") not in ("", "1"):
        raise BadGame("it is not a game of Go")
    found_size = _text(nodes, "SZ").replace(" ", "") or "19"
    if found_size not in (f"{size}", f"{size}:{size}"):
        reason = f"its board size is {found_size[:20]}, and the model's is {size}"
        smallest, largest = BOARD_SIZES
        for other in range(smallest, largest + 1):
            if found_size in (f"{other}", f"{other}:{other}"):
                raise OtherBoard(reason, other)
        raise BadGame(reason)
    steps = [step for node in nodes for step in _steps(node, size)]
    if len(steps) > MAX_MOVES:
        raise BadGame(f"it has more than {MAX_MOVES} moves")
    white_begins = steps and isinstance(steps[0], Move) and steps[0].colour == WHITE
    if white_begins and _text(nodes, "HA") not in ("", "0", "1"):
        raise BadGame("it has a handicap but does not say where the stones are")

    handicap = _handicap(_first_text(nodes, "HA"))
    handicap_moves = _handicap_moves(steps, handicap, size)
    if handicap_moves:
        assumptions.append(Assumption.HANDICAP_AS_MOVES)
    komi = _komi(nodes, steps, assumptions)
    result = _text(nodes, "RE")
    if results.is_unreadable(result):
        assumptions.append(Assumption.UNREADABLE_RESULT)
    outcome, opening = results.outcome(result), _first_text(nodes, "ON")
    return SgfGame(
        komi, outcome, steps, _to_play(nodes), handicap, handicap_moves, tuple(assumptions), opening
    )


def _texts(nodes: Sequence[Node], name: str) -> list[str]:
    values = (value.strip() for node in nodes for value in node.get(name, []))
    return [value.decode(errors="replace") for value in values if value]


def _first_text(nodes: Sequence[Node], name: str) -> str:
    """For a property that matters too little for a contradiction to cost the game."""
    return next(iter(_texts(nodes, name)), "")


def _text(nodes: Sequence[Node], name: str) -> str:
    values = set(_texts(nodes, name))
    if len(values) > 1:
        raise BadGame(f"it has {len(values)} different values of {name}")
    return values.pop() if values else ""


def _komi(
    nodes: Sequence[Node], steps: Sequence[Move | Setup], assumptions: list[Assumption]
) -> float | None:
    text, root = _text(nodes, "KM"), nodes[:1]
    if not text and komi.is_number(_first_text(root, "KO")):
        text = _first_text(root, "KO")
        assumptions.append(Assumption.KOMI_IN_KO)
    if not text:
        return None
    is_fox = any("foxwq" in application for application in _texts(root, "AP"))
    if not is_fox:
        return komi.read(text, assumptions)
    declares_handicap = _first_text(nodes, "HA") not in ("", "0")
    is_even = not declares_handicap and not _black_starts_ahead(steps)
    return komi.read_fox(text, _first_text(root, "RU"), is_even, assumptions)


def _black_starts_ahead(steps: Sequence[Move | Setup]) -> bool:
    """Whether Black alone has stones set up, or moves twice, before White has any."""
    match steps:
        case [Setup(changes), *_]:
            return all(stone == BLACK for _, stone in changes)
        case [Move(first, _), Move(second, _), *_]:
            return first == second == BLACK
    return False


def _handicap_moves(steps: Sequence[Move | Setup], handicap: int, size: int) -> int:
    """The number of opening moves in which Black places the handicap, with or without White's
    passes between them. It is 0 if the game opens in any other way.
    """
    placed, pass_move = 0, size**2
    for count, step in enumerate(steps, 1):
        if step == Move(WHITE, pass_move):
            continue
        places_black_stone = isinstance(step, Move) and step.colour == BLACK
        if not places_black_stone or step == Move(BLACK, pass_move):
            break
        placed += 1
        if placed == handicap:
            return count
    return 0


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
