"""Turns an observation tensor of OpenSpiel's into planes or numbers.

OpenSpiel does not say what a tensor holds, or whether an action belongs to a point. So a few random
games, which are the same each time, are played to find out.
"""

import random
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyspiel
from open_spiel.python.observation import make_observation

from kosumi_support.types import Array
from selfplay.game.interface import FIRST
from selfplay.game.loading import spec_reader

SAMPLES, MOVES_OF_A_GAME = 300, 150
POWERS = 2.0 ** np.arange(16)  # A plane of counts becomes one for each: has it reached this?
# An action is taken to belong to a point if it changes that point at least so often, and so many
# times as often as the usual point. In Pentago, a new stone is sometimes turned away at once.
LEAST_HITS, LEAST_CONTRAST = 0.6, 2.0


class Observations:
    def __init__(self, game: Any) -> None:
        self._game, self._observer = game, make_observation(game)
        shape, (least, most) = game.observation_tensor_shape(), spec_reader.SIDES
        grid = self._observer.tensor.reshape(shape)
        if len(shape) == 3 and game.observation_tensor_layout() == pyspiel.TensorLayout.CHW:
            grid = grid.transpose(1, 2, 0)
        self._grid = np.atleast_3d(grid)  # [H, W, C]: a view of what the observer last wrote.
        self._is_grid = len(shape) in (2, 3) and all(least <= n <= most for n in grid.shape[:2])

    def definitions(self) -> dict[str, Any]:
        """The names that say what the network sees, and how the moves are numbered."""
        return (self._is_grid and self._as_grid()) or self._as_numbers()

    def _as_numbers(self) -> dict[str, Any]:
        """A tensor may leave out the roll of the dice, which the legal moves then stand in for."""
        moves, size = self._game.num_distinct_actions(), self._observer.tensor.size
        shows_moves = self._game.max_chance_outcomes() > 0 and moves <= size
        numbers = size + moves * shows_moves
        return {"MOVES": moves, "NUMBERS": numbers, "encode_numbers": self._encode_all}

    def _as_grid(self) -> dict[str, Any]:
        """Nothing if the tensor does not suit the convolutions after all."""
        before, actions, after = map(np.array, zip(*self._samples(), strict=True))
        is_binary = np.isin(before, (0, 1)).all(axis=(0, 1, 2))
        is_level = (before == before[:, :1, :1]).all(axis=(0, 1, 2))
        self._binary, self._levels = (
            np.flatnonzero(is_binary),
            np.flatnonzero(~is_binary & is_level),
        )
        self._counts = np.flatnonzero(~is_binary & ~is_level)
        counts, planes = (
            before[..., self._counts],
            len(self._binary) + len(POWERS) * len(self._counts),
        )
        are_whole = np.array_equal(counts, np.abs(np.rint(counts)))
        has_room = len(self._levels) <= spec_reader.NUMBERS_BESIDE_PLANES[1]
        if not (are_whole and has_room and 0 < planes <= spec_reader.PLANES[1]):
            return {}
        names = {"BOARD_SHAPE": self._grid.shape[:2], "PLANES": planes, "encode": self._encode}
        if len(self._levels):
            names |= {"NUMBERS": len(self._levels), "encode_numbers": self._encode_levels}
        return names | self._moves(actions, (before != after)[..., ~is_level].any(axis=3))

    def _moves(self, actions: Array, changed: Array) -> dict[str, int]:
        """`changed` is [samples, H, W]. Many games number their actions point by point."""
        changed, moves = changed.reshape(len(changed), -1), self._game.num_distinct_actions()
        per_point, extra = divmod(moves, changed.shape[1])
        fits = (
            0 < per_point <= spec_reader.MOVES_PER_POINT[1] and extra <= spec_reader.EXTRA_MOVES[1]
        )
        if fits and (at_points := actions < moves - extra).any():
            hits = changed[at_points, actions[at_points] // per_point].mean()
            if hits >= max(LEAST_HITS, LEAST_CONTRAST * changed.mean()):
                return {"MOVES_PER_POINT": per_point, "EXTRA_MOVES": extra}
        return {"MOVES_PER_POINT": 0, "EXTRA_MOVES": moves}

    def _samples(self) -> Iterator[tuple[Array, int, Array]]:
        """A player's view before and after an action."""
        draw, state = random.Random(0), self._game.new_initial_state()
        for _ in range(SAMPLES):
            while state.is_chance_node() or self._is_done(state):
                if self._is_done(state):
                    state = self._game.new_initial_state()
                else:
                    state.apply_action(draw.choices(*zip(*state.chance_outcomes(), strict=True))[0])
            player, action = state.current_player(), draw.choice(state.legal_actions())
            self._observer.set_from(state, player)
            before = self._grid.copy()
            state.apply_action(action)
            self._observer.set_from(state, player)
            yield before, action, self._grid.copy()

    def _is_done(self, state: Any) -> bool:
        return bool(state.is_terminal() or state.move_number() >= MOVES_OF_A_GAME)

    def _observe(self, state: Any) -> None:
        self._observer.set_from(state.inner, 0 if state.to_play == FIRST else 1)

    def _encode_all(self, state: Any, numbers: Array) -> None:
        self._observe(state)
        size = self._observer.tensor.size
        numbers[:size] = self._observer.tensor
        if len(numbers) > size and not state.inner.is_chance_node():
            numbers[size:][state.inner.legal_actions()] = 1

    def _encode(self, state: Any, planes: Array) -> None:
        self._observe(state)
        planes[..., : len(self._binary)] = self._grid[..., self._binary] > 0
        if len(self._counts):
            reached = self._grid[..., self._counts, None] >= POWERS
            planes[..., len(self._binary) :] = reached.reshape(*planes.shape[:2], -1)

    def _encode_levels(self, state: Any, numbers: Array) -> None:
        self._observe(state)
        numbers[:] = self._grid[0, 0, self._levels]
