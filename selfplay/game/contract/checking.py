"""Checks a game by playing it at random."""

import functools
import random
import time

from selfplay.game.contract import comparison, refusals, rules
from selfplay.game.contract.comparison import Answers
from selfplay.game.contract.plain_play import PlainPlay
from selfplay.game.contract.rules import require
from selfplay.game.contract.symmetries import Images
from selfplay.game.interface import Game
from selfplay.game.loading import game_files

QUICK_GAMES, QUICK_SECONDS = 4, 1.0
MOST_ROLLS_IN_A_ROW = 1000


def check_quickly(game: Game) -> None:
    """For a user's file, before it is used. The built-in games have their tests."""
    if game.file:
        check(game, QUICK_GAMES, QUICK_SECONDS, seed=0)


def check(game: Game, games: int, seconds: float, seed: int) -> int:
    """Checks up to `games` games, but starts none after `seconds`. Returns how many it checked."""
    _check_constants(game)
    plain, draw, spent, checked = PlainPlay(game), random.Random(seed), 0.0, 0
    spec = game.spec
    untried = set(range(spec.moves - spec.extra_moves, spec.moves) if spec.moves_per_point else ())
    planes_seen, longest = set[bytes](), 0
    what, function = ("planes", "encode") if spec.has_grid else ("numbers", "encode_numbers")
    while not checked or (checked < games and spent < seconds):
        started = time.monotonic()
        moves, answers = plain.run(functools.partial(_checked_game, plain, draw, untried))
        spent, checked = spent + time.monotonic() - started, checked + 1
        if game.file:  # A built-in game is written for the compiler, and has no plain form.
            with refusals.listing_all(game):  # The first time, this compiles.
                comparison.compare(game, plain, moves, answers)
        # The positions with one player to move, since Kosumi adds a plane for the turn.
        chosen = [a for a in answers[:-1] if "is_legal" in a]
        alike = [a for a in chosen if a["to_play"] == chosen[0]["to_play"]]
        planes_seen |= {a["encode"] + a["encode_numbers"].tobytes() for a in alike}
        longest = max(longest, len(alike))
    require(
        len(planes_seen) > 1 or longest < 2,
        f"{game.name} breaks a rule. The {what} never change, so the network cannot see the "
        f"position. `{function}` must write into the array that it is given, and not make a new "
        "one.",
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
    plain.note(state)
    rules.check_start(game, state)
    images, rolls = Images(game, state), 0
    while not game.is_over(state) and len(moves) < game.move_limit:
        legal, is_chance = rules.check_position(game, state), game.is_chance(state)
        rolls = rolls + 1 if is_chance else 0
        require(
            rolls <= MOST_ROLLS_IN_A_ROW,
            f"Chance has moved {MOST_ROLLS_IN_A_ROW:,} times in a row. `play_outcome` must change "
            "the state so that `is_chance` turns false.",
        )
        if is_chance:
            earlier.clear()  # Another outcome may lead on.
        elif not game.has_own_move_limit:
            rules.check_is_new(state, earlier)
        images.check_position(state, legal, draw)
        answers.append(comparison.answers_of(game, state, has_ended=False))
        due = () if is_chance else untried.intersection(legal)
        moves.append(min(due, default=game.random_move(state, draw)))
        untried.difference_update(moves[-1:] if due else ())
        rules.check_copy(game, state, moves[-1])
        plain.play(state, moves[-1])
        rules.check_state(game, state)
        images.play(moves[-1], is_chance, state)
    require(game.is_over(state) or game.has_own_move_limit, game.never_ends())
    rules.check_end(game, state)
    images.check_end(state)
    return moves, [*answers, comparison.answers_of(game, state, has_ended=True)]
