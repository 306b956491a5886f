"""`rate`: puts the generations of one or more runs, and any anchors, on one Elo scale."""

import itertools
import logging
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np

from dual_net import memory
from dual_net.inference import model
from dual_net.settings import ProcessSettings
from dual_net.support import checks, files, interrupts, setting_groups
from dual_net.support.errors import UserError
from rl_loop.ratings import bradley_terry
from rl_loop.run import rating_games
from rl_loop.run.directory import RunDir, spread
from rl_loop.run.rating_games import Result, identity
from rl_loop.settings import RATE_GROUPS, RateSettings
from selfplay import game_choice
from selfplay.actors import machine_share
from selfplay.matches import match, player_spec, runner
from selfplay.matches.player_spec import PlayerSpec
from selfplay.seeds import derive_seed
from selfplay.settings import GAMES, RuleSettings, WorkerSettings, paired, usual_rules

log = logging.getLogger("kosumi")

DEFAULT_MODELS = 12
GAMES_PER_PLAYER = 40
MATCH_GAMES = 20


@dataclass(frozen=True)
class Rating:
    player: str
    elo: float  # With its 95% interval, all against the player who is 0.
    elo_low: float
    elo_high: float
    games: int
    chance_best: float | None  # Among the runs' models.


@dataclass(frozen=True)
class RateResult:
    ratings: list[Rating]  # The strongest first.
    best: str
    games: int
    new_games: int
    seed: int


def rate(
    *run_dirs: Annotated[files.PathLike, "RUN_DIR..."],
    anchors: str | Sequence[files.PathLike] = (),
    games: int | None = None,
    models: int = DEFAULT_MODELS,
    game: files.PathLike | None = None,
    settings: files.PathLike | None = None,
    **flags: Annotated[Any, RATE_GROUPS],
) -> RateResult:
    """Rate the generations of one or more runs on one Elo scale. Each call adds games.

    The ratings are fitted to the new games together with those that the runs have kept.

    Example:
        kosumi rate runs/9x9 --anchors gnugo

    Args:
        run_dir: Runs of one game and board size.
        anchors: More PLAYERs, with commas between and gtp: ones last. The first is 0 Elo.
        games: Games to add; 0 only shows the ratings. Default: 40 a player.
        models: Generations of each run, or more if more were rated before.
        game: The Python file of the runs' game, if that is your own.
        settings: A TOML file of settings. A flag beats it.
    """
    values = setting_groups.chosen(RATE_GROUPS, settings, flags)
    checks.checked("models", models, int, (1, 200))
    if games is not None:
        paired(games, within=(0, GAMES[1]))
    if not run_dirs:
        raise UserError("rate needs a run directory.")
    if isinstance(anchors, str):  # A command may have commas of its own, if it comes last.
        plain, *commands = re.split(r"(?:^|,)(?=gtp:)", anchors)
        anchors = [name.strip() for name in plain.split(",") if name.strip()] + commands
    league = League([RunDir.open(path) for path in run_dirs], anchors, models, game, values)
    before = league.games
    with interrupts.deferred() as interrupted:
        league.play(GAMES_PER_PLAYER * len(league.present) if games is None else games, interrupted)
    return league.standings(league.games - before)


class League:
    def __init__(
        self,
        runs: Sequence[RunDir],
        anchors: Sequence[files.PathLike],
        models: int,
        game: files.PathLike | None,
        values: dict[str, Any],
    ) -> None:
        asked = values
        if "komi" not in values:
            komis = {str(run.path): RuleSettings.pick(run.stored_settings()) for run in runs}
            values = values | usual_rules({name: rules.as_dict() for name, rules in komis.items()})
        self._rules, process = RateSettings.pick(values), ProcessSettings.pick(values)
        self._seed = process.draw_seed()
        self._runs, self._homes = runs, dict[str, RunDir]()
        outsiders = [player_spec.parse_player(anchor, self._rules.readouts) for anchor in anchors]
        self.present = {identity(spec): spec for spec in outsiders}
        for run in runs:
            for spec in self._players_of(run, models):
                self.present.setdefault(identity(spec), spec)
                self._homes.setdefault(identity(spec), run)
        self._game = player_spec.common_game(list(self.present.values()), game, None)
        game_choice.refuse_unused(self._game, asked)
        workers = WorkerSettings.pick(values)
        self._shares = machine_share.for_matches(workers, process, self._game.spec.width)
        for spec in self.present.values():
            if spec.model:
                memory.require(machine_share.memory_for(workers, process, spec.model.network))
        if len(self.present) < 2:
            raise UserError("Ratings need two players. Let the run go on, or give --anchors.")
        stored = {result.seed: result for run in runs for result in rating_games.stored(run)}
        conditions = self._rules.readouts, self._rules.komi
        self._results = [r for r in stored.values() if (r.readouts, r.komi) == conditions]
        self._stored_before = len(stored)

    def _players_of(self, run: RunDir, count: int) -> list[PlayerSpec]:
        """Those rated before, the newest, and others spread over the run up to `count`."""
        prefixes = list(run.generations().values())
        rated = rating_games.rated_names(run, self._rules.readouts)
        if not prefixes:
            raise UserError(f"{run.path} has no model yet.")
        found = []
        for prefix in spread(prefixes, count, also=[p for p in prefixes if p.name in rated]):
            try:
                loaded = model.read(prefix)
                found.append(PlayerSpec(str(loaded.path), loaded, self._rules.readouts))
            except model.DamagedModel as damage:
                log.warning("%s Skipped.", damage)
        return found

    @property
    def games(self) -> int:
        return sum(result.games for result in self._results)

    def play(self, games: int, interrupted: Callable[[], bool]) -> None:
        target = self.games + games
        while (left := target - self.games) > 0 and not interrupted():
            pairs = self._next_pairs(left)
            if left < 2 * len(pairs):
                raise UserError(f"Linking all the players takes --games {2 * len(pairs)} or more.")
            size = min(MATCH_GAMES, left // len(pairs) // 2 * 2)
            tallies = [match.Tally(self._match(n, *pair, size)) for n, pair in enumerate(pairs)]
            try:
                for _ in runner.play_matches(tallies, self._shares, interrupted):
                    pass
            finally:
                for tally in tallies:
                    self._keep(rating_games.result_of(tally))
            log.info("%d of %d games", games - target + self.games, games)

    def _next_pairs(self, games_left: int) -> list[tuple[str, str]]:
        players, points = rating_games.table(self._results, self.present)
        # A newcomer meets its neighbour in its run; anchors follow the last run's newest model.
        order = [*self._homes, *(player for player in self.present if player not in self._homes)]
        chain, planned = [], points.copy()
        for a, b in itertools.pairwise(map(players.index, order)):
            if not bradley_terry.linked(planned)[a, b]:
                chain.append((players[a], players[b]))
                planned[a, b] += 1
        if chain:
            return chain
        count = min(max(1, games_left // MATCH_GAMES), max(len(order) // 2, 2 * len(self._shares)))
        present = list(range(len(self.present)))
        pairs = bradley_terry.best_pairs(bradley_terry.fit(points), present, count, MATCH_GAMES)
        return [(players[a], players[b]) for a, b in pairs]

    def _match(self, number: int, a: str, b: str, games: int) -> match.Match:
        seed = derive_seed(self._seed, self._stored_before, self.games, number, a, b)
        both = self.present[a], self.present[b]
        return match.Match(both, self._game, self._rules, seed, range(games))

    def _keep(self, result: Result) -> None:
        if result.games:
            homes = {self._homes[player] for player in result.players if player in self._homes}
            rating_games.store(result, list(homes) or self._runs[:1])
            self._results.append(result)

    def standings(self, new_games: int) -> RateResult:
        players, points = rating_games.table(self._results, self.present)
        games, fit = (points + points.T).sum(axis=1), bradley_terry.fit(points)
        names = {p: n for r in self._results for p, n in zip(r.players, r.names, strict=True)}
        names |= {player: spec.name for player, spec in self.present.items()}
        zero = int(np.argmax(games > 0))
        linked = bradley_terry.linked(points)[zero] & (games > 0)
        rated = sorted(np.flatnonzero(linked).tolist(), key=lambda index: -fit.mean[index])
        models = [index for index in rated if players[index] in self._homes]
        if not models:
            conditions = {"readouts": self._rules.readouts, **self._game.rules_in(self._rules)}
            flags = " and ".join(f"--{name} {value:g}" for name, value in conditions.items())
            raise UserError(f"No model has games at {flags} yet. Leave --games out to play some.")
        if missing := [names[p] for p in self.present if not linked[players.index(p)]]:
            log.warning("Left out until more games link them to the rest: %s", ", ".join(missing))
        chances = dict(zip(models, fit.chances_of_being_best(models).tolist(), strict=True))
        ratings = [
            Rating(names[players[i]], *fit.elo(i, zero), round(games[i]), chances.get(i))
            for i in rated
        ]
        return RateResult(ratings, names[players[models[0]]], self.games, new_games, self._seed)
