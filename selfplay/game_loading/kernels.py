"""Compiles a game's functions into kernels that serve a whole batch of positions in one call.

Numba cannot cache a kernel that is passed another as an argument. So the kernels that call a
game's functions are written once, here, and compiled anew for each game. The search's own kernels
never call them, and are compiled once for all games.
"""

import functools
import hashlib
import inspect
from collections.abc import Callable
from pathlib import Path
from types import FunctionType, ModuleType, SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable

from dual_net.support.types import Array
from selfplay.compiled import kernel, record_type, uniform

State = Any

# How far a slot's leaf has come.
NO_LEAF, SELECTED, ENCODED, ENDS_GAME = range(4)
LEAF = record_type(
    ("stage", np.int32),
    ("in_selfplay", np.bool_),
    ("depth", np.int32),  # From the search: the number of moves from the root.
    # From the game, for the player to move at the leaf:
    ("turn", np.int32),  # +1 if that player also made the last move, and -1 if not.
    ("row", np.int32),  # If ENCODED: its place in the batch,
    ("symmetry", np.int32),  # and the symmetry that it is shown in.
    ("result", np.int32),  # If ENDS_GAME.
    ("score", np.float32),
)


class Leaves(NamedTuple):
    """The seam between the search and the game: a leaf of each tree, on its way to the network."""

    by_slot: Array  # [slots] LEAF records.
    paths: Array  # [slots, depth]: the moves that lead to each leaf, the last one first.
    random: Array  # [slots, 1]: the state of each slot's generator.
    planes: Array  # [rows, H*W, P]
    allowed: Array  # [rows, moves]: the moves that are worth searching.
    orders: Array  # [symmetries, H*W]: the spec's permutations of the points.
    scratch_state: Array  # [1]: where a leaf's moves are replayed.
    own_planes: Array  # Where a game's `encode` writes.


class Kernels(NamedTuple):
    visit_leaves: Callable[[Array, Leaves, int], tuple[int, bool]]
    play_moves: Callable[[Array, Array, Array, Array], bool]
    replay: Callable[..., None]
    find_legal_moves: Callable[[State, Array], None]
    drop_pointless_moves: Callable[[State, bool, Array], None]
    play: Callable[[State, int], None]
    is_over: Callable[[State], bool]
    result: Callable[[State], int]
    score: Callable[[State], float]


@functools.cache
def kernels_for(
    definition: ModuleType, state_type: np.dtype[Any], compiled: bool = True
) -> Kernels:
    """Without `compiled` they stay Python, which is slow but checks every index."""
    variant = _variant(definition, state_type)
    rules = _compilable_copy(definition, variant)

    def game_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
        return kernel(function, variant) if compiled else function

    is_legal, play, is_over, result = rules.is_legal, rules.play, rules.is_over, rules.result
    score, copy_state = rules.score, rules.copy_state
    drop_pointless_moves = rules.drop_pointless_moves

    @game_kernel
    def find_legal_moves(state: State, legal: Array) -> None:
        for move in range(len(legal)):
            legal[move] = is_legal(state, move)

    observe = _observer(rules, find_legal_moves, game_kernel)

    @game_kernel
    def visit_leaves(states: Array, leaves: Leaves, rows: int) -> tuple[int, bool]:
        """Plays out each SELECTED leaf, and encodes it into the next row unless it ends its game.

        Takes and returns the number of rows that are filled, and returns whether any game ended.
        """
        state, any_ended = leaves.scratch_state[0], False
        for slot, leaf in enumerate(leaves.by_slot):
            if leaf.stage != SELECTED:
                continue
            copy_state(states, slot, leaves.scratch_state)
            last_mover = -state.to_play
            for index in range(leaf.depth - 1, -1, -1):
                last_mover = state.to_play
                play(state, np.int64(leaves.paths[slot, index]))
            leaf.turn = last_mover * state.to_play
            # A root is searched even if its game is over, since a controller may play on.
            if leaf.depth > 0 and is_over(state):
                leaf.result, leaf.score = (
                    state.to_play * result(state),
                    state.to_play * score(state),
                )
                leaf.stage, any_ended = ENDS_GAME, True
                continue
            leaf.symmetry = int(len(leaves.orders) * uniform(leaves.random[slot]))
            order, allowed = leaves.orders[leaf.symmetry], leaves.allowed[rows]
            observe(state, order, leaves.planes[rows], allowed, leaves.own_planes)
            drop_pointless_moves(state, leaf.in_selfplay, allowed)
            leaf.stage, leaf.row = ENCODED, rows
            rows += 1
        return rows, any_ended

    @game_kernel
    def play_moves(states: Array, moves: Array, to_play: Array, has_ended: Array) -> bool:
        """Plays each slot's move, unless that is negative. Returns whether any game ended."""
        any_ended = False
        for slot, state in enumerate(states):
            if moves[slot] >= 0:
                play(state, moves[slot])
                to_play[slot], has_ended[slot] = state.to_play, is_over(state)
                any_ended |= has_ended[slot]
        return any_ended

    @game_kernel
    def replay(
        state: State,
        moves: Array,
        wanted: Array,
        order: Array,
        planes: Array,
        legal: Array,
        own_planes: Array,
    ) -> None:
        row = 0
        for number, is_wanted in enumerate(wanted):
            if is_wanted:
                observe(state, order, planes[row], legal, own_planes)
                row += 1
            if number < len(moves):
                play(state, moves[number])

    def callable_from_python(function: Callable[..., Any]) -> Callable[..., Any]:
        if not inspect.isfunction(function):  # The game has compiled it already.
            return function

        def call(*arguments: Any) -> Any:
            return function(*arguments)

        call.__qualname__ += f"_{function.__name__}"
        return game_kernel(call)

    singles = (drop_pointless_moves, play, is_over, result, score)
    return Kernels(
        visit_leaves, play_moves, replay, find_legal_moves, *map(callable_from_python, singles)
    )


def _observer(rules: SimpleNamespace, find_legal_moves: Any, game_kernel: Any) -> Any:
    """A kernel that fills `planes` [H*W, P], whose row i shows point `order[i]`, and `legal`."""
    if encode_turned := getattr(rules, "encode_turned", None):

        def observe_in_one_pass(
            state: State, order: Array, planes: Array, legal: Array, _: Array
        ) -> None:
            encode_turned(state, order, planes, legal)

        return game_kernel(observe_in_one_pass)

    encode, is_over = rules.encode, rules.is_over

    def observe(state: State, order: Array, planes: Array, legal: Array, own_planes: Array) -> None:
        own_planes[:] = 0
        encode(state, own_planes)
        _, width, count = own_planes.shape
        for place, point in enumerate(order):
            row, column = divmod(point, width)
            for plane in range(count):
                planes[place, plane] = own_planes[row, column, plane]
            planes[place, count], planes[place, count + 1] = 1, state.to_play > 0
        find_legal_moves(state, legal)
        if not (legal.any() or is_over(state)):
            raise ValueError("The game is not over, but no move is legal. Run check_game on it.")

    return game_kernel(observe)


def _compilable_copy(definition: ModuleType, variant: str) -> SimpleNamespace:
    """The file's names, with its plain functions made callable from kernels.

    Numba names compiled code by counters that start again in each process. Two sizes of one game,
    cached by two processes, would then share their names, and one would run the other's code. So
    each variant has its own copy of the functions, under names of its own.
    """
    defaults = {
        "score": _no_score,
        "drop_pointless_moves": _keep_every_move,
        "copy_state": _copy_whole_state,
    }
    names: dict[str, Any] = defaults | vars(definition)
    for name, function in list(names.items()):
        if inspect.isfunction(function) and function.__module__ in (definition.__name__, __name__):
            code, closure = function.__code__, function.__closure__
            copy = FunctionType(code, names, name, function.__defaults__, closure)
            copy.__qualname__ = f"{name}_{variant}"
            # With Numba's runtime, a game's own functions may allocate arrays.
            is_the_games = function.__module__ == definition.__name__
            names[name] = register_jitable(_nrt=is_the_games)(copy)
    return SimpleNamespace(**names)


def _variant(definition: ModuleType, state_type: np.dtype[Any]) -> str:
    """Tells this game's kernels from all others in the cache, and from its own before an edit."""
    source = getattr(definition, "__source__", None) or Path(str(definition.__file__)).read_text()
    return hashlib.sha256(f"{state_type}{source}".encode()).hexdigest()[:16]


def _no_score(state: State) -> float:
    return 0.0


def _keep_every_move(state: State, in_selfplay: bool, allowed: Array) -> None:
    pass


def _copy_whole_state(states: Array, index: int, target: Array) -> None:
    target[0] = states[index]
