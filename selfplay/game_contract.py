"""Checks that a game keeps the contract of docs/games.md, by playing it at random.

The checks run the game's functions as plain Python, where an index out of bounds is an error with
a line number. Compiled code would read and write past the array in silence.
"""

import functools
import random
import statistics
import time
from typing import TYPE_CHECKING, Any

import numpy as np

from dual_net.spec import GRID_SYMMETRIES
from dual_net.support.errors import UserError
from selfplay.game import Game, State
from selfplay.game_loading import game_files

if TYPE_CHECKING:
    from selfplay.game_loading.kernels import Kernels

QUICK_GAMES, QUICK_SECONDS = 4, 1.0
MEASURED_GAMES = 32
MOST_MOVES_SHOWN = 200


class _Uncompiled(Game):
    @functools.cached_property
    def kernels(self) -> "Kernels":
        from selfplay.game_loading import kernels

        return kernels.kernels_for(self.definition, self.start().dtype, compiled=False)


def check_quickly(game: Game) -> None:
    """For a user's file, before it is used. The built-in games have their tests."""
    if game.file:
        check(game, QUICK_GAMES, QUICK_SECONDS, seed=0)


def check(game: Game, games: int, seconds: float, seed: int) -> int:
    """Checks up to `games` games, but starts none after `seconds`. Returns how many it checked."""
    plain = _Uncompiled(game.spec, game.file) if game.file else game
    draw, deadline, checked = random.Random(seed), time.monotonic() + seconds, list[list[int]]()
    while not checked or (len(checked) < games and time.monotonic() < deadline):
        checked.append(_CheckedGame(plain).play(draw))
    with game_files.naming_faults(game.file):
        _compile_for_search(game)
        for moves in checked[:QUICK_GAMES]:
            _compare_compiled(plain, game, moves)
    return len(checked)


def usual_length(game: Game) -> float:
    draw = random.Random(0)
    return round(statistics.mean(len(random_game(game, draw)) for _ in range(MEASURED_GAMES)), 1)


def random_game(game: Game, draw: random.Random) -> list[int]:
    state, moves = game.start(), list[int]()
    while not game.is_over(state) and len(moves) < game.move_limit:
        moves.append(game.random_move(state, draw))
        game.play(state, moves[-1])
    if not (game.is_over(state) or game.has_own_move_limit):
        raise UserError(game.never_ends())
    return moves


def _compile_for_search(game: Game) -> None:
    """Here an error of Numba's can be shown well, and the workers then find the kernels cached."""
    state = game.start()
    game.planes(state)
    game.play(state, game.random_move(state, random.Random(0)))
    game.is_over(state)
    game.kernels.result(state)
    game.kernels.score(state)


def _compare_compiled(plain: Game, compiled: Game, moves: list[int]) -> None:
    states, every_position = (plain.start(), compiled.start()), np.ones(len(moves), np.bool_)
    planes = [
        game.planes_along(state, np.array(moves, np.int64), every_position)
        for game, state in zip((plain, compiled), states, strict=True)
    ]
    if not np.array_equal(planes[0], planes[1]) or states[0] != states[1]:
        raise UserError(
            f"{plain.name} plays differently once it is compiled. Look for a number that does not "
            "fit its type, for randomness, and for a global variable that changes."
        )


class _CheckedGame:
    """One random game, and beside it its image under each symmetry."""

    def __init__(self, game: Game) -> None:
        self._game, self._spec, self._written = game, game.spec, list[str]()

    def play(self, draw: random.Random) -> list[int]:
        try:
            with game_files.naming_faults(self._game.file):
                return self._play(draw)
        except UserError as fault:
            shown = " ".join(self._written[:MOST_MOVES_SHOWN])
            more = " ..." if len(self._written) > MOST_MOVES_SHOWN else ""
            where = (
                f"The moves that lead there: {shown}{more}"
                if shown
                else "That is in the first position."
            )
            raise UserError(f"{self._game.name} breaks a rule. {fault}\n{where}") from fault

    def _play(self, draw: random.Random) -> list[int]:
        game, moves = self._game, list[int]()
        state = game.start()
        _require(state == game.start(), "`start` must give the same position each time.")
        _require(not game.is_over(state), "`is_over` must be false at the start.")
        self._check_pieces(state)
        images = {s: self._first_image(state, s) for s in range(1, len(self._spec.symmetries))}
        earlier = set[tuple[bytes, ...]]()
        while not game.is_over(state) and len(moves) < game.move_limit:
            legal = self._check_position(state)
            position = tuple(np.asarray(state[name]).tobytes() for name in state.dtype.names)
            _require(
                position not in earlier or game.has_own_move_limit,
                "Every game must end, but a position has come back, and so could for ever. "
                "Define `move_limit`, or count the moves in the state and end the game by them.",
            )
            earlier.add(position)
            # One image at a time keeps a game with eight symmetries quick to check.
            if images:
                symmetry = draw.choice(list(images))
                self._check_image(state, legal, images[symmetry], symmetry)
            moves.append(game.random_move(state, draw))
            self._written.append(game.write_move(state, moves[-1]))
            game.play(state, moves[-1])
            _require(abs(state.to_play) == 1, f"`to_play` must be 1 or -1, not {state.to_play}.")
            for symmetry, image in images.items():
                self._play_image(image, moves[-1], symmetry)
        _require(game.is_over(state) or game.has_own_move_limit, game.never_ends())
        self._check_end(state, images)
        return moves

    def _check_pieces(self, state: State) -> None:
        grid = self._spec.height, self._spec.width
        has_pieces = hasattr(self._game.definition, "pieces") or "board" in state.dtype.names
        _require(
            has_pieces and self._game.pieces(state).shape == grid,
            f"The state must have a `board` of the shape {grid}, or the file a function `pieces`.",
        )

    def _check_position(self, state: State) -> list[int]:
        game, before = self._game, state.copy()
        legal = game.legal_moves(state)
        _require(bool(legal), "A move must be legal until `is_over`. Add a pass, or end the game.")
        planes = game.planes_along(state, np.zeros(0, np.int64), np.ones(1, np.bool_))
        _require(
            np.array_equal(planes, np.clip(np.rint(planes), 0, 255)),
            "`encode` must fill the planes with whole numbers from 0 to 255.",
        )
        self._check_notation(state, legal)
        is_unchanged = (
            game.ends_by_agreement or state == before
        )  # Go keeps its scratch space there.
        _require(is_unchanged, "Only `play` may change the state.")
        return legal

    def _check_notation(self, state: State, legal: list[int]) -> None:
        texts = {move: self._game.write_move(state, move) for move in legal}
        for text in texts.values():
            _require(text.split() == [text], f"`write_move` must give one word, not {text!r}.")
        by_text = {text.lower(): move for move, text in texts.items()}
        for move, text in texts.items():
            if read_move := getattr(self._game.definition, "read_move", None):
                read = read_move(state, text)
            else:
                read = by_text[text.lower()]
            _require(read == move, f"Move {move} is written as {text}, which reads as move {read}.")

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

    def _play_image(self, image: State, move: int, symmetry: int) -> None:
        (turned,) = np.flatnonzero(self._spec.move_permutations[symmetry] == move).tolist()
        is_legal = self._game.definition.is_legal(image, turned)
        self._require_symmetric(is_legal, symmetry, "the legal moves")
        self._game.play(image, turned)

    def _check_image(self, state: State, legal: list[int], image: State, symmetry: int) -> None:
        game, shown = self._game, self._spec.move_permutations[symmetry]
        has_same_moves = sorted(shown[game.legal_moves(image)]) == legal
        self._require_symmetric(has_same_moves, symmetry, "the legal moves")
        planes = self._turned(game.planes(state), symmetry)
        self._require_symmetric(np.array_equal(planes, game.planes(image)), symmetry, "the planes")

    def _check_end(self, state: State, images: dict[int, State]) -> None:
        game, result = self._game, self._game.definition.result(state)
        _require(result in (1, 0, -1), f"`result` must be 1, 0 or -1, not {result!r}.")
        if (score := game.score(state)) is not None:
            _require(
                np.sign(score) == result, f"`score` is {score}, which denies the result {result}."
            )
        if self._spec.has_ownership:
            owners = game.ownership(state)
            fits = owners.size == self._spec.points and bool(np.isin(owners, (1, 0, -1)).all())
            _require(fits, "`ownership` must give 1, 0 or -1 for each point.")
        for symmetry, image in images.items():
            ends_alike = (game.is_over(image), game.result(image)) == (game.is_over(state), result)
            self._require_symmetric(ends_alike, symmetry, "the results")

    def _require_symmetric(self, holds: Any, symmetry: int, what: str) -> None:
        name, way_out = self._spec.symmetries[symmetry].grid, "Take it out of SYMMETRIES."
        if self._spec.moves_per_point > 1:
            way_out += " Or, if it turns one kind of move into another, say so with a dict."
        _require(
            holds,
            f"A symmetry must turn a game into one that plays alike, but under {name} {what} "
            f"differ. {way_out}",
        )


def _require(holds: Any, rule: str) -> None:
    if not holds:
        raise UserError(rule)
