"""Matches as the driver sees them: what is to be played, and the games that come back."""

from dataclasses import dataclass, field
from typing import NamedTuple

from selfplay.game.interface import Game
from selfplay.matches.player_spec import PlayerSpec
from selfplay.settings import MatchSettings


@dataclass(frozen=True)
class Match:
    """It is played in rounds, of one game for each player, with the same opening and dice.

    So games 2k and 2k + 1 are a pair, and A moves first in the even ones. In a game for one, A
    plays the even ones and B the others, or A plays them all if it is alone.
    """

    players: tuple[PlayerSpec, ...]
    game: Game
    settings: MatchSettings
    seed: int
    numbers: range
    opening_moves: int | None = None  # The random ones. By default, as many as suit the game.

    @property
    def has_bot(self) -> bool:
        return any(spec.bot for spec in self.players)

    @property
    def has_outsider(self) -> bool:
        return any(spec.command for spec in self.players)


class MatchGame(NamedTuple):
    number: int
    score: float  # A's: 1, 0.5 or 0. In a game for one, the return of whoever played.
    transcript: str
    line: int | None = None  # Games with the same moves have the same.


@dataclass
class Tally:
    """A match so far. Pairs count in their openings' order, so that quick wins are not first."""

    match: Match
    evaluations: int = 0
    scores: list[float] = field(default_factory=list)  # Of the games in the pairs counted.
    pairs: list[int] = field(default_factory=lambda: [0] * 5)  # As `statistics` takes them.
    returns: list[float] = field(default_factory=list)  # Of those games, in a game for one.
    _rounds_seen: set[tuple[int | None, ...]] = field(default_factory=set)
    _waiting: dict[int, MatchGame] = field(default_factory=dict)

    def add(self, game: MatchGame) -> None:
        self._waiting[game.number] = game

    def count_next_round(self) -> list[MatchGame]:
        """The games of the next round, if all have ended."""
        first = self.match.numbers.start + len(self.scores)
        numbers = range(first, first + len(self.match.players))
        if not all(number in self._waiting for number in numbers):
            return []
        games = [self._waiting.pop(number) for number in numbers]
        scores = [game.score for game in games]
        if self.match.game.spec.has_one_player:  # A wins a round by the higher return.
            self.returns += scores
            a, b = scores[0], scores[-1]
            scores = [(1 + (a > b) - (a < b)) / 2] * len(games)
        self.scores += scores
        self.pairs[round(4 * sum(scores) / len(scores))] += self._is_new(games)
        return games

    def _is_new(self, games: list[MatchGame]) -> bool:
        """A round that repeats another, move for move, tells nothing more, unless dice made it."""
        lines = tuple(game.line for game in games)
        is_repeat = lines in self._rounds_seen and None not in lines
        self._rounds_seen.add(lines)
        return self.match.game.spec.has_chance or not is_repeat
