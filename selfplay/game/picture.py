"""Draws a position for a notebook. The picture has no script, so it shows in any viewer."""

from collections.abc import Iterator, Mapping
from html import escape

from selfplay.game import drawing
from selfplay.game.drawing import Look
from selfplay.game.interface import Game, State

CELL_PIXELS, MOST_PIXELS = 36, 480
HEXAGON_ROW = 0.866  # From one row of hexagons to the next.
INK = "#22262a"


def html_of(game: Game, state: State, caption: str, marks: Mapping[int, str] | None = None) -> str:
    """`marks` has a short text for some points."""
    text = game.write_state(state)
    board = _svg(drawing.look_of(game), game.pieces(state).ravel().tolist(), marks or {})
    return f"{board}{f'<pre>{escape(text)}</pre>' * bool(text)}<p>{escape(caption)}</p>"


def _svg(look: Look, pieces: list[float], marks: Mapping[int, str]) -> str:
    if not look.width:
        return ""
    right, bottom = _place(look, look.height - 1, look.width - 1)
    width, height = right + 2, bottom + 2
    shapes = [f'<rect x="-1.3" y="-1.3" width="100%" height="100%" fill="{look.board_colour}"/>']
    shapes += [_text(*_place(look, -0.9, at), 0.4, name) for at, name in enumerate(look.columns)]
    shapes += [_text(*_place(look, at, -0.9), 0.4, name) for at, name in enumerate(look.rows)]
    places = [_place(look, *divmod(point, look.width)) for point in range(len(pieces))]
    shapes += _grid(look, places)
    for (x, y), piece in zip(places, pieces, strict=True):
        shapes += _piece(look, x, y, piece) if piece else []
    for point, mark in marks.items():
        x, y = places[point]
        shapes.append(f'<rect x="{x - 0.4}" y="{y - 0.22}" width="0.8" height="0.44" fill="#bde"/>')
        shapes.append(_text(x, y, 0.34, mark))
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="-1.3 -1.3 {width} {height}" '
        f'width="{min(CELL_PIXELS * width, MOST_PIXELS):.0f}" role="img" aria-label="The board">'
        f"{''.join(shapes)}</svg>"
    )


def _place(look: Look, row: float, column: float) -> tuple[float, float]:
    return (column + row / 2, row * HEXAGON_ROW) if look.style == "hexagons" else (column, row)


def _grid(look: Look, places: list[tuple[float, float]]) -> Iterator[str]:
    line = f'stroke="{INK}" stroke-width="0.025"'
    if look.style == "points":
        down = "".join(f"M{column} 0V{look.height - 1}" for column in range(look.width))
        across = "".join(f"M0 {row}H{look.width - 1}" for row in range(look.height))
        yield f'<path d="{down}{across}" {line}/>'
        return
    for x, y in places:
        if look.style in ("hexagons", "holes"):
            yield f'<circle cx="{x}" cy="{y}" r="0.45" fill="#fff8" {line}/>'
        else:
            shade = "#0003" if look.style == "chequered" and (x + y) % 2 else "none"
            yield f'<rect x="{x - 0.5}" y="{y - 0.5}" width="1" height="1" fill="{shade}" {line}/>'


def _piece(look: Look, x: float, y: float, piece: float) -> Iterator[str]:
    paint = f'fill="{look.piece_colours[piece < 0]}" stroke="#000" stroke-width="0.02"'
    kind = f"{abs(piece):g}"
    if glyph := look.glyphs.get(kind):
        yield _text(x, y, 0.9, glyph, paint)
        return
    yield f'<circle cx="{x}" cy="{y}" r="0.44" {paint}/>'
    if kind != "1":
        yield _text(x, y, min(0.45, 1.1 / len(kind)), kind, 'fill="#808080"')


def _text(x: float, y: float, size: float, text: str, paint: str = f'fill="{INK}"') -> str:
    return (
        f'<text x="{x}" y="{y}" font-size="{size}" text-anchor="middle" '
        f'dominant-baseline="central" {paint}>{escape(text)}</text>'
    )
