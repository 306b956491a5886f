"""Checks a game's symmetries, by playing the image of a game under each of them."""

import random
from typing import Any

import numpy as np

from dual_net.spec import GRID_SYMMETRIES, GameSpec
from kosumi_support.errors import UserError
from selfplay.game.interface import Game, State
from selfplay.game.loading import states


def _require_closed_under_view(spec: GameSpec) -> None:
    """The symmetries are checked on the board, and used in the mover's view. Both must agree."""
    view, used = spec.views.points[1, 0], spec.views.points[1]
    if {order.tobytes() for order in used} != {p[view].tobytes() for p in spec.point_permutations}:
        raise UserError(
            "SECOND_PLAYERS_VIEW turns one of the SYMMETRIES into one that is not listed. "
            "List both, or neither."
        )


class Images:
    """The images of one game, from its first position on."""

    def __init__(self, game: Game, state: State) -> None:
        self._game, self._spec = game, game.spec
        _require_closed_under_view(game.spec)
        self._images = {s: self._first_image(state, s) for s in range(1, len(game.spec.symmetries))}

    def check_position(self, state: State, legal: list[int], draw: random.Random) -> None:
        """One image at a time keeps a game with eight symmetries quick to check."""
        if not self._images:
            return
        symmetry = draw.choice(list(self._images))
        game, image = self._game, self._images[symmetry]
        shown = self._spec.move_permutations[symmetry]
        if not game.is_chance(state):
            turned = sorted(shown[game.legal_moves(image)])
            self._require(turned == legal, symmetry, "the legal moves")
        planes = self._turned(self._planes(state), symmetry)
        self._require(np.array_equal(planes, self._planes(image)), symmetry, "the planes")

    def _planes(self, state: State) -> Any:
        return self._game.on_board(state, self._game.planes(state))

    def play(self, move: int, is_outcome: bool, after: State) -> None:
        """`after` is the position that the move has led to."""
        for symmetry, image in self._images.items():
            if is_outcome:
                self._images[symmetry] = self._after_outcome(image, symmetry, move, after)
                continue
            turned = int(self._spec.move_places[symmetry, move])
            self._require(self._is_legal(image, turned), symmetry, "the legal moves")
            self._game.play(image, turned)

    def _is_legal(self, state: State, move: int) -> bool:
        is_legal = getattr(self._game.definition, "is_legal", None)
        return bool(is_legal(state, move)) if is_legal else move in self._game.legal_moves(state)

    def _after_outcome(self, image: State, symmetry: int, outcome: int, after: State) -> State:
        """A game does not say how outcomes turn, so this finds one with the turned result."""
        game = self._game
        self._require(game.is_chance(image), symmetry, "the turns of chance")
        is_over, (outcomes, _) = game.is_over(after), game.outcomes(image)
        wanted = game.result(after) if is_over else self._turned(self._planes(after), symmetry)
        for candidate in sorted(outcomes, key=lambda other: other != outcome):
            game.play(tried := game.copy(image), candidate)
            if game.is_over(tried) == is_over and np.array_equal(
                wanted, game.result(tried) if is_over else self._planes(tried)
            ):
                return tried
        raise self._fault(symmetry, "the outcomes")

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
        image, turn = self._game.copy(state), GRID_SYMMETRIES[self._spec.symmetries[symmetry].grid]
        pieces = self._game.pieces(state)
        if not np.array_equal(turn(pieces), pieces):
            for name, value in states.fields_of(state).items():
                if isinstance(value, np.ndarray) and value.shape[:2] == pieces.shape:
                    setattr(image, name, self._turned(value, symmetry))
        return image

    def _require(self, holds: Any, symmetry: int, what: str) -> None:
        if not holds:
            raise self._fault(symmetry, what)

    def _fault(self, symmetry: int, what: str) -> UserError:
        name, way_out = self._spec.symmetries[symmetry].grid, "Take it out of SYMMETRIES."
        if self._spec.moves_per_point != 1:
            way_out += " Or, if it turns one kind of move into another, say so with a dict."
        return UserError(
            f"A symmetry must turn a game into one that plays alike, but under {name} {what} "
            f"differ. {way_out}"
        )
