"""Tests a game against the contract, and measures its random games and its speed."""

import logging
import random
import statistics
import time
from collections import Counter
from dataclasses import dataclass

import numpy as np

from dual_net.inference.evaluator import Evaluation
from selfplay.game import contract, drawing
from selfplay.game.interface import FIRST, SECOND, Game
from selfplay.search.batch import SearchBatch

log = logging.getLogger("kosumi")

ENOUGH_GAMES = 10
CHECK_SECONDS = 20.0
SEARCH_SECONDS = 0.5
SEARCH_SLOTS, SEARCH_READOUTS = 32, 16


@dataclass(frozen=True)
class CheckGameResult:
    game: str
    games_checked: int
    # The rest is of random play.
    game_length: float  # The mean, in moves.
    longest_game: int
    branching: float  # The mean number of legal moves.
    results: dict[str, int]
    positions_per_second: int  # That one core searches, if the network takes no time.
    seed: int


def survey(game: Game, games: int, seed: int) -> CheckGameResult:
    drawing.look_of(game)  # It warns of a wrong hint.
    checked = contract.check(game, games, CHECK_SECONDS, seed)

    draw, lengths, choices, results = random.Random(seed), [], [], Counter[int]()
    for _ in range(checked):
        state, (_, moves) = game.start(), contract.random_game(game, draw)
        for move in moves:
            choices.append(len(game.legal_moves(state)))
            game.play(state, move)
        lengths.append(len(moves))
        results[game.result(state)] += 1
    names = game.player_names
    if checked >= ENOUGH_GAMES and (never := [names[side] for side in names if not results[side]]):
        log.warning(
            "%s never won a random game. Is `result` from the first player's side?",
            " and ".join(never),
        )
    return CheckGameResult(
        game=game.spec.describe(),
        games_checked=checked,
        game_length=round(statistics.mean(lengths), 1),
        longest_game=max(lengths),
        branching=round(statistics.mean(choices), 1),
        results={names[FIRST]: results[FIRST], names[SECOND]: results[SECOND], "draws": results[0]},
        positions_per_second=_search_speed(game, draw),
        seed=seed,
    )


def _search_speed(game: Game, draw: random.Random) -> int:
    searches = SearchBatch(game, SEARCH_SLOTS, SEARCH_READOUTS)
    flat, zeros = (
        np.ones((SEARCH_SLOTS, game.spec.moves), np.float32),
        np.zeros(SEARCH_SLOTS, np.float32),
    )

    def search_once() -> float:
        for slot in range(searches.slots):
            _, moves = contract.random_game(game, draw)
            state, moves = game.start(), moves[: draw.randrange(len(moves))]
            for move in moves:
                game.play(state, move)
            searches.set_state(slot, state, slot, in_selfplay=True, moves=moves)
            searches.begin(slot, SEARCH_READOUTS)
        started = time.thread_time()
        while not searches.finished().all():
            searches.step(lambda x: Evaluation(flat[: len(x)], zeros[: len(x)], zeros[: len(x)]))
        return time.thread_time() - started

    search_once()  # This one compiles.
    searches.evaluations, seconds, deadline = 0, 0.0, time.monotonic() + SEARCH_SECONDS
    while not seconds or time.monotonic() < deadline:
        seconds += search_once()
    return round(searches.evaluations / seconds)
