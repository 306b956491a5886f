"""Matches as the driver sees them: what is to be played, and the games that come back."""

from dataclasses import dataclass, field
from typing import NamedTuple

from selfplay.game.interface import Game
from selfplay.matches.player_spec import PlayerSpec
from selfplay.settings import MatchSettings


@dataclass(frozen=True)
class Match:
    """Games 2k and 2k + 1 share opening k. Player A moves first in the even ones."""

    players: tuple[PlayerSpec, PlayerSpec]
    game: Game
    settings: MatchSettings
    seed: int
    numbers: range

    @property
    def has_outsider(self) -> bool:
        return any(spec.command for spec in self.players)


class MatchGame(NamedTuple):
    number: int
    score: float  # A's: 1, 0.5 or 0.
    transcript: str


@dataclass
class Tally:
    """A match so far. Pairs count in their openings' order, so that quick wins are not first."""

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
