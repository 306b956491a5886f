"""Puts the models of runs or folders, and any anchors, on one scale: Elo, or mean return."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from dual_net import memory
from dual_net.rules import as_flags
from kosumi_support import files, interrupts
from kosumi_support.errors import UserError
from kosumi_support.file_system import AnyPath
from kosumi_support.tables import Table
from rl_loop.ratings.fit import MEASURES, as_fields, keys_of, measure_of
from rl_loop.ratings.league import League, Pair
from rl_loop.ratings.series import Series
from rl_loop.run.rating_games import identity
from rl_loop.settings import RatingSettings
from selfplay.actors import machine_share
from selfplay.game import choice
from selfplay.matches import player_spec
from selfplay.matches.player_spec import PlayerSpec
from selfplay.matches.statistics import Interval

log = logging.getLogger("kosumi")

GAMES_PER_PLAYER = 40


@dataclass(frozen=True, kw_only=True)
class Rating:
    player: str
    elo: float | None = None  # With its 95% interval, all against the player who is 0.
    elo_low: float | None = None
    elo_high: float | None = None
    mean_return: float | None = None  # In place of the Elo, in a game for one.
    mean_return_low: float | None = None
    mean_return_high: float | None = None
    games: int
    chance_best: float | None  # Among the runs' models.
    step: int | None  # The training steps of a model that is still there.


@dataclass(frozen=True)
class RateResult:
    ratings: list[Rating]  # The strongest first.
    best: str
    games: int
    new_games: int
    seed: int
    measure: str  # The key that the ratings have: elo or mean_return.

    def _repr_html_(self) -> str:
        measure, rows = MEASURES[self.measure], []
        for rating in self.ratings:
            strength, low, high = (getattr(rating, key) for key in keys_of(measure.key))
            interval = measure.range_text(low, high, sign="")
            rows.append((rating.player, measure.text(strength), interval, rating.games))
        headings = "player", measure.name, "95% interval", "games"
        return Table(f"The best model is {self.best}.", headings, rows).html()


def rate(
    series: Sequence[Series],
    anchors: Sequence[player_spec.Player],
    game_file: files.PathLike | None,
    settings: RatingSettings,
    games: int | None,
    plot_path: AnyPath | None,
) -> RateResult:
    seed = settings.process.draw_seed()
    league = _league(series, anchors, game_file, settings, seed)
    before = league.games
    wanted = GAMES_PER_PLAYER * len(league.present) if games is None else games
    with interrupts.deferred() as interrupted:
        league.play(wanted, interrupted, _second_halves(series))
    ratings = _standings(league)
    if plot_path:
        files.write(plot_path, _curves(league, series, ratings).encode(errors="replace"))
    best = next(rating for rating in ratings.values() if rating.chance_best is not None)
    return RateResult(
        list(ratings.values()),
        best.player,
        league.games,
        league.games - before,
        seed,
        measure_of(league.game.spec).key,
    )


def _second_halves(series: Sequence[Series]) -> list[Pair]:
    """Each run's newest model with the one of half its age, which is what its report judges by."""
    ends = ((one.models[-1], one.halfway) for one in series if one.halfway)
    pairs = ([identity(PlayerSpec(model.name, model)) for model in pair] for pair in ends)
    return list(dict.fromkeys((a, b) for a, b in pairs if a != b))


def _league(
    series: Sequence[Series],
    anchors: Sequence[player_spec.Player],
    game_file: files.PathLike | None,
    settings: RatingSettings,
    seed: int,
) -> League:
    readouts, workers, process = settings.match.readouts, settings.workers, settings.process
    rated = [model for one in series for model in one.models]
    outsiders = [
        player_spec.among(player_spec.parse_player(anchor, readouts), rated) for anchor in anchors
    ]
    present, homes = {identity(spec): spec for spec in outsiders}, dict[str, Path]()
    for home, models, *_ in series:
        for model in models:
            spec = PlayerSpec(str(model.path), model, readouts)
            present.setdefault(identity(spec), spec)
            homes.setdefault(identity(spec), home)
    game = player_spec.common_game(list(present.values()), game_file, None)
    given = settings.rules.by_name()
    inherited = choice.common_rules({str(one.home): one.rules for one in series}, given)
    game = choice.with_rules(game, inherited, given)
    for spec in present.values():
        if spec.model:
            network, both = spec.model.network, (readouts, readouts)
            memory.require(machine_share.memory_for(workers, process, network, *both))
    if len(present) < 2:
        raise UserError("Ratings need two players. Let the run go on, or give --anchors.")
    shares = machine_share.for_matches(workers, process, game.spec.width)
    league = League(present, homes, [s.home for s in series], game, settings.match, shares, seed)
    if league.games_under_other_rules:
        log.warning(
            "%d stored games do not count: they were played under another version of the game.",
            league.games_under_other_rules,
        )
    if league.other_rules and not given:
        log.warning(
            "Only games with %s are counted. To use the other stored games, give %s.",
            *(as_flags(game.rules), " or ".join(map(as_flags, league.other_rules))),
        )
    return league


def _standings(league: League) -> dict[str, Rating]:
    """By identity, the strongest first."""
    players, _, games, fit, all_linked = strengths = league.strengths()
    names = {p: n for r in league.results for p, n in zip(r.players, r.names, strict=True)}
    names |= {player: spec.name for player, spec in league.present.items()}
    steps = {player: spec.model.step for player, spec in league.present.items() if spec.model}
    zero = int(np.argmax(games > 0))
    linked = all_linked[zero] & (games > 0)
    rated = sorted(np.flatnonzero(linked).tolist(), key=lambda index: -fit.mean[index])
    models = [index for index in rated if players[index] in league.homes]
    if not models:
        flags = f"--readouts {league.settings.readouts} {as_flags(league.game.rules)}".strip()
        version = " with this version of the game's file" * bool(league.games_under_other_rules)
        message = f"No model has games at {flags}{version} yet. Leave --games out to play some."
        if others := " and ".join(map(str, league.other_readouts)):
            message += f" There are games at --readouts {others}."
        raise UserError(message)
    if missing := [names[p] for p in league.present if not linked[players.index(p)]]:
        log.warning("Left out until more games link them to the rest: %s", ", ".join(missing))
    chances = dict(zip(models, fit.chances_of_being_best(models).tolist(), strict=True))
    return {
        (player := players[i]): Rating(
            player=names[player],
            **as_fields(fit.measure.key, fit.interval(i, strengths.zero_at(zero))),
            games=round(games[i]),
            chance_best=chances.get(i),
            step=steps.get(player),
        )
        for i in rated
    }


def _curves(league: League, series: Sequence[Series], ratings: Mapping[str, Rating]) -> str:
    from rl_loop.pages import charts  # It needs Matplotlib, which --help does not.

    bands, measure = [], measure_of(league.game.spec)
    for index, (home, models, *_) in enumerate(series):
        by_step = {m.step: ratings.get(identity(PlayerSpec(m.name, m))) for m in models}
        rated = {step: rating for step in sorted(by_step) if (rating := by_step[step])}
        keys = keys_of(measure.key)
        if found := [Interval(*(getattr(r, key) for key in keys)) for r in rated.values()]:
            bands.append(charts.Band(str(home), charts.colour(index), list(rated), found))
    title = f"{measure.heading} at {league.settings.readouts} readouts, with 95% intervals"
    return charts.strength_plot(title, "training steps", measure.heading, bands)
