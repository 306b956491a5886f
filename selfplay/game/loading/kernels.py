"""Compiles a game's functions into kernels that serve a whole batch of positions in one call.

Numba cannot cache a kernel that is passed another as an argument. So the kernels that call a
game's functions are written once, here, and compiled anew for each game. The search's own kernels
never call them, and are compiled once for all games.
"""

import functools
import inspect
from collections.abc import Callable
from types import ModuleType, SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from kosumi_support.types import Array
from selfplay.compiled import kernel, record_type, uniform
from selfplay.game.loading import compilable

State = Any

# How far a slot's leaf has come.
NO_LEAF, SELECTED, ENCODED, DECIDED = range(4)
LEAF = record_type(
    ("stage", np.int32),
    ("in_selfplay", np.bool_),
    ("takes_wins", np.bool_),  # Whether every move is tried, to see if one wins at once.
    ("depth", np.int32),  # From the search: the number of moves from the root,
    ("moves_left", np.int32),  # and the number after which the game is stopped.
    # From the game, for the player to move at the leaf:
    ("turn", np.int32),  # +1 if that player also made the last move, and -1 if not.
    ("row", np.int32),  # If ENCODED: its place in the batch,
    ("symmetry", np.int32),  # and the symmetry that it is shown in.
    ("result", np.int32),  # If DECIDED,
    ("score", np.float32),
    ("distance", np.int32),  # with 0 if the game is over and 1 if a move wins it.
)


class Leaves(NamedTuple):
    """The seam between the search and the game: a leaf of each tree, on its way to the network."""

    by_slot: Array  # [slots] LEAF records.
    paths: Array  # [slots, depth]: the moves that lead to each leaf, the last one first.
    random: Array  # [slots, 1]: the state of each slot's generator.
    planes: Array  # [rows, H*W, P] uint8
    allowed: Array  # [rows, moves]: the moves that are worth searching.
    orders: Array  # [symmetries, H*W]: the spec's permutations of the points.
    scratch_states: Array  # [2]: where a leaf's moves are replayed, and one more is tried.
    own_planes: Array  # Where a game's `encode` writes.


class Kernels(NamedTuple):
    visit_leaves: Callable[[Array, Leaves, int], tuple[int, bool]]
    drop_losing_moves: Callable[[Array, int, int, Array, Leaves], None]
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
    """Without `compiled` they stay Python, which is slow, but gives the line of an error."""
    variant = compilable.variant_of(definition, state_type)
    rules = compilable.copy_of(definition, variant, compiled)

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
    def keep_wins(
        states: Array, moves_left: int, legal: Array, scratch: Array
    ) -> tuple[bool, float]:
        """If any `legal` move wins `states[0]` at once, drops the others. Gives the best lead."""
        mover, after, has_win, lead = states[0].to_play, scratch[0], False, 0.0
        for move in range(len(legal)):
            if not legal[move]:
                continue
            copy_state(states, 0, scratch)
            play(after, move)
            if (moves_left == 1 or is_over(after)) and mover * result(after) > 0:
                if not has_win:
                    legal[:move] = False
                has_win, lead = True, max(lead, mover * score(after))
            elif has_win:
                legal[move] = False
        return has_win, lead

    @game_kernel
    def drop_losing_moves(
        states: Array, slot: int, moves_left: int, priors: Array, leaves: Leaves
    ) -> None:
        """Clears the prior of each move that loses at once, or lets the opponent win at once."""
        scratch, replies = leaves.scratch_states, leaves.allowed[0]
        mover, after = states[slot].to_play, scratch[0]
        for move in range(len(priors)):
            if not priors[move]:
                continue
            copy_state(states, slot, scratch[:1])
            play(after, move)
            loses = False
            if moves_left == 1 or is_over(after):
                loses = mover * result(after) < 0
            elif after.to_play != mover:
                find_legal_moves(after, replies)
                loses, _ = keep_wins(scratch, moves_left - 1, replies, scratch[1:])
            if loses:
                priors[move] = 0

    @game_kernel
    def visit_leaves(states: Array, leaves: Leaves, rows: int) -> tuple[int, bool]:
        """Plays out each SELECTED leaf, and encodes it into the next row unless it is decided.

        Takes and returns the number of rows that are filled, and returns whether any was decided.
        """
        scratch, any_decided = leaves.scratch_states, False
        state = scratch[0]
        for slot, leaf in enumerate(leaves.by_slot):
            if leaf.stage != SELECTED:
                continue
            copy_state(states, slot, scratch[:1])
            last_mover = -state.to_play
            for index in range(leaf.depth - 1, -1, -1):
                last_mover = state.to_play
                play(state, np.int64(leaves.paths[slot, index]))
            leaf.turn = last_mover * state.to_play
            # A root is searched even if its game is over, since a controller may play on.
            if leaf.depth > 0 and (leaf.moves_left == 0 or is_over(state)):
                leaf.result = state.to_play * result(state)
                leaf.score = state.to_play * score(state)
                leaf.stage, leaf.distance, any_decided = DECIDED, 0, True
                continue
            leaf.symmetry = int(len(leaves.orders) * uniform(leaves.random[slot]))
            order, allowed = leaves.orders[leaf.symmetry], leaves.allowed[rows]
            observe(state, order, leaves.planes[rows], allowed, leaves.own_planes)
            has_win, lead = False, 0.0
            if leaf.takes_wins:
                has_win, lead = keep_wins(scratch, np.int64(leaf.moves_left), allowed, scratch[1:])
            if has_win and leaf.depth > 0:
                leaf.result, leaf.score = 1, lead
                leaf.stage, leaf.distance, any_decided = DECIDED, 1, True
                continue
            if not has_win:
                drop_pointless_moves(state, leaf.in_selfplay, allowed)
            if not allowed.any():
                raise ValueError("The game is not over, but there is no move to search.")
            leaf.stage, leaf.row = ENCODED, rows
            rows += 1
        return rows, any_decided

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
    batches = visit_leaves, drop_losing_moves, play_moves, replay, find_legal_moves
    return Kernels(*batches, *map(callable_from_python, singles))


def _observer(rules: SimpleNamespace, find_legal_moves: Any, game_kernel: Any) -> Any:
    """A kernel that fills `planes` [H*W, P], whose row i shows point `order[i]`, and `legal`."""
    if encode_turned := getattr(rules, "encode_turned", None):

        def observe_in_one_pass(
            state: State, order: Array, planes: Array, legal: Array, _: Array
        ) -> None:
            encode_turned(state, order, planes, legal)

        return game_kernel(observe_in_one_pass)

    # As a constant, the number of planes lets the compiler unroll the loop over them.
    encode, count = rules.encode, int(rules.PLANES)

    def observe(state: State, order: Array, planes: Array, legal: Array, own_planes: Array) -> None:
        by_point = own_planes.reshape(len(order), count)
        by_point[:] = 0
        encode(state, own_planes)
        for place, point in enumerate(order):
            for plane in range(count):
                planes[place, plane] = by_point[point, plane]
            planes[place, count], planes[place, count + 1] = 1, state.to_play > 0
        find_legal_moves(state, legal)

    return game_kernel(observe)
