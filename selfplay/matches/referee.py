"""Plays a worker's share of a match."""

import contextlib
import time
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from kosumi_support.errors import RunError
from selfplay import seeds
from selfplay.actors.machine_share import MachineShare
from selfplay.game import contract
from selfplay.game.dice import Dice
from selfplay.game.interface import FIRST, RESIGN, SECOND, State
from selfplay.game.transcripts import Transcript
from selfplay.matches.engines import GtpPlayer, UciPlayer
from selfplay.matches.match import Match, MatchGame
from selfplay.matches.openings import openings
from selfplay.matches.player_spec import PlayerSpec
from selfplay.matches.players import BotPlayer, NetworkPlayer, Player, RandomPlayer
from selfplay.protocols.gtp.client import GtpEngine
from selfplay.protocols.uci.client import UciEngine
from selfplay.search.batch import SearchBatch

HEARTBEAT_SECONDS = 1.0


@dataclass
class _GameUnderWay:
    number: int
    state: State
    dice: Dice
    moves: list[int] = field(default_factory=list)

    @property
    def side_of_a(self) -> int:
        return SECOND if self.number % 2 else FIRST


class Referee:
    def __init__(self, match: Match, sides: Sequence[Player], numbers: range) -> None:
        self._match, self._sides, self._game = match, sides, match.game
        self._numbers = iter(numbers)
        self._openings = enumerate(openings(match.game, match.seed, match.opening_moves))
        self._pair: tuple[int, tuple[int, ...]] = -1, ()
        self._games: dict[int, _GameUnderWay] = {}

    def play(self) -> Iterator[MatchGame | int]:
        """Yields each game as it ends, and now and then the evaluations since the last time."""
        with contract.explaining_faults(self._game, self._moves_so_far):
            yield from self._play_games()

    def _moves_so_far(self) -> list[list[int]]:
        return [game.moves for game in self._games.values()]

    def _play_games(self) -> Iterator[MatchGame | int]:
        for slot in range(min(side.slots for side in self._sides)):
            self._start(slot)
            yield from self._go_on(slot)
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
        round_number = number // len(self._sides)
        while self._pair[0] < round_number:
            self._pair = next(self._openings)
        dice = Dice(self._game, seeds.derive(self._match.seed, "dice", round_number))
        self._games[slot] = game = _GameUnderWay(number, self._game.start(), dice)
        for index, side in enumerate(self._sides):
            side.start(slot, game.state, seeds.derive(self._match.seed, number, index))
        for move in self._pair[1]:
            self._play(slot, move)

    def _play(self, slot: int, move: int) -> None:
        for side in self._sides:
            side.observe(slot, move)
        self._game.play(self._games[slot].state, move)
        self._games[slot].moves.append(move)

    def _take_turn(self, slot: int, move: int) -> Iterator[MatchGame]:
        game = self._games[slot]
        if move == RESIGN:
            winner = -int(game.state.to_play)
            yield self._finished(game, Transcript(game.moves, winner, resigned=True))
            self._start(slot)
        else:
            self._play(slot, move)
        yield from self._go_on(slot)

    def _go_on(self, slot: int) -> Iterator[MatchGame]:
        """Rolls the dice and replaces a game that has ended, until a player is asked to move."""
        while game := self._games.get(slot):
            if self._has_ended(game):
                yield self._finished(game, self._judged(game))
                self._start(slot)
            elif self._game.is_chance(game.state):
                self._play(slot, game.dice.roll(game.state))
            else:
                self._sides[self._player_of(game, game.state.to_play)].request(slot)
                return

    def _player_of(self, game: _GameUnderWay, side: int) -> int:
        """0 for A, and 1 for B."""
        return (game.number + int(side == SECOND)) % len(self._sides)

    def _has_ended(self, game: _GameUnderWay) -> bool:
        if self._game.is_over(game.state):
            return True
        is_at_limit = len(game.moves) >= self._game.move_limit
        if is_at_limit and not self._game.has_own_move_limit:
            raise RunError(self._game.never_ends())
        return is_at_limit

    def _judged(self, game: _GameUnderWay) -> Transcript:
        """Our players play a game out, as they were trained to; other engines may stop sooner."""
        agreed = self._game.agreed_score(game.state) if self._match.has_outsider else None
        if agreed is not None:
            return Transcript(game.moves, int(np.sign(agreed)), score=agreed)
        return Transcript(
            game.moves, self._game.result(game.state), score=self._game.score(game.state)
        )

    def _finished(self, game: _GameUnderWay, transcript: Transcript) -> MatchGame:
        names = (
            self._match.players[self._player_of(game, side)].name
            for side in self._game.player_names
        )
        text = self._game.write_transcript(transcript._replace(players=tuple(names)))
        score = transcript.outcome
        if not self._game.spec.has_one_player:
            score = (1 + transcript.outcome * game.side_of_a) / 2
        return MatchGame(game.number, score, text, hash(tuple(game.moves)))


def player_for(spec: PlayerSpec, match: Match, slots: int, gpu: int | None) -> Player:
    game, timeout = match.game, match.settings.move_timeout
    if spec.model:
        as_it_sees_it = replace(game, spec=spec.model.network.spec)  # Its planes may be its own.
        settings = spec.search.suited_to(spec.model.network)
        searches = SearchBatch(as_it_sees_it, slots, spec.readouts, settings)
        return NetworkPlayer(searches, game.evaluator(spec.model, gpu=gpu), spec.readouts)
    if spec.bot:
        return BotPlayer(game, spec.bot, slots)
    if uci := spec.uci:
        return UciPlayer(game, UciEngine(spec.command, timeout + uci.seconds), uci.elo, uci.seconds)
    if spec.command:
        return GtpPlayer(game, GtpEngine(spec.command, timeout))
    return RandomPlayer(game, slots)


def referee(
    match: Match, numbers: range, share: MachineShare
) -> Generator[MatchGame | int, None, None]:
    # Half of the games wait for each side, and an outside engine takes one at a time.
    slots = 1 if match.has_outsider else min(2 * share.parallel_games, len(numbers))
    with contextlib.ExitStack() as stack:
        sides = [
            stack.enter_context(contextlib.closing(player_for(spec, match, slots, share.gpu)))
            for spec in match.players
        ]
        yield from Referee(match, sides, numbers).play()
