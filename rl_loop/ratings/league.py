"""Plays the matches that put many players on one scale, and keeps their results."""

import itertools
import logging
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from kosumi_support.errors import UserError
from kosumi_support.types import Array
from rl_loop.ratings import bradley_terry
from rl_loop.ratings.strengths import Strengths, strengths_of
from rl_loop.run import rating_games
from rl_loop.run.rating_games import Result
from selfplay.actors.machine_share import MachineShare
from selfplay.game.interface import Game
from selfplay.matches import match, runner
from selfplay.matches.player_spec import PlayerSpec
from selfplay.seeds import derive_seed
from selfplay.settings import MatchSettings

log = logging.getLogger("kosumi")

MATCH_GAMES = 20
KEY_SHARE = 0.4  # Of the new games, which go to the key pairs.

Pair = tuple[str, str]


class League:
    """Players go by their identities. Earlier matches are read from `directories`, and a new one is
    kept in the home of each player that has one.
    """

    def __init__(
        self,
        present: Mapping[str, PlayerSpec],
        homes: Mapping[str, Path],
        directories: Sequence[Path],
        game: Game,
        settings: MatchSettings,
        shares: Sequence[MachineShare],
        seed: int,
    ) -> None:
        self.present, self.homes, self.game, self.settings = present, homes, game, settings
        self._directories, self._shares, self._seed = directories, shares, seed
        made_with = {
            homes[player]: spec.model.network.spec.source_sha256
            for player, spec in present.items()
            if spec.model and player in homes
        }
        every = {result.seed: result for d in directories for result in rating_games.stored(d)}
        stored = {
            result.seed: result
            for directory in directories
            for result in rating_games.stored_for(game, directory, made_with.get(directory))
        }
        self.games_under_other_rules = sum(every[seed].games for seed in every.keys() - stored)
        alike = [result for result in stored.values() if result.readouts == settings.readouts]
        self.results = [result for result in alike if result.rules_of(game) == game.rules]
        self.other_readouts = sorted({r.readouts for r in stored.values()} - {settings.readouts})
        rule_sets = dict.fromkeys(tuple(result.rules_of(game).items()) for result in alike)
        self.other_rules = [dict(rules) for rules in rule_sets if dict(rules) != game.rules]
        self._stored_before = len(every)

    @property
    def games(self) -> int:
        return sum(result.games for result in self.results)

    def table(self) -> tuple[list[str], Array]:
        """The players, those present first, and what each has scored against each."""
        return rating_games.table(self.results, self.present)

    def strengths(self) -> Strengths:
        return strengths_of(self.game, self.results, self.present)

    def play(
        self, games: int, interrupted: Callable[[], bool], key_pairs: Sequence[Pair] = ()
    ) -> None:
        """Adds this many games. `key_pairs` are those whose gaps matter most, and meet directly."""
        target = self.games + games
        while (left := target - self.games) > 0 and not interrupted():
            pairs, most_each = self._linking_pairs(), MATCH_GAMES
            if not pairs and key_pairs and left >= 2 * len(key_pairs):
                pairs, key_pairs = list(key_pairs), ()
                most_each = max(2, int(KEY_SHARE * games / len(pairs)) // 2 * 2)
            pairs = pairs or self._best_pairs(list(self.present), left)
            if left < 2 * len(pairs):
                raise UserError(
                    "Each player needs a match before all can be rated. "
                    f"Give --games {2 * len(pairs)} or more."
                )
            self._play_round(pairs, min(most_each, left // len(pairs) // 2 * 2), interrupted)
            log.info("%d of %d games", games - target + self.games, games)

    def play_up_to(self, quotas: Mapping[str, int], interrupted: Callable[[], bool]) -> None:
        """Adds games until all are linked, and each player has as many as its quota."""
        while not interrupted():
            players, points = self.table()
            played = dict(zip(players, (points + points.T).sum(axis=1).tolist(), strict=True))
            lacking = {p: quota - played[p] for p, quota in quotas.items() if quota > played[p]}
            left = round(sum(lacking.values()) / 2)
            pairs = self._linking_pairs() or self._best_pairs(list(lacking), left)
            if not pairs:
                return
            log.info("Rating: about %d games to go.", left)
            self._play_round(pairs, min(MATCH_GAMES, *quotas.values()), interrupted)

    def _linking_pairs(self) -> list[Pair]:
        """A newcomer meets its neighbour in its run; anchors follow the last run's newest model."""
        players, planned = self.table()
        order = [*self.homes, *(player for player in self.present if player not in self.homes)]
        chain = []
        for a, b in itertools.pairwise(map(players.index, order)):
            if not bradley_terry.linked(planned)[a, b]:
                chain.append((players[a], players[b]))
                planned[a, b] += 1
        return chain

    def _best_pairs(self, wanting: Sequence[str], games_left: int) -> list[Pair]:
        """Matches for one round, each with at least one of the players who want games."""
        players, points = self.table()
        wanted = set(map(players.index, wanting))
        every_pair = itertools.combinations(range(len(self.present)), 2)
        candidates = [pair for pair in every_pair if wanted.intersection(pair)]
        if not candidates:
            return []
        full_round = max(len(self.present) // 2, 2 * len(self._shares))
        count = min(max(1, games_left // MATCH_GAMES), full_round)
        pairs = bradley_terry.best_pairs(bradley_terry.fit(points), candidates, count, MATCH_GAMES)
        return [(players[a], players[b]) for a, b in pairs]

    def _play_round(
        self, pairs: Sequence[Pair], games: int, interrupted: Callable[[], bool]
    ) -> None:
        tallies = [match.Tally(self._match(n, *pair, games)) for n, pair in enumerate(pairs)]
        try:
            for _ in runner.play_matches(tallies, self._shares, interrupted):
                pass
        finally:
            for tally in tallies:
                self._keep(rating_games.result_of(tally))

    def _match(self, number: int, a: str, b: str, games: int) -> match.Match:
        seed = derive_seed(self._seed, self._stored_before, self.games, number, a, b)
        both = self.present[a], self.present[b]
        return match.Match(both, self.game, self.settings, seed, range(games))

    def _keep(self, result: Result) -> None:
        if result.games:
            homes = {self.homes[player] for player in result.players if player in self.homes}
            rating_games.store(result, homes or self._directories[:1])
            self.results.append(result)
