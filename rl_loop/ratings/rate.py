"""`rate`: puts the models of runs or folders, and any anchors, on one Elo scale."""

import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import numpy as np

from dual_net import memory
from dual_net.settings import ProcessSettings
from kosumi_support import checks, file_system, files, interrupts, setting_groups
from kosumi_support.errors import UserError
from kosumi_support.file_system import AnyPath
from rl_loop.ratings import bradley_terry
from rl_loop.ratings.league import League, Pair
from rl_loop.ratings.series import Series, series_in
from rl_loop.run.rating_games import identity
from rl_loop.settings import RATE_GROUPS, RateSettings
from selfplay.actors import machine_share
from selfplay.game import choice
from selfplay.matches import player_spec
from selfplay.matches.player_spec import PlayerSpec
from selfplay.matches.statistics import Elo
from selfplay.settings import GAMES, WorkerSettings, paired, usual_rules

log = logging.getLogger("kosumi")

DEFAULT_MODELS = 12
GAMES_PER_PLAYER = 40


@dataclass(frozen=True)
class Rating:
    player: str
    elo: float  # With its 95% interval, all against the player who is 0.
    elo_low: float
    elo_high: float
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


def rate(
    *run_dirs: Annotated[files.PathLike, "RUN_DIR..."],
    anchors: str | Sequence[files.PathLike] = (),
    games: int | None = None,
    models: int = DEFAULT_MODELS,
    plot: files.PathLike | None = None,
    game: files.PathLike | None = None,
    settings: files.PathLike | None = None,
    **flags: Annotated[Any, RATE_GROUPS],
) -> RateResult:
    """Rate the models of runs, or checkpoints, on one Elo scale. Each call adds games.

    The ratings are fitted to the new games together with those that the directories have kept.

    Example:
        kosumi rate runs/9x9 --anchors gnugo

    Args:
        run_dir: The runs, working directories or folders of models to rate. All must have the same
            game and board size.
        anchors: Further players to rate, such as gnugo,random. The first one is set to 0 Elo. Put
            any gtp:COMMAND last.
        games: The number of games to add. With 0, the ratings so far are only shown. Default: 40
            for each player.
        models: How many models of each directory to rate. Models that were rated before are always
            included.
        plot: Draw the Elo by training step into this SVG file.
        game: If the game is your own, give its Python file here.
        settings: A TOML file of settings. A flag overrides the same setting in the file.
    """
    values = setting_groups.chosen(RATE_GROUPS, settings, flags)
    checks.checked("models", models, int, (1, 200))
    if games is not None:
        paired(games, within=(0, GAMES[1]))
    if not run_dirs:
        raise UserError("rate needs a run, a working directory or a folder of models.")
    if isinstance(anchors, str):  # A command may have commas of its own, if it comes last.
        plain, *commands = re.split(r"(?:^|,)(?=gtp:)", anchors)
        anchors = [name.strip() for name in plain.split(",") if name.strip()] + commands
    plot_path = None if plot is None else _plot_path(plot)
    series = [series_in(path, models, RateSettings.pick(values).readouts) for path in run_dirs]
    seed = ProcessSettings.pick(values).draw_seed()
    league = _league(series, anchors, game, values, seed)
    before, wanted = (
        league.games,
        GAMES_PER_PLAYER * len(league.present) if games is None else games,
    )
    with interrupts.deferred() as interrupted:
        league.play(wanted, interrupted, _second_halves(series))
    ratings = _standings(league)
    if plot_path:
        files.write(plot_path, _curves(league, series, ratings).encode(errors="replace"))
    best = next(rating for rating in ratings.values() if rating.chance_best is not None)
    return RateResult(
        list(ratings.values()), best.player, league.games, league.games - before, seed
    )


def _second_halves(series: Sequence[Series]) -> list[Pair]:
    """Each run's newest model with the one of half its age, which is what its report judges by."""
    ends = ((one.models[-1], one.halfway) for one in series if one.halfway)
    pairs = ([identity(PlayerSpec(model.name, model)) for model in pair] for pair in ends)
    return list(dict.fromkeys((a, b) for a, b in pairs if a != b))


def _plot_path(plot: files.PathLike) -> AnyPath:
    path = files.path_of(plot)
    if path.suffix.lower() != ".svg" or file_system.is_dir(path):
        raise UserError(f"--plot names an SVG file, such as elo.svg, not {path}.")
    files.output_dir(path.parent)
    return path


def _league(
    series: Sequence[Series],
    anchors: Sequence[files.PathLike],
    game_file: files.PathLike | None,
    asked: Mapping[str, Any],
    seed: int,
) -> League:
    usual = {} if "komi" in asked else usual_rules({str(s.home): s.rules for s in series})
    rules, process = RateSettings.pick({**usual, **asked}), ProcessSettings.pick(asked)
    outsiders = [player_spec.parse_player(anchor, rules.readouts) for anchor in anchors]
    present, homes = {identity(spec): spec for spec in outsiders}, dict[str, Path]()
    for home, models, *_ in series:
        for model in models:
            spec = PlayerSpec(str(model.path), model, rules.readouts)
            present.setdefault(identity(spec), spec)
            homes.setdefault(identity(spec), home)
    game = player_spec.common_game(list(present.values()), game_file, None)
    choice.refuse_unused(game, asked)
    workers = WorkerSettings.pick(asked)
    for spec in present.values():
        if spec.model:
            network, both = spec.model.network, (rules.readouts, rules.readouts)
            memory.require(machine_share.memory_for(workers, process, network, *both))
    if len(present) < 2:
        raise UserError("Ratings need two players. Let the run go on, or give --anchors.")
    shares = machine_share.for_matches(workers, process, game.spec.width)
    league = League(present, homes, [s.home for s in series], game, rules, shares, seed)
    if league.games_under_other_rules:
        log.warning(
            "%d stored games do not count: they were played under another version of the game.",
            league.games_under_other_rules,
        )
    # The first release rated every run at the usual komi, whatever the run's own was.
    if league.other_komis and "komi" not in asked:
        others = " or ".join(f"{komi:g}" for komi in league.other_komis)
        log.warning(
            "Only games with komi %g are counted. To use the other stored games, give --komi %s.",
            *(rules.komi, others),
        )
    return league


def _standings(league: League) -> dict[str, Rating]:
    """By identity, the strongest first."""
    players, points = league.table()
    games, fit = (points + points.T).sum(axis=1), bradley_terry.fit(points)
    names = {p: n for r in league.results for p, n in zip(r.players, r.names, strict=True)}
    names |= {player: spec.name for player, spec in league.present.items()}
    steps = {player: spec.model.step for player, spec in league.present.items() if spec.model}
    zero = int(np.argmax(games > 0))
    linked = bradley_terry.linked(points)[zero] & (games > 0)
    rated = sorted(np.flatnonzero(linked).tolist(), key=lambda index: -fit.mean[index])
    models = [index for index in rated if players[index] in league.homes]
    if not models:
        conditions = {"readouts": league.rules.readouts, **league.game.rules_in(league.rules)}
        flags = " and ".join(f"--{name} {value:g}" for name, value in conditions.items())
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
            names[player], *fit.elo(i, zero), round(games[i]), chances.get(i), steps.get(player)
        )
        for i in rated
    }


def _curves(league: League, series: Sequence[Series], ratings: Mapping[str, Rating]) -> str:
    from rl_loop.pages import charts  # It needs Matplotlib, which --help does not.

    bands = []
    for index, (home, models, *_) in enumerate(series):
        by_step = {m.step: ratings.get(identity(PlayerSpec(m.name, m))) for m in models}
        rated = {step: rating for step in sorted(by_step) if (rating := by_step[step])}
        elos = [Elo(rating.elo, rating.elo_low, rating.elo_high) for rating in rated.values()]
        if elos:
            bands.append(charts.Band(str(home), charts.colour(index), list(rated), elos))
    title = f"Elo at {league.rules.readouts} readouts, with 95% intervals"
    return charts.elo_plot(title, "training steps", bands)
