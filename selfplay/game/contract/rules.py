"""The rules that a game must keep in each position, after each move and at its end."""

import copy
import math
import numbers
import random
import reprlib
from typing import Any

import numpy as np

from kosumi_support.errors import UserError
from selfplay.game.contract import comparison
from selfplay.game.interface import FIRST, Game, State
from selfplay.game.loading import kinds, states

GENERATORS = random.Random, np.random.Generator, np.random.RandomState
SUM_TOLERANCE = 1e-5


def require(holds: Any, rule: str) -> None:
    if not holds:
        raise UserError(rule)


def check_start(game: Game, state: State) -> None:
    check_state(game, state)
    require(not game.is_over(state), "`is_over` must be false at the start.")
    grid, definition = (game.spec.height, game.spec.width), game.definition
    pieces = game.pieces(state)
    if game.has_pieces or (game.spec.has_grid and not hasattr(definition, "write_state")):
        require(
            pieces.shape == grid and pieces.dtype.kind in "iuf",
            f"The state must have a `board` of numbers in the shape {grid}, or the file a function "
            "`pieces` that gives one, or else a function `write_state`.",
        )
    check_position(game, state)
    require(
        _are_same(game, state, game.start()),
        f"`start` must give the same position each time. {comparison.HIDDEN_CHANCE}",
    )
    if not (kinds.is_compiled(definition) or hasattr(definition, "clone")):
        parts: dict[int, Any] = {}
        copy.deepcopy(state, parts)  # It notes each object that it has copied.
        require(
            not any(isinstance(part, GENERATORS) for part in parts.values()),
            f"The state holds a random generator. {comparison.HIDDEN_CHANCE}",
        )


def _are_same(game: Game, one: State, other: State) -> bool:
    if isinstance(one, np.void):
        return bool(one == other)
    answers = (comparison.answers_of(game, state, has_ended=False) for state in (one, other))
    return not comparison.differences(*answers)


def check_state(game: Game, state: State) -> None:
    require(np.ndim(state.to_play) == 0, "`to_play` must be 1 or -1, not an array.")
    require(state.to_play in (1, -1), f"`to_play` must be 1 or -1, not {state.to_play}.")
    if game.spec.has_one_player:
        require(state.to_play == FIRST, "In a game for one player, `to_play` must stay 1.")
        _check_finite("result", game.definition.result(state))
    for name, value in states.fields_of(state).items() if isinstance(state, np.void) else ():
        require(
            not np.isnan(value).any(),
            f"The state's `{name}` holds NaN, which equals nothing, so positions cannot be "
            "compared. Use a number such as -1 in its place.",
        )


def _check_finite(function: str, value: Any) -> None:
    is_number = isinstance(value, numbers.Real | np.bool_) and math.isfinite(value)
    require(is_number, f"`{function}` must be a finite number, not {value!r}.")


def check_is_new(state: State, earlier: set[tuple[bytes, ...]]) -> None:
    """Objects of plain Python cannot be told apart, and are left to the limit on the moves."""
    if isinstance(state, np.void):
        position = tuple(np.asarray(value).tobytes() for value in states.fields_of(state).values())
        require(
            position not in earlier,
            "Every game must end, but a position has come back, and so could for ever. "
            "Define `move_limit`, or count the moves in the state and end the game by them.",
        )
        earlier.add(position)


def check_copy(game: Game, state: State, move: int) -> None:
    if not isinstance(state, np.void):
        before = comparison.answers_of(game, state, has_ended=False)
        game.play(game.copy(state), move)
        require(
            not comparison.differences(before, comparison.answers_of(game, state, has_ended=False)),
            "A move on a copy of the state has changed the state itself. Keep all of a position "
            "in the state, and none in a global or a class's variable. A `clone` must copy all "
            "that `play` changes.",
        )


def check_position(game: Game, state: State) -> list[int]:
    """For a position in which the game goes on. Returns the legal moves, or the outcomes."""
    before = game.copy(state)
    (_check_outcomes if game.is_chance(state) else _check_moves)(game, state)
    _check_encoding(game, state)
    _check_notation(game, state, legal := game.legal_moves(state))
    _check_points(game, state, legal)
    game.write_state(state)
    game.is_over(state)
    # Go keeps its scratch space in the state.
    is_unchanged = game.ends_by_agreement or _are_same(game, state, before)
    require(is_unchanged, "Only `play` may change the state.")
    return legal


def _check_moves(game: Game, state: State) -> None:
    if kinds.lists_its_moves(game.definition):
        listed = game.definition.legal_moves(state)
        require(
            isinstance(listed, list | tuple | range | np.ndarray)
            and _are_distinct_below(list(listed), game.spec.moves),
            f"`legal_moves` must give a list of different numbers from 0 to {game.spec.moves - 1}, "
            f"not {reprlib.repr(listed)}.",
        )
    legal = game.legal_moves(state)
    require(
        bool(legal),
        "A move must be legal until `is_over`. Add a pass, or end the game. "
        f"The moves are the numbers from 0 to {game.spec.moves - 1}.",
    )
    for in_selfplay in (False, True) if hasattr(game.definition, "drop_pointless_moves") else ():
        allowed = np.isin(np.arange(game.spec.moves), legal)
        game.definition.drop_pointless_moves(state, in_selfplay, allowed)
        require(allowed.any(), "`drop_pointless_moves` must leave at least one move.")
        is_legal = np.isin(allowed.nonzero(), legal).all()
        require(is_legal, "`drop_pointless_moves` must add no illegal move.")


def _are_distinct_below(values: list[Any], end: int) -> bool:
    are_whole = all(isinstance(value, numbers.Integral) for value in values)
    return are_whole and all(0 <= v < end for v in values) and len(set(values)) == len(values)


def _check_outcomes(game: Game, state: State) -> None:
    listed = game.definition.chance_outcomes(state)
    require(
        isinstance(listed, list | tuple)
        and all(isinstance(pair, tuple) and len(pair) == 2 for pair in listed),
        "`chance_outcomes` must give a list of pairs, each an outcome and its probability, as in "
        f"[(0, 0.5), (1, 0.5)], and not {reprlib.repr(listed)}.",
    )
    outcomes, probabilities = [pair[0] for pair in listed], [pair[1] for pair in listed]
    require(
        _are_distinct_below(outcomes, 2**31),
        f"The outcomes must be different whole numbers from 0 up, not {reprlib.repr(outcomes)}.",
    )
    require(
        len(outcomes) <= game.most_outcomes,
        f"`chance_outcomes` lists {len(outcomes)} outcomes, and there is room for "
        f"{game.most_outcomes}. Set MOST_OUTCOMES to the most that it ever lists.",
    )
    require(all(p >= 0 for p in probabilities), "No probability of an outcome may be below 0.")
    total = math.fsum(probabilities)
    require(
        abs(total - 1) <= SUM_TOLERANCE,
        f"The probabilities of `chance_outcomes` must sum to 1, and not to {total:.6g}.",
    )


def _check_encoding(game: Game, state: State) -> None:
    room = game.new_room()
    if game.spec.has_grid and hasattr(game.definition, "encode"):  # Go writes bytes anyway.
        game.definition.encode(state, room.planes)
        require(
            np.array_equal(room.planes, np.clip(np.rint(room.planes), 0, 255)),
            "`encode` must fill the planes with whole numbers from 0 to 255.",
        )
    if game.spec.numbers:
        game.definition.encode_numbers(state, room.numbers)
        require(np.isfinite(room.numbers).all(), "`encode_numbers` must give finite numbers.")


def _check_notation(game: Game, state: State, legal: list[int]) -> None:
    texts, is_chance = {move: game.write_move(state, move) for move in legal}, game.is_chance(state)
    function, kind = ("write_outcome", "Outcome") if is_chance else ("write_move", "Move")
    for text in texts.values():
        require(text.split() == [text], f"`{function}` must give one word, not {text!r}.")
    by_text = {text.lower(): move for move, text in texts.items()}
    read_move = None if is_chance else getattr(game.definition, "read_move", None)
    for move, text in texts.items():
        read = read_move(state, text) if read_move else by_text[text.lower()]
        require(
            read == move,
            f"{kind} {move} is written as {text}, which reads as {kind.lower()} {read}.",
        )


def _check_points(game: Game, state: State, legal: list[int]) -> None:
    move_points = getattr(game.definition, "move_points", None)
    for move in legal if move_points and not game.is_chance(state) else ():
        points = game.definition.move_points(state, move)
        require(
            isinstance(points, list | tuple)
            and len(points) <= 2
            and _are_distinct_below(list(points), game.spec.points),
            "`move_points` must give up to two different points, each as row * width + column, "
            f"not {reprlib.repr(points)}.",
        )


def check_end(game: Game, state: State) -> None:
    result = game.definition.result(state)
    is_result = np.ndim(result) == 0 and result in (1, 0, -1)
    require(
        is_result or game.spec.has_one_player,
        f"`result` must be 1, 0 or -1, not {result!r}. "
        'Only a game for one may give any number, and says so by: PLAYERS = ["Player"]',
    )
    game.write_state(state)
    if game.spec.has_score:
        score = game.definition.score(state)
        _check_finite("score", score)
        require(np.sign(score) == result, f"`score` is {score}, which denies the result {result}.")
    if game.spec.has_ownership:
        owners = game.ownership(state)
        fits = owners.size == game.spec.points and bool(np.isin(owners, (1, 0, -1)).all())
        require(fits, "`ownership` must give 1, 0 or -1 for each point.")
