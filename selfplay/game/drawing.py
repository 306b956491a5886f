"""How a game is drawn: the optional hints in its file, and the points that a move is shown at.

docs/games.md describes the hints. They change no rule, so a wrong one gets a warning and its
default, and never stops a run.
"""

import logging
import re
import string
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from selfplay.game.interface import FIRST, SECOND, Game, State

log = logging.getLogger("kosumi")

WOOD = "#e3bb72"
BOARD_COLOURS = {
    "cells": "#d9c7a3",
    "chequered": "#ecd6b0",
    "points": WOOD,
    "hexagons": WOOD,
    "holes": "#2a5db0",
}
AS_TEXT = "\N{VARIATION SELECTOR-15}"  # Without it, a phone draws the pawn as a coloured emoji.
# A player who is named after one of these colours has pieces of that colour.
PLAYER_COLOURS = {
    "black": "#1b1b1d",
    "white": "#fafaf7",
    "red": "#d8382e",
    "yellow": "#f5c928",
    "blue": "#2f6fd0",
    "green": "#2f9150",
}
COLOUR = re.compile(r"#[0-9a-f]{3}|#[0-9a-f]{6}", re.IGNORECASE)


class Look(NamedTuple):
    """All that `board.js` needs to draw an empty board. Pairs have the first player first."""

    width: int  # 0 for a game that has no pieces, and so is shown as text.
    height: int
    style: str
    board_colour: str
    piece_colours: list[str]
    players: list[str]
    columns: list[str]  # Labels, from the left.
    rows: list[str]  # Labels, from the top. Empty if the rows have none.
    edge_owners: list[int]  # Of the top and bottom, and of the left and right; 0 for nobody.
    glyphs: dict[str, str]  # By a piece's number, without its sign.
    stars: list[int]  # The points that have a dot.
    turns: bool  # Whether the second player sees the board from the other side.


def look_of(game: Game) -> Look:
    def hint(name: str, default: Any, is_valid: Callable[[Any], bool], expected: str) -> Any:
        value = getattr(game.definition, name, default)
        if is_valid(value):
            return value
        log.warning("%s of %s must be %s, so it is ignored.", name, game.name, expected)
        return default

    width, height = (game.spec.width, game.spec.height) if game.has_pieces else (0, 0)
    players = [str(name) for name in game.player_names.values()]
    style = hint("BOARD_STYLE", "cells", _one_of(*BOARD_COLOURS), " or ".join(BOARD_COLOURS))
    board = hint("BOARD_COLOUR", BOARD_COLOURS[style], _is_colour, 'a colour such as "#2f7d4f"')
    pieces = hint(
        "PIECE_COLOURS", _colours_of(players), _pair_of(_is_colour), 'two colours such as "#d8382e"'
    )
    columns = hint(
        "COLUMN_LABELS",
        string.ascii_lowercase,
        lambda labels: isinstance(labels, Sequence) and len(labels) >= width,
        f"a string or list of at least {width} labels",
    )
    direction = hint("ROW_NUMBERS", "down", _one_of("down", "up", None), '"down", "up" or None')
    edges = hint("EDGE_OWNERS", (0, 0), _pair_of(_one_of(FIRST, SECOND, 0)), "two of 1, -1 and 0")
    glyphs = hint("PIECE_GLYPHS", {}, _are_glyphs, 'a dict of short texts, such as {1: "♟"}')
    star_points: Any = getattr(game.definition, "star_points", lambda *_: [])
    view = game.spec.second_view
    rows = {"down": range(1, height + 1), "up": range(height, 0, -1), None: range(0)}[direction]
    return Look(
        width,
        height,
        style,
        board,
        list(pieces),
        players,
        columns=[str(label) for label in columns[:width]],
        rows=[str(number) for number in rows],
        edge_owners=[int(owner) for owner in edges],
        glyphs={str(piece): glyph + AS_TEXT * (glyph == "♟") for piece, glyph in glyphs.items()},
        stars=star_points(height, width),
        turns=view is not None and view.grid in ("mirror_top_bottom", "half_turn"),
    )


def _one_of(*choices: str | int | None) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, str | int | None) and value in choices


def _pair_of(is_valid: Callable[[Any], bool]) -> Callable[[Any], bool]:
    return lambda pair: (
        isinstance(pair, tuple | list) and len(pair) == 2 and all(map(is_valid, pair))
    )


def _are_glyphs(glyphs: Any) -> bool:
    return isinstance(glyphs, dict) and all(
        isinstance(piece, int) and piece > 0 and isinstance(glyph, str) and 0 < len(glyph) <= 4
        for piece, glyph in glyphs.items()
    )


def _is_colour(value: Any) -> bool:
    return isinstance(value, str) and bool(COLOUR.fullmatch(value))


def _colours_of(players: list[str]) -> list[str]:
    names = [name.lower() for name in players]
    if len(names) == 1:
        names = ["white", "black"]  # A lone player's pieces often have numbers to be read.
    if not all(name in PLAYER_COLOURS for name in names):
        names = ["black", "white"]
    return [PLAYER_COLOURS[name] for name in names]


def points_of(game: Game, state: State, move: int) -> list[int]:
    """The points that a person clicks for a legal move, in their order.

    An extra move has none, and a move that takes a piece from one point to another has those two.
    A game may say so in `move_points`.
    """
    spec = game.spec
    if not game.has_pieces or game.is_chance(state):
        return []
    if move_points := getattr(game.definition, "move_points", None):
        return [int(point) for point in move_points(state, move)]
    if move >= spec.moves - spec.extra_moves:
        return []
    return _guessed_points(game, state, move)


def _guessed_points(game: Game, state: State, move: int) -> list[int]:
    """Tries the move, and compares the pieces."""
    point, after = move // game.spec.moves_per_point, game.copy(state)
    game.play(after, move)
    old, new = (game.pieces(each).ravel() * state.to_play for each in (state, after))
    left = np.flatnonzero((old > 0) & (new <= 0)).tolist()
    reached = np.flatnonzero((old <= 0) & (new > 0)).tolist()
    # A piece that lands on an empty point may turn others over.
    reached = [other for other in reached if old[other] == 0] or reached
    if old[point] > 0 and left in ([], [point]) and len(reached) == 1:
        return [point, reached[0]]
    if len(left) == 1 and point in reached:
        return [left[0], point]
    return [point]
