"""Matches as the driver sees them: what is to be played, and the games that come back."""

import functools
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from selfplay.entrants import Entrant
from selfplay.outside import LOAD_SECONDS
from selfplay.pool import SILENCE_SECONDS, Pool
from selfplay.seats import Seat
from selfplay.settings import MatchSettings
from selfplay.worker import Inbox


@dataclass(frozen=True)
class Match:
    """Games 2k and 2k + 1 share opening k. The first entrant, A, has Black in the even ones."""

    entrants: tuple[Entrant, Entrant]
    board_size: int
    settings: MatchSettings
    seed: int
    numbers: range

    @property
    def has_outsider(self) -> bool:
        return any(entrant.command for entrant in self.entrants)


class MatchGame(NamedTuple):
    number: int
    score: float  # A's: 1, 0.5 or 0.
    sgf: str


@dataclass
class Tally:
    """A match so far. Pairs count in the order of their openings, so quick wins come no sooner."""

    match: Match
    evaluations: int = 0
    scores: list[float] = field(default_factory=list)  # Of the games in the pairs counted.
    pairs: list[int] = field(default_factory=lambda: [0] * 5)  # As `statistics` takes them.
    _waiting: dict[int, MatchGame] = field(default_factory=dict)

    def add(self, game: MatchGame) -> None:
        self._waiting[game.number] = game

    def count_next_pair(self) -> list[MatchGame]:
        """The games of the next pair, if both have ended."""
        first = self.match.numbers.start + len(self.scores)
        if first not in self._waiting or first + 1 not in self._waiting:
            return []
        pair = [self._waiting.pop(first), self._waiting.pop(first + 1)]
        self.scores += [game.score for game in pair]
        self.pairs[round(2 * sum(game.score for game in pair))] += 1
        return pair


def play(
    tallies: Sequence[Tally], seats: Sequence[Seat], interrupted: Callable[[], bool]
) -> Generator[tuple[Tally, list[MatchGame]], None, None]:
    """Plays the tallies' matches, and yields after each pair. Closing it stops the workers."""
    matches = [tally.match for tally in tallies]
    workers = min(len(seats), sum(len(match.numbers) for match in matches))
    # Whole matches make fuller batches, where there are enough to go round.
    parts = 1 if len(matches) >= 2 * workers else workers
    shares = [
        (i, m, m.numbers[part::parts]) for i, m in enumerate(matches) for part in range(parts)
    ]
    jobs = [functools.partial(_referee, shares[n::workers], seats[n]) for n in range(workers)]
    patience = SILENCE_SECONDS + 10 * max(match.settings.move_timeout for match in matches)
    if any(match.has_outsider for match in matches):
        patience += 2 * LOAD_SECONDS  # Both sides may be outside engines, which load in turn.
    with Pool(jobs, silence_seconds=patience) as pool:
        while pool and not interrupted():
            for index, message in pool.receive(timeout=0.2):
                tally = tallies[index]
                if isinstance(message, MatchGame):
                    tally.add(message)
                else:
                    tally.evaluations += message
                while pair := tally.count_next_pair():
                    yield tally, pair


def _referee(
    shares: Sequence[tuple[int, Match, range]], seat: Seat, _: Inbox
) -> Iterator[tuple[int, MatchGame | int]]:
    from selfplay.refereeing import referee  # The driver does without Numba.

    for index, match, numbers in shares:
        if numbers:
            yield from ((index, message) for message in referee(match, numbers, seat))
