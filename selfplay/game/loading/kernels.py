"""Compiles a game's functions into kernels that serve a whole batch of positions in one call.

Numba cannot cache a kernel that is passed another as an argument. So the kernels that call a
game's functions are written once, here, and compiled anew for each game. The search's own kernels
never call them, and are compiled once for all games.
"""

import functools
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from kosumi_support.types import Array
from selfplay.compiled import Function, kernel, record_type, uniform
from selfplay.game.loading import compilable, kinds
from selfplay.game.loading.calls import Calls, GameKernel, Room, calls_for
from selfplay.game.loading.states import State

# How far a slot's leaf has come.
NO_LEAF, SELECTED, ENCODED, DECIDED = range(4)
LEAF = record_type(
    ("stage", np.int32),
    ("in_selfplay", np.bool_),
    ("wins_within", np.int32),  # At a lesser depth, every move is tried, to see if one wins.
    ("depth", np.int32),  # From the search: the number of moves from the root,
    ("moves_left", np.int32),  # and the number after which the game is stopped.
    # From the game, for the player to move at the leaf:
    ("turn", np.int32),  # +1 if that player also made the last move, and -1 if not.
    ("row", np.int32),  # If ENCODED: its place in the batch,
    ("symmetry", np.int32),  # the mover and the symmetry that it is shown by,
    ("mover", np.int32),
    ("options", np.int32),  # the number of its options,
    ("is_chance", np.bool_),  # and whether those are outcomes.
    ("result", np.float32),  # If ENCODED, a lone player's return so far. If DECIDED, the result,
    ("score", np.float32),
    ("distance", np.int32),  # with 0 if the game is over and 1 if a move wins it.
)


class Leaves(NamedTuple):
    """The seam between the search and the game: a leaf of each tree, on its way to the network."""

    by_slot: Array  # [slots] LEAF records.
    paths: Array  # [slots, depth]: the moves that lead to each leaf, the last one first.
    random: Array  # [slots, 1]: the state of each slot's generator.
    planes: Array  # [rows, H*W, P]
    options: Array  # [rows, most]: the moves that are worth searching, or the outcomes,
    probabilities: Array  # and those of the outcomes.
    orders: Array  # [2, symmetries, H*W]: the points of the spec's `views`.
    room: Room


class Kernels(NamedTuple):
    calls: Calls
    visit_leaves: Callable[[Array, Leaves, int], tuple[int, bool]]
    drop_losing_moves: Callable[[Array, int, int, Array, Array, Room], None]
    play_moves: Callable[[Array, Array, Array, Array], bool]
    replay: Callable[[State, Array, Array, Array, Array, Array, Room], None]
    note_scores: Callable[[State, Array, Array], None]


@functools.cache
def kernels_for(definition: Any, state_type: np.dtype[Any], compiled: bool) -> Kernels:
    """Without `compiled` they stay Python, which is slow, but gives the line of an error."""
    rules, variant = definition, ""
    if kinds.is_compiled(definition):
        variant = compilable.variant_of(definition, state_type)
        rules = compilable.copy_of(definition, variant, compiled)

    def game_kernel(function: Function, frees_lists: bool = False) -> Function:
        return kernel(function, variant, _nrt=frees_lists) if compiled else function

    calls = calls_for(rules, game_kernel, compiled)
    keep_wins, drop_losing_moves = _tactics(calls, game_kernel)
    visit_leaves = _leaf_visitor(calls, keep_wins, game_kernel)
    if not compiled:
        visit_leaves = functools.partial(_with_plain_leaves, visit_leaves)
    return Kernels(calls, visit_leaves, drop_losing_moves, *_players(calls, game_kernel))


def _tactics(calls: Calls, game_kernel: GameKernel) -> tuple[Any, Any]:
    copy_state, is_chance, play, is_over, result, _, score, _, list_moves, *_ = calls

    @game_kernel
    def keep_wins(states: Array, moves_left: int, moves: Array) -> tuple[int, float]:
        """Brings the moves that win `states[0]` at once to the front.

        It tries them in `states[1]`, and returns how many there are, and their best lead.
        """
        mover, wins, lead, target = states[0].to_play, 0, 0.0, states[1:]
        for move in moves:
            copy_state(states, 0, target)
            after = target[0]
            play(after, np.int64(move))
            if (moves_left == 1 or is_over(after)) and mover * result(after) > 0:
                moves[wins] = move
                wins, lead = wins + 1, max(lead, mover * score(after))
        return wins, lead

    @game_kernel
    def find_win(states: Array, moves_left: int, moves: Array, likely: int) -> int:
        """One of the moves that win `states[0]` at once, or -1. It tries the `likely` one first."""
        for place, move in enumerate(moves):
            if move == likely:
                moves[0], moves[place] = move, moves[0]
        for place in range(len(moves)):
            if keep_wins(states, moves_left, moves[place : place + 1])[0]:
                return int(moves[place])
        return -1

    @game_kernel
    def drop_losing_moves(
        states: Array, slot: int, moves_left: int, moves: Array, priors: Array, room: Room
    ) -> None:
        """Clears the prior of each move that loses at once, or lets the opponent win at once."""
        mover, threat = states[slot].to_play, -1  # Most moves lose to the same reply.
        for place, move in enumerate(moves):
            if not priors[place]:
                continue
            copy_state(states, slot, room.states[:1])
            after, loses = room.states[0], False
            play(after, np.int64(move))
            if moves_left == 1 or is_over(after):
                loses = mover * result(after) < 0
            elif after.to_play != mover and not is_chance(after):
                replies = room.options[: list_moves(after, room.options, room)]
                reply = find_win(room.states, moves_left - 1, replies, threat)
                loses, threat = reply >= 0, reply if reply >= 0 else threat
            if loses:
                priors[place] = 0

    return keep_wins, drop_losing_moves


def _leaf_visitor(calls: Calls, keep_wins: Any, game_kernel: GameKernel) -> Any:
    copy_state, is_chance, play, is_over, result, earned, score, list_outcomes, *_ = calls
    *_, list_observed_moves, keep_worthwhile, observe = calls

    @game_kernel
    def visit_leaves(states: Array, leaves: Leaves, rows: int) -> tuple[int, bool]:
        """Plays out each SELECTED leaf, and encodes it into the next row unless it is decided.

        Takes and returns the number of rows that are filled, and returns whether any was decided.
        """
        room, any_decided = leaves.room, False
        for slot, leaf in enumerate(leaves.by_slot):
            if leaf.stage != SELECTED:
                continue
            copy_state(states, slot, room.states[:1])
            state = room.states[0]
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
            leaf.mover = int(state.to_play < 0)
            leaf.symmetry = int(leaves.orders.shape[1] * uniform(leaves.random[slot]))
            observe(state, leaves.orders[leaf.mover, leaf.symmetry], leaves.planes[rows], room)
            options, leaf.is_chance = leaves.options[rows], is_chance(state)
            if leaf.is_chance:
                leaf.options = list_outcomes(state, options, leaves.probabilities[rows])
            else:
                legal, wins, lead = options[: list_observed_moves(state, options, room)], 0, 0.0
                if leaf.depth < leaf.wins_within:
                    wins, lead = keep_wins(room.states, np.int64(leaf.moves_left), legal)
                if wins and leaf.depth > 0:
                    leaf.result, leaf.score = 1, lead
                    leaf.stage, leaf.distance, any_decided = DECIDED, 1, True
                    continue
                leaf.options = wins or keep_worthwhile(state, leaf.in_selfplay, legal, room)
            if not leaf.options:
                raise ValueError("The game is not over, but there is no move to search.")
            leaf.stage, leaf.row, leaf.result = ENCODED, rows, earned(state)
            rows += 1
        return rows, any_decided

    return visit_leaves


def _with_plain_leaves(visit: Any, states: Array, leaves: Leaves, rows: int) -> tuple[int, bool]:
    """Python reads a record's fields many times as slowly as an object's attributes."""
    names = LEAF.names or ()
    plain: Any = [
        SimpleNamespace(**dict(zip(names, row, strict=True))) for row in leaves.by_slot.tolist()
    ]
    answer: tuple[int, bool] = visit(states, leaves._replace(by_slot=plain), rows)
    leaves.by_slot[:] = [tuple(vars(leaf).values()) for leaf in plain]
    return answer


def _players(calls: Calls, game_kernel: GameKernel) -> tuple[Any, Any, Any]:
    play, is_over, earned, observe = calls.play, calls.is_over, calls.earned, calls.observe
    score = calls.score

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
        orders: Array,
        planes: Array,
        returns: Array,
        room: Room,
    ) -> None:
        """Fills a row with the planes and the return so far, for each position that is wanted."""
        row = 0
        for number, is_wanted in enumerate(wanted):
            if is_wanted:
                observe(state, orders[int(state.to_play < 0), 0], planes[row], room)
                returns[row] = earned(state)
                row += 1
            if number < len(moves):
                play(state, moves[number])

    @game_kernel
    def note_scores(state: State, moves: Array, scores: Array) -> None:
        """Plays the moves, and notes the score before each."""
        for number, move in enumerate(moves):
            scores[number] = score(state)
            play(state, move)

    return play_moves, replay, note_scores
