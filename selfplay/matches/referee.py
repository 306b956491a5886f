"""Plays a worker's share of a match."""

import contextlib
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from selfplay import seeds
from selfplay.actors.machine_share import MachineShare
from selfplay.game import RESIGN
from selfplay.games.go import rules
from selfplay.games.go.rules import BLACK, Board
from selfplay.games.go.scoring.area import area_score, result_text
from selfplay.games.go.scoring.ending import Ending
from selfplay.games.go.sgf import writer
from selfplay.matches import players
from selfplay.matches.match import Match, MatchGame
from selfplay.matches.openings import openings
from selfplay.matches.players import Player

HEARTBEAT_SECONDS = 1.0


@dataclass
class _Game:
    number: int
    board: Board
    moves: list[int] = field(default_factory=list)

    @property
    def a_colour(self) -> int:
        return -BLACK if self.number % 2 else BLACK


class Referee:
    def __init__(self, match: Match, sides: Sequence[Player], numbers: range) -> None:
        self._match, self._sides = match, sides
        self._numbers = iter(numbers)
        self._openings = enumerate(openings(match.board_size, match.seed))
        self._pair: tuple[int, tuple[int, ...]] = -1, ()
        self._games: dict[int, _Game] = {}

    def play(self) -> Iterator[MatchGame | int]:
        """Yields each game as it ends, and now and then the evaluations since the last time."""
        for slot in range(min(side.slots for side in self._sides)):
            self._start(slot)
        reported, reported_at = 0, time.monotonic()
        while self._games:
            for side in self._sides:
                for slot, move in side.think():
                    yield from self._take_turn(slot, move)
            if time.monotonic() - reported_at > HEARTBEAT_SECONDS or not self._games:
                evaluations = sum(side.evaluations for side in self._sides)
                yield evaluations - reported
                reported, reported_at = evaluations, time.monotonic()

    def _start(self, slot: int) -> None:
        self._games.pop(slot, None)
        if (number := next(self._numbers, None)) is None:
            return
        while self._pair[0] < number // 2:
            self._pair = next(self._openings)
        match = self._match
        self._games[slot] = game = _Game(
            number, rules.new_board(match.board_size, match.settings.komi)
        )
        for index, side in enumerate(self._sides):
            side.start(slot, game.board, seeds.derive(match.seed, number, index))
        for move in self._pair[1]:
            self._play(slot, move)
        self._request(slot)

    def _play(self, slot: int, move: int) -> None:
        for side in self._sides:
            side.observe(slot, move)
        rules.play(self._games[slot].board, move)
        self._games[slot].moves.append(move)

    def _request(self, slot: int) -> None:
        game = self._games[slot]
        self._sides[0 if game.board.to_play == game.a_colour else 1].request(slot)

    def _take_turn(self, slot: int, move: int) -> Iterator[MatchGame]:
        game = self._games[slot]
        board = game.board
        if move == RESIGN:
            yield self._result(game, -board.to_play, f"{writer.COLOUR_LETTERS[-board.to_play]}+R")
        else:
            self._play(slot, move)
            if board.passes < 2 and len(game.moves) < rules.move_limit(self._match.board_size):
                self._request(slot)
                return
            # Our players capture what is dead, as they were trained to; other engines may not.
            lead = Ending(board).lead if self._match.has_outsider else area_score(board)
            yield self._result(game, int(np.sign(lead)), result_text(lead))
        self._start(slot)

    def _result(self, game: _Game, winner: int, result: str) -> MatchGame:
        match = self._match
        black, white = match.players[:: game.a_colour]
        about = {"PB": black.name, "PW": white.name, "RE": result}
        text = writer.write(
            match.board_size, match.settings.komi, writer.alternating(game.moves), about
        )
        return MatchGame(game.number, (1 + int(winner) * game.a_colour) / 2, text)


def referee(match: Match, numbers: range, share: MachineShare) -> Iterator[MatchGame | int]:
    # Half of the games wait for each side, and an outside engine takes one at a time.
    slots = 1 if match.has_outsider else min(2 * share.parallel_games, len(numbers))
    timeout = match.settings.move_timeout
    with contextlib.ExitStack() as stack:
        sides = [
            stack.enter_context(
                contextlib.closing(players.player_for(spec, slots, share.gpu, timeout))
            )
            for spec in match.players
        ]
        yield from Referee(match, sides, numbers).play()
