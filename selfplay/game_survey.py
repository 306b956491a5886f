"""Tests a game against the contract, and measures its random games and its speed."""

import logging
import random
import statistics
import time
from dataclasses import dataclass

import numpy as np

from dual_net.inference.evaluator import Evaluation
from selfplay.game import choice, contract, drawing
from selfplay.game.interface import Game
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
    results: dict[str, int] | None  # With two players,
    mean_return: float | None  # or with one.
    positions_per_second: int  # That one core searches, if the network takes no time.
    times_slower: float | None  # Of plain Python: than the same for the compiled Connect Four.
    seed: int


def survey(game: Game, games: int, seed: int) -> CheckGameResult:
    drawing.look_of(game)  # It warns of a wrong hint.
    log.info("Checking %s by random games. The first time, compiling may take a minute.", game.name)
    checked = contract.check(game, games, CHECK_SECONDS, seed)

    draw, lengths, choices, results = random.Random(seed), [], [], list[float]()
    for _ in range(checked):
        state, (_, moves) = game.start(), contract.random_game(game, draw)
        for move in moves:
            if not game.is_chance(state):
                choices.append(len(game.legal_moves(state)))
            game.play(state, move)
        lengths.append(len(moves))
        results.append(game.result(state))
    speed, times_slower = _search_speed(game, draw), None
    if not game.is_compiled:
        times_slower = round(_search_speed(choice.new_game("connect_four"), draw) / speed, 1)
    return CheckGameResult(
        game=game.spec.describe(),
        games_checked=checked,
        game_length=round(statistics.mean(lengths), 1),
        longest_game=max(lengths),
        branching=round(statistics.mean(choices or [0]), 1),
        results=None if game.spec.has_one_player else _wins(game, results),
        mean_return=statistics.mean(results) if game.spec.has_one_player else None,
        positions_per_second=speed,
        times_slower=times_slower,
        seed=seed,
    )


def _wins(game: Game, results: list[float]) -> dict[str, int]:
    wins = {name: results.count(side) for side, name in game.player_names.items()}
    if len(results) >= ENOUGH_GAMES and (never := [name for name in wins if not wins[name]]):
        log.warning(
            "%s never won a random game. Is `result` from the first player's side?",
            " and ".join(never),
        )
    return wins | {"draws": results.count(0)}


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
