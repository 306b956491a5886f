"""Measures how often each side wins from the true start, when a model plays both.

Random openings would measure the openings. But without them a model may play one game again and
again. So each game leaves the lines of the others as early as a move that is nearly as good allows,
and plays the best moves from there on. Only the games that differ are counted.
"""

import collections
import dataclasses
import logging

from dual_net.inference.evaluator import Evaluator
from kosumi_support.progress import Progress
from selfplay.game.interface import FIRST, SECOND, Game, State
from selfplay.matches import statistics
from selfplay.matches.match import Match, MatchGame
from selfplay.matches.player_spec import PlayerSpec
from selfplay.matches.players import NetworkPlayer
from selfplay.matches.referee import Referee
from selfplay.search.batch import SearchBatch
from selfplay.search.variations import variations
from selfplay.settings import MatchSettings, SearchSettings

log = logging.getLogger("kosumi")

# A move is nearly as good as the best if its value is within this margin, on so many of its visits.
VALUE_MARGIN, LEAST_VISIT_SHARE = 0.04, 0.1
PARALLEL_GAMES = 32


@dataclasses.dataclass(frozen=True)
class Share:
    share: float
    low: float  # These two are its 95% interval.
    high: float

    def __str__(self) -> str:
        return f"{self.share:.0%} ({self.low:.0%} to {self.high:.0%})"


@dataclasses.dataclass(frozen=True)
class Balance:
    readouts: int
    games: int  # Those that differ from one another.
    first_wins: Share
    draws: Share
    second_wins: Share


class _VariedPlayer(NetworkPlayer):
    def __init__(self, searches: SearchBatch, evaluator: Evaluator, readouts: int) -> None:
        super().__init__(searches, evaluator, readouts)
        self._lines: dict[int, int] = {}  # By slot: a hash of the moves so far,
        self._games_along = collections.Counter[int]()  # and by that, the games that had them.

    def start(self, slot: int, state: State, seed: int) -> None:
        super().start(slot, state, seed)
        self._lines[slot] = 0

    def observe(self, slot: int, move: int) -> None:
        super().observe(slot, move)
        self._lines[slot] = hash((self._lines[slot], move))
        self._games_along[self._lines[slot]] += 1

    def _choice(self, slot: int) -> int:
        chosen, line = super()._choice(slot), self._lines[slot]
        if not self._games_along[hash((line, chosen))]:
            return chosen
        found = {each.moves[0]: each for each in variations(self._searches.tree(slot))}
        best = found[chosen]
        nearly_as_good = [
            move
            for move, each in found.items()
            if each.value >= best.value - VALUE_MARGIN
            and (each.proved is not None or each.visits >= LEAST_VISIT_SHARE * best.visits)
            and (best.proved != 1 or (each.proved, each.distance) == (1, best.distance))
        ]
        return min([chosen, *nearly_as_good], key=lambda m: self._games_along[hash((line, m))])


def measure(
    game: Game, evaluator: Evaluator, search: SearchSettings, readouts: int, games: int, seed: int
) -> Balance:
    model = evaluator.model
    searches = SearchBatch(
        game, min(games, PARALLEL_GAMES), readouts, search.suited_to(model.network)
    )
    spec = PlayerSpec(model.name, model, readouts)
    match = Match((spec,), game, MatchSettings(), seed, range(games), opening_moves=0)
    referee = Referee(match, [_VariedPlayer(searches, evaluator, readouts)], match.numbers)
    outcomes, played, progress = dict[int | None, float](), 0, Progress()
    for message in referee.play():
        if isinstance(message, MatchGame):
            # With chance, a game that comes up twice is a fair draw like any other.
            key = message.number if game.spec.has_chance else message.line
            outcomes[key] = (2 * message.score - 1) * (SECOND if message.number % 2 else FIRST)
            played += 1
        if progress.is_due():
            log.info("At %d readouts: %d of %d games.", readouts, played, games)
    counts = collections.Counter(outcomes.values())
    shares = (statistics.share_interval(counts[each], len(outcomes)) for each in (FIRST, 0, SECOND))
    return Balance(readouts, len(outcomes), *(Share(*share) for share in shares))
