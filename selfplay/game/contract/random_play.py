"""Plays a game at random, to measure what the defaults of a new run follow from."""

import dataclasses
import logging
import math
import random
import statistics

import numpy as np

from dual_net.spec import GameSpec
from kosumi_support.errors import UserError
from kosumi_support.progress import Progress
from selfplay.game.contract.faults import explaining_faults
from selfplay.game.interface import Game, State
from selfplay.game.loading import kinds

log = logging.getLogger("kosumi")

MEASURED_GAMES = 32
# Good play may have more legal moves than random play. The steps keep a small edit to a game from
# changing the shape of its records.
SPARE_ROOM, ROOM_STEP = 1.25, 32


def measured_spec(game: Game) -> GameSpec:
    """The game's spec, with its usual length, the scale of its returns and its room for moves."""
    draw, games, progress = random.Random(0), list[list[int]](), Progress()
    for number in range(1, MEASURED_GAMES + 1):
        games.append(random_game(game, draw, to_the_end=True)[1])
        if progress.is_due():
            log.info("Measuring %s: game %d of %d.", game.name, number, MEASURED_GAMES)
    _require_that_all_move(game, games)
    return dataclasses.replace(
        game.spec,
        game_length=round(statistics.mean(map(len, games)), 1),
        return_scale=_return_scale(game, games) if game.spec.has_one_player else 1.0,
        most_legal_moves=_room_for_moves(game, games),
    )


def _room_for_moves(game: Game, games: list[list[int]]) -> int:
    """It is 0 where a list of the legal moves would take more room than a share for every move."""
    if not kinds.lists_its_moves(game.definition):
        return 0
    most = 0
    for moves in games:
        state = game.start()
        for move in moves:
            most = max(most, 0 if game.is_chance(state) else len(game.legal_moves(state)))
            game.play(state, move)
    room = ROOM_STEP * math.ceil(SPARE_ROOM * most / ROOM_STEP)
    return room if 2 * room <= game.spec.moves else 0


def _require_that_all_move(game: Game, games: list[list[int]]) -> None:
    idle = dict(game.player_names)
    for moves in games:
        state = game.start()
        for move in moves:
            if not game.is_chance(state):
                idle.pop(int(state.to_play), None)
            if not idle:
                return
            game.play(state, move)
    raise UserError(
        f"In {MEASURED_GAMES} random games of {game.name}, {' and '.join(idle.values())} never "
        "had a move. In a game of two, `play` must pass the turn, as by state.to_play = "
        '-state.to_play. A game for one says so: PLAYERS = ["Player"]'
    )


def _return_scale(game: Game, games: list[list[int]]) -> float:
    """The mean size of the return that is still to come. Where there never is any, it is 1."""
    to_come = []
    for moves in games:
        state = game.start()
        _, so_far = game.replay(state, np.array(moves), np.ones(len(moves), bool))
        to_come.append(game.result(state) - so_far)
    return float(f"{np.abs(np.concatenate(to_come)).mean():.3g}") or 1.0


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
