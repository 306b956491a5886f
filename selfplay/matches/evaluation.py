"""Plays one match, to tell which of two players is stronger, or what a lone player earns."""

import contextlib
import logging
import time
from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from typing import Any

from dual_net import memory
from kosumi_support import files, interrupts
from kosumi_support.file_system import AnyPath
from kosumi_support.progress import Progress
from kosumi_support.tables import Table
from selfplay.actors import machine_share
from selfplay.game import choice
from selfplay.game.interface import Game
from selfplay.matches import runner, statistics
from selfplay.matches.match import Match, MatchGame, Tally
from selfplay.matches.player_spec import PlayerSpec
from selfplay.settings import (
    EvaluateSettings,
)

log = logging.getLogger("kosumi")

LEAST_DISTINCT_SHARE = 0.8


@dataclass(frozen=True)
class Record:
    wins: int
    losses: int
    draws: int

    @classmethod
    def of(cls, scores: Sequence[float]) -> "Record":
        return cls(scores.count(1), scores.count(0), scores.count(0.5))


@dataclass(frozen=True)
class EvaluateResult:
    """Everything is from player A's side."""

    player_a: str
    player_b: str
    readouts_a: int | None  # None for a player that is no model.
    readouts_b: int | None
    games: int
    wins: int
    losses: int
    draws: int
    as_black: Record  # As the first player, in any game.
    as_white: Record
    pairs: list[int]  # The different ones in which A scored 0, 0.5, 1, 1.5 and 2.
    elo: float
    elo_low: float
    elo_high: float
    sprt: str | None  # "H0" or "H1" for the Elo that was accepted, or "undecided".
    sprt_llr: float | None
    evaluations: int
    seconds: float
    seed: int
    game: str
    sides: list[str]  # What the game calls the sides of `as_black` and `as_white`.

    def _repr_html_(self) -> str:
        records = Record(self.wins, self.losses, self.draws), self.as_black, self.as_white
        labels = "in all", *(f"as {side}" for side in self.sides)
        rows = [(label, *astuple(record)) for label, record in zip(labels, records, strict=True)]
        title = (
            f"{self.player_a} against {self.player_b}: Elo {self.elo:+.0f} "
            f"(95% interval {self.elo_low:+.0f} to {self.elo_high:+.0f})"
        )
        return Table(title, ("", "wins", "losses", "draws"), rows).html()


@dataclass(frozen=True)
class ReturnsResult:
    """That of a game for one. Each interval is a 95% one."""

    player_a: str
    readouts_a: int | None
    games: int  # Of each player.
    mean_return: float  # A's.
    mean_return_low: float
    mean_return_high: float
    returns: list[float]
    evaluations: int
    seconds: float
    seed: int
    game: str
    # The rest is of a second player, who has had the same dice.
    player_b: str | None = None
    readouts_b: int | None = None
    mean_return_b: float | None = None
    lead: float | None = None  # A's mean return, less B's.
    lead_low: float | None = None
    lead_high: float | None = None

    def _repr_html_(self) -> str:
        figures: dict[str, Any] = {
            self.player_a: (self.mean_return, self.mean_return_low, self.mean_return_high)
        }
        if self.player_b:
            figures[f"its lead over {self.player_b}"] = self.lead, self.lead_low, self.lead_high
        rows = [(name, *map(statistics.return_text, each)) for name, each in figures.items()]
        title = f"The mean return of {self.games} games, with its 95% interval"
        return Table(title, ("", "mean", "from", "to"), rows).html()


def play_match(
    players: tuple[PlayerSpec, ...],
    game: Game,
    settings: EvaluateSettings,
    games: int,
    bounds: tuple[float, float] | None,
    directory: AnyPath | None,
    opening_moves: int | None = None,
) -> EvaluateResult | ReturnsResult:
    """`bounds` are those of an SPRT, and `directory` is for the games' transcripts."""
    if len({spec.name for spec in players}) < len(players):
        if players[0].readouts == players[1].readouts:
            log.warning("Both players are %s, so any lead in this match is luck.", players[0].name)
        else:
            players = tuple(replace(e, name=f"{e.name} at {e.readouts} readouts") for e in players)
    models = {spec.name: spec.model for spec in players if spec.model}
    given, workers, process = settings.rules.by_name(), settings.workers, settings.process
    choice.refuse_unused(game, settings.given)
    inherited = choice.common_rules({name: model.rules for name, model in models.items()}, given)
    game = choice.with_rules(game, inherited, given)
    searches = [spec.readouts for spec in players if spec.model]
    for model in models.values():
        memory.require(machine_share.memory_for(workers, process, model.network, *searches))
    seed = process.draw_seed()
    tally = Tally(Match(players, game, settings.match, seed, range(games), opening_moves))
    shares = machine_share.for_matches(workers, process, game.spec.width)
    started, progress = time.monotonic(), Progress()
    with interrupts.deferred() as interrupted:
        pairs = runner.play_matches([tally], shares, interrupted)
        with contextlib.closing(pairs):
            for _, pair in pairs:
                if directory:
                    _write_transcripts(directory, pair, game.transcript_ending)
                if bounds and statistics.sprt_verdict(_ratio(tally, bounds)):
                    break
                if progress.is_due():
                    _log_score(tally)
        if interrupted():
            _log_score(tally)
    seconds, rounds = time.monotonic() - started, len(tally.scores) // len(players)
    if sum(tally.pairs) < LEAST_DISTINCT_SHARE * rounds and not game.spec.has_one_player:
        log.warning(
            "Only %d of the %d pairs of games differ from one another, and the Elo rests on those "
            "alone. More --opening_moves would vary them.",
            *(sum(tally.pairs), rounds),
        )
    return _returns(tally, seconds) if game.spec.has_one_player else _result(tally, bounds, seconds)


def _write_transcripts(directory: AnyPath, games: Sequence[MatchGame], ending: str) -> None:
    for game in games:
        path = directory / f"{game.number:05}-{files.unique_name()}{ending}"
        files.write(path, game.transcript.encode())


def _ratio(tally: Tally, bounds: tuple[float, float]) -> float:
    return statistics.log_likelihood_ratio(tally.pairs, *bounds)


def _log_score(tally: Tally) -> None:
    name, scores = tally.match.players[0].name, tally.scores
    if returns := tally.returns[:: len(tally.match.players)]:
        mean = statistics.return_text(sum(returns) / len(returns))
        log.info("So far, %s has a mean return of %s in %d games.", name, mean, len(returns))
    else:
        log.info("So far, %s has scored %g in %d games.", name, sum(scores), len(scores))


def _returns(tally: Tally, seconds: float) -> ReturnsResult:
    match, (a, *others) = tally.match, tally.match.players
    returns = tally.returns[:: len(match.players)]
    result = ReturnsResult(
        *(a.name, a.readouts or None, len(returns), *statistics.mean_interval(returns)),
        *(returns, tally.evaluations, seconds, match.seed, match.game.name),
    )
    if not others:
        return result
    lead = statistics.mean_interval(statistics.leads(tally.returns))
    return replace(
        result,
        player_b=others[0].name,
        readouts_b=others[0].readouts or None,
        mean_return_b=result.mean_return - lead.estimate,
        lead=lead.estimate,
        lead_low=lead.low,
        lead_high=lead.high,
    )


def _result(tally: Tally, bounds: tuple[float, float] | None, seconds: float) -> EvaluateResult:
    overall, elo = Record.of(tally.scores), statistics.elo_interval(tally.pairs)
    ratio = _ratio(tally, bounds) if bounds else None
    return EvaluateResult(
        player_a=tally.match.players[0].name,
        player_b=tally.match.players[1].name,
        readouts_a=tally.match.players[0].readouts or None,
        readouts_b=tally.match.players[1].readouts or None,
        games=len(tally.scores),
        wins=overall.wins,
        losses=overall.losses,
        draws=overall.draws,
        as_black=Record.of(tally.scores[::2]),
        as_white=Record.of(tally.scores[1::2]),
        pairs=tally.pairs,
        elo=elo.estimate,
        elo_low=elo.low,
        elo_high=elo.high,
        sprt=None if ratio is None else statistics.sprt_verdict(ratio) or "undecided",
        sprt_llr=ratio,
        evaluations=tally.evaluations,
        seconds=seconds,
        seed=tally.match.seed,
        game=tally.match.game.name,
        sides=list(tally.match.game.player_names.values()),
    )
