"""The rules that a game must keep in each position, after each move and at its end."""

import math
import numbers
from typing import Any

import numpy as np

from kosumi_support.errors import UserError
from selfplay.game.interface import Game, State


def require(holds: Any, rule: str) -> None:
    if not holds:
        raise UserError(rule)


def check_start(game: Game, state: State) -> None:
    check_state(state)
    require(state == game.start(), "`start` must give the same position each time.")
    require(not game.is_over(state), "`is_over` must be false at the start.")
    grid = game.spec.height, game.spec.width
    has_pieces = hasattr(game.definition, "pieces") or "board" in state.dtype.names
    require(
        has_pieces and game.pieces(state).shape == grid and game.pieces(state).dtype.kind in "iuf",
        f"The state must have a `board` of numbers in the shape {grid}, or the file a function "
        "`pieces` that gives one.",
    )


def check_state(state: State) -> None:
    require(np.ndim(state.to_play) == 0, "`to_play` must be 1 or -1, not an array.")
    require(abs(state.to_play) == 1, f"`to_play` must be 1 or -1, not {state.to_play}.")
    for name in state.dtype.names:
        require(
            not np.isnan(state[name]).any(),
            f"The state's `{name}` holds NaN, which equals nothing, so positions cannot be "
            "compared. Use a number such as -1 in its place.",
        )


def check_position(game: Game, state: State) -> list[int]:
    """For a position in which the game goes on. Returns the legal moves."""
    before, legal = state.copy(), game.legal_moves(state)
    require(bool(legal), "A move must be legal until `is_over`. Add a pass, or end the game.")
    for in_selfplay in (False, True):
        searched = game.searched_moves(state, in_selfplay)
        require(len(searched), "`drop_pointless_moves` must leave at least one move.")
        require(np.isin(searched, legal).all(), "`drop_pointless_moves` must add no illegal move.")
    if hasattr(game.definition, "encode"):  # Go writes bytes in the first place.
        game.definition.encode(state, planes := game.new_own_planes())
        require(
            np.array_equal(planes, np.clip(np.rint(planes), 0, 255)),
            "`encode` must fill the planes with whole numbers from 0 to 255.",
        )
    _check_notation(game, state, legal)
    game.is_over(state)
    # Go keeps its scratch space in the state.
    require(game.ends_by_agreement or state == before, "Only `play` may change the state.")
    return legal


def _check_notation(game: Game, state: State, legal: list[int]) -> None:
    texts = {move: game.write_move(state, move) for move in legal}
    for text in texts.values():
        require(text.split() == [text], f"`write_move` must give one word, not {text!r}.")
    by_text = {text.lower(): move for move, text in texts.items()}
    read_move = getattr(game.definition, "read_move", lambda _, text: by_text[text.lower()])
    for move, text in texts.items():
        read = read_move(state, text)
        require(read == move, f"Move {move} is written as {text}, which reads as move {read}.")


def check_end(game: Game, state: State) -> None:
    result = game.definition.result(state)
    is_result = np.ndim(result) == 0 and result in (1, 0, -1)
    require(is_result, f"`result` must be 1, 0 or -1, not {result!r}.")
    if game.spec.has_score:
        score = game.definition.score(state)
        is_number = isinstance(score, numbers.Real) and math.isfinite(score)
        require(is_number, f"`score` must be a finite number, not {score!r}.")
        require(np.sign(score) == result, f"`score` is {score}, which denies the result {result}.")
    if game.spec.has_ownership:
        owners = game.ownership(state)
        fits = owners.size == game.spec.points and bool(np.isin(owners, (1, 0, -1)).all())
        require(fits, "`ownership` must give 1, 0 or -1 for each point.")
