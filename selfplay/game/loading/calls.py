"""Puts a game's functions into the one form that kernels call, whatever kind of game it is.

What can happen next in a position are its options: the legal moves or, where chance moves, the
outcomes. They are listed into an array, and each function that does so returns how many there are.
"""

import copy
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np

from kosumi_support.types import Array
from selfplay.compiled import Function, inlined, kernel
from selfplay.game.loading import kinds
from selfplay.game.loading.states import State

PROBABILITY_TOLERANCE = 1e-4


class GameKernel(Protocol):
    """Compiles a function for one game, or leaves it as it is."""

    def __call__(self, function: Function, frees_lists: bool = False) -> Function: ...


class Room(NamedTuple):
    """Scratch space, of which each thread needs its own."""

    states: Array  # [2]: where a leaf's moves are replayed, and one more is tried.
    planes: Array  # Where a game's `encode` writes,
    numbers: Array  # and its `encode_numbers`.
    mask: Array  # [moves] bool
    options: Array


class Calls(NamedTuple):
    copy_state: Callable[[Array, int, Array], None]  # From an array and an index, to `target[0]`.
    is_chance: Callable[[State], bool]
    play: Callable[[State, Any], None]  # Takes an outcome too.
    is_over: Callable[[State], bool]
    result: Callable[[State], float]
    earned: Callable[[State], float]  # The return so far of a lone player, and else 0.
    score: Callable[[State], float]
    list_outcomes: Callable[[State, Array, Array], int]  # Also fills in their probabilities.
    list_moves: Callable[[State, Array, Room], int]
    list_observed_moves: Callable[[State, Array, Room], int]  # Only just after `observe`.
    keep_worthwhile: Callable[[State, bool, Array, Room], int]
    observe: Callable[[State, Array, Array, Room], None]  # Row i of the planes shows `order[i]`.


def calls_for(rules: Any, game_kernel: GameKernel, compiled: bool) -> Calls:
    @game_kernel
    def nothing(state: State) -> float:
        return 0.0

    def of_state(function: Any) -> Any:
        def call(state: State) -> Any:
            return function(state)

        call.__qualname__ += f"_{function.__name__}"
        return game_kernel(call) if compiled else function

    is_chance, play, list_outcomes = _chance(rules, game_kernel)
    list_moves, result = _move_lister(rules, game_kernel), of_state(rules.result)
    observe, list_observed_moves = _observer(rules, is_chance, game_kernel)
    has_one_player = kinds.has_one_player(rules)
    return Calls(
        copy_state=rules.copy_state if kinds.is_compiled(rules) else _copier(rules),
        is_chance=is_chance,
        play=play,
        is_over=of_state(rules.is_over),
        result=result,
        earned=result if has_one_player else nothing,
        score=of_state(rules.score) if hasattr(rules, "score") and not has_one_player else nothing,
        list_outcomes=list_outcomes,
        list_moves=list_moves,
        list_observed_moves=list_observed_moves or list_moves,
        keep_worthwhile=_pruner(rules, game_kernel),
        observe=observe,
    )


def _copier(rules: Any) -> Callable[[Array, int, Array], None]:
    clone = getattr(rules, "clone", copy.deepcopy)

    def copy_state(states: Array, index: int, target: Array) -> None:
        target[0] = clone(states[index])

    return copy_state


def _chance(rules: Any, game_kernel: GameKernel) -> tuple[Any, Any, Any]:
    play_move = rules.play
    if not kinds.has_chance(rules):

        @game_kernel
        def never(state: State) -> bool:
            return False

        @game_kernel
        def play_only_moves(state: State, move: int) -> None:
            play_move(state, int(move))

        @game_kernel
        def list_none(state: State, options: Array, probabilities: Array) -> int:
            return 0

        return never, play_only_moves, list_none

    chance_moves, chance_outcomes = rules.is_chance, rules.chance_outcomes
    play_outcome = rules.play_outcome

    @game_kernel
    def is_chance(state: State) -> bool:
        return bool(chance_moves(state))

    @game_kernel
    def play(state: State, option: int) -> None:
        if chance_moves(state):
            play_outcome(state, int(option))
        else:
            play_move(state, int(option))

    def list_outcomes(state: State, options: Array, probabilities: Array) -> int:
        count, total = 0, 0.0
        for outcome, probability in chance_outcomes(state):
            if count == len(probabilities) or outcome < 0 or probability < 0:
                raise ValueError("`chance_outcomes` lists too many outcomes, or a negative one.")
            options[count], probabilities[count] = outcome, probability
            count, total = count + int(probability > 0), total + probability
        if not abs(total - 1) <= PROBABILITY_TOLERANCE:
            raise ValueError("The probabilities of `chance_outcomes` do not sum to 1.")
        return count

    return is_chance, play, game_kernel(list_outcomes, frees_lists=True)


def _move_lister(rules: Any, game_kernel: GameKernel) -> Any:
    if kinds.lists_its_moves(rules):
        legal_moves = rules.legal_moves

        def copy_listed(state: State, options: Array, room: Room) -> int:
            listed = legal_moves(state)
            count = len(listed)
            if count and (count > len(options) or min(listed) < 0 or max(listed) >= len(room.mask)):
                raise ValueError("`legal_moves` lists a move that the game does not have.")
            options[:count] = listed
            return count

        return game_kernel(copy_listed, frees_lists=True)

    is_legal = rules.is_legal

    @game_kernel
    def ask_of_each(state: State, options: Array, room: Room) -> int:
        count = 0
        for move in range(len(room.mask)):
            if is_legal(state, move):
                options[count] = move
                count += 1
        return count

    return ask_of_each


def _pruner(rules: Any, game_kernel: GameKernel) -> Any:
    """A kernel that takes the legal moves, and brings those worth searching to the front."""
    drop_pointless_moves = getattr(rules, "drop_pointless_moves", None)

    def keep_all(state: State, in_selfplay: bool, moves: Array, room: Room) -> int:
        return len(moves)

    def keep_worthwhile(state: State, in_selfplay: bool, moves: Array, room: Room) -> int:
        _mark(moves, room.mask)
        drop_pointless_moves(state, in_selfplay, room.mask)  # type: ignore[misc]
        return _keep_marked(moves, room.mask)

    return game_kernel(keep_worthwhile if drop_pointless_moves else keep_all)


@kernel
def _mark(moves: Array, mask: Array) -> None:
    mask[:] = False
    for move in moves:
        mask[np.uint32(move)] = True


@kernel
def _keep_marked(moves: Array, mask: Array) -> int:
    count = 0
    for move in moves:
        moves[count] = move
        count += mask[np.uint32(move)]
    return count


def _observer(rules: Any, is_chance: Any, game_kernel: GameKernel) -> tuple[Any, Any]:
    """`observe`, and `list_observed_moves` if the game finds its moves while it encodes."""
    if encode_turned := getattr(rules, "encode_turned", None):

        @game_kernel
        def observe_with_moves(state: State, order: Array, planes: Array, room: Room) -> None:
            encode_turned(state, order, planes, room.mask)

        @game_kernel
        def list_marked(state: State, options: Array, room: Room) -> int:
            count = 0
            for move, is_legal in enumerate(room.mask):
                options[count] = move
                count += is_legal
            return count

        return observe_with_moves, list_marked

    @game_kernel
    def leave_empty(state: State, array: Array) -> None:
        pass

    # As a constant, the number of planes lets the compiler unroll the loop over them.
    encode, count = (rules.encode, int(rules.PLANES)) if kinds.has_grid(rules) else (leave_empty, 0)
    encode_numbers = rules.encode_numbers if kinds.has_numbers(rules) else leave_empty

    def observe(state: State, order: Array, planes: Array, room: Room) -> None:
        room.planes[:], room.numbers[:] = 0, 0
        encode(state, room.planes)
        encode_numbers(state, room.numbers)
        arrange(
            room.planes, count, room.numbers, is_chance(state), int(state.to_play), order, planes
        )

    return game_kernel(observe), None


@inlined
def arrange(
    own: Array, count: int, numbers: Array, is_chance: bool, side: int, order: Array, planes: Array
) -> None:
    """Turns a game's own planes, and adds the others in the order that `spec_of` describes."""
    by_point, first_number = own.reshape(len(order), count), planes.shape[1] - 1 - len(numbers)
    for place, point in enumerate(order):
        for plane in range(count):
            planes[place, plane] = by_point[point, plane]
        # In a game without chance, the next lines overwrite that plane.
        planes[place, count], planes[place, count + 1] = 1, is_chance
        for index, number in enumerate(numbers):
            planes[place, first_number + index] = number
        planes[place, -1] = side > 0
