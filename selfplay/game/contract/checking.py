"""Checks a game by playing it at random."""

import functools
import logging
import random
import statistics
import time

import numpy as np

from kosumi_support.errors import UserError
from kosumi_support.progress import Progress
from selfplay.game.contract import comparison, rules
from selfplay.game.contract.comparison import Answers
from selfplay.game.contract.faults import explaining_faults
from selfplay.game.contract.plain_play import PlainPlay
from selfplay.game.contract.rules import require
from selfplay.game.contract.symmetries import Images
from selfplay.game.interface import Game, State
from selfplay.game.loading import game_files

log = logging.getLogger("kosumi")

QUICK_GAMES, QUICK_SECONDS = 4, 1.0
MEASURED_GAMES = 32


def check_quickly(game: Game) -> None:
    """For a user's file, before it is used. The built-in games have their tests."""
    if game.file:
        check(game, QUICK_GAMES, QUICK_SECONDS, seed=0)


def check(game: Game, games: int, seconds: float, seed: int) -> int:
    """Checks up to `games` games, but starts none after `seconds`. Returns how many it checked."""
    _check_constants(game)
    plain, draw, spent, checked = PlainPlay(game), random.Random(seed), 0.0, 0
    untried = set(range(game.spec.moves - game.spec.extra_moves, game.spec.moves))
    planes_seen, longest = set[bytes](), 0
    while not checked or (checked < games and spent < seconds):
        started = time.monotonic()
        moves, answers = plain.run(functools.partial(_checked_game, plain, draw, untried))
        spent, checked = spent + time.monotonic() - started, checked + 1
        if game.file:  # A built-in game is written for the compiler, and has no plain form.
            with game_files.naming_faults(game.file):  # The first time, this compiles.
                comparison.compare(game, plain, moves, answers)
        # The positions with one player to move, since Kosumi adds a plane for the turn.
        alike = [a for a in answers[:-1] if a["play"].to_play == answers[0]["play"].to_play]
        planes_seen, longest = planes_seen | {a["encode"] for a in alike}, max(longest, len(alike))
    require(
        len(planes_seen) > 1 or longest < 2,
        f"{game.name} breaks a rule. The planes never change, so the network cannot see the "
        "position. `encode` must write into the array that it is given, and not make a new one.",
    )
    return checked


def _check_constants(game: Game) -> None:
    """Each worker runs the file for itself, and all must play one game."""
    if game.file:
        first, again = game.definition, game_files.run(game.file, "kosumi_game_again")
        for name, digest in first.__constants__.items():
            require(
                digest == again.__constants__.get(name),
                f"{game.file.path}: {name} differs each time that the file is run, and so would "
                "differ between the workers. If it is random, give it a seed, as in "
                "np.random.default_rng(0).",
            )


def _checked_game(
    plain: PlainPlay, draw: random.Random, untried: set[int]
) -> tuple[list[int], list[Answers]]:
    """An extra move may be legal in few positions, so it is played as soon as it is `untried`."""
    game, moves, answers = plain.game, list[int](), list[Answers]()
    state, earlier = game.start(), set[tuple[bytes, ...]]()
    rules.check_start(game, state)
    images = Images(game, state)
    while not game.is_over(state) and len(moves) < game.move_limit:
        legal = rules.check_position(game, state)
        position = tuple(np.asarray(state[name]).tobytes() for name in state.dtype.names)
        require(
            position not in earlier or game.has_own_move_limit,
            "Every game must end, but a position has come back, and so could for ever. "
            "Define `move_limit`, or count the moves in the state and end the game by them.",
        )
        earlier.add(position)
        images.check_position(state, legal, draw)
        answers.append(comparison.answers_of(game, state, has_ended=False))
        moves.append(min(untried.intersection(legal), default=game.random_move(state, draw)))
        untried.discard(moves[-1])
        plain.play(state, moves[-1])
        rules.check_state(state)
        images.play(moves[-1])
    require(game.is_over(state) or game.has_own_move_limit, game.never_ends())
    rules.check_end(game, state)
    images.check_end(state)
    return moves, [*answers, comparison.answers_of(game, state, has_ended=True)]


def usual_length(game: Game) -> float:
    draw, lengths, progress = random.Random(0), list[int](), Progress()
    for number in range(1, MEASURED_GAMES + 1):
        lengths.append(len(random_game(game, draw, to_the_end=True)[1]))
        if progress.is_due():
            log.info("Measuring %s: game %d of %d.", game.name, number, MEASURED_GAMES)
    return round(statistics.mean(lengths), 1)


def random_game(
    game: Game, draw: random.Random, most_moves: int | None = None, to_the_end: bool = False
) -> tuple[State, list[int]]:
    """The last position and the moves. `to_the_end` is that of `Game.random_move`."""
    state, moves = game.start(), list[int]()
    with explaining_faults(game, lambda: [moves], UserError):
        while not game.is_over(state) and len(moves) not in (most_moves, game.move_limit):
            moves.append(game.random_move(state, draw, to_the_end))
            game.play(state, moves[-1])
        is_cut_short = len(moves) == game.move_limit and not game.is_over(state)
    if is_cut_short and not game.has_own_move_limit:
        raise UserError(game.never_ends())
    return state, moves
