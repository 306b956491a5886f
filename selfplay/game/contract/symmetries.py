"""Checks a game's symmetries, by playing the image of a game under each of them."""

import random
from typing import Any

import numpy as np

from dual_net.spec import GRID_SYMMETRIES
from selfplay.game.contract.rules import require
from selfplay.game.interface import Game, State


class Images:
    """The images of one game, from its first position on."""

    def __init__(self, game: Game, state: State) -> None:
        self._game, self._spec = game, game.spec
        self._images = {s: self._first_image(state, s) for s in range(1, len(game.spec.symmetries))}

    def check_position(self, state: State, legal: list[int], draw: random.Random) -> None:
        """One image at a time keeps a game with eight symmetries quick to check."""
        if not self._images:
            return
        symmetry = draw.choice(list(self._images))
        game, image = self._game, self._images[symmetry]
        shown = self._spec.move_permutations[symmetry]
        self._require(sorted(shown[game.legal_moves(image)]) == legal, symmetry, "the legal moves")
        planes = self._turned(game.planes(state), symmetry)
        self._require(np.array_equal(planes, game.planes(image)), symmetry, "the planes")

    def play(self, move: int) -> None:
        for symmetry, image in self._images.items():
            (turned,) = np.flatnonzero(self._spec.move_permutations[symmetry] == move).tolist()
            is_legal = self._game.definition.is_legal(image, turned)
            self._require(is_legal, symmetry, "the legal moves")
            self._game.play(image, turned)

    def check_end(self, state: State) -> None:
        game = self._game
        for symmetry, image in self._images.items():
            ends = [(game.is_over(end), game.result(end)) for end in (state, image)]
            self._require(ends[0] == ends[1], symmetry, "the results")

    def _turned(self, array: Any, symmetry: int) -> Any:
        """An array whose first two axes are the grid's, under a symmetry."""
        points = np.reshape(array, (self._spec.points, -1))
        return points[self._spec.point_permutations[symmetry]].reshape(np.shape(array))

    def _first_image(self, state: State, symmetry: int) -> State:
        """The first position with its grids turned, since it need not be symmetric itself."""
        image, turn = state.copy(), GRID_SYMMETRIES[self._spec.symmetries[symmetry].grid]
        pieces = self._game.pieces(state)
        if not np.array_equal(turn(pieces), pieces):
            for name in state.dtype.names:
                if np.shape(state[name])[:2] == pieces.shape:
                    image[name] = self._turned(state[name], symmetry)
        return image

    def _require(self, holds: Any, symmetry: int, what: str) -> None:
        name, way_out = self._spec.symmetries[symmetry].grid, "Take it out of SYMMETRIES."
        if self._spec.moves_per_point > 1:
            way_out += " Or, if it turns one kind of move into another, say so with a dict."
        require(
            holds,
            f"A symmetry must turn a game into one that plays alike, but under {name} {what} "
            f"differ. {way_out}",
        )
