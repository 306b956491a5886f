"""Plays one match, to tell which of two players is stronger, and by how much."""

import contextlib
import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from dual_net import memory
from kosumi_support import files, interrupts
from kosumi_support.file_system import AnyPath
from kosumi_support.progress import Progress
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
    pairs: list[int]  # Openings in which A scored 0, 0.5, 1, 1.5 and 2.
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


def play_match(
    both: tuple[PlayerSpec, PlayerSpec],
    game: Game,
    settings: EvaluateSettings,
    games: int,
    bounds: tuple[float, float] | None,
    directory: AnyPath | None,
) -> EvaluateResult:
    """`bounds` are those of an SPRT, and `directory` is for the games' transcripts."""
    if both[0].name == both[1].name and both[0].readouts != both[1].readouts:
        a, b = (replace(e, name=f"{e.name} at {e.readouts} readouts") for e in both)
        both = a, b
    if both[0].name == both[1].name:
        log.warning("Both players are %s, so any lead in this match is luck.", both[0].name)
    models = {spec.name: spec.model for spec in both if spec.model}
    given, workers, process = settings.rules.by_name(), settings.workers, settings.process
    choice.refuse_unused(game, settings.given)
    inherited = choice.common_rules({name: model.rules for name, model in models.items()}, given)
    game = choice.with_rules(game, inherited, given)
    searches = [spec.readouts for spec in both if spec.model]
    for model in models.values():
        memory.require(machine_share.memory_for(workers, process, model.network, *searches))
    tally = Tally(Match(both, game, settings.match, process.draw_seed(), range(games)))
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
    return _result(tally, bounds, time.monotonic() - started)


def _write_transcripts(directory: AnyPath, games: Sequence[MatchGame], ending: str) -> None:
    for game in games:
        path = directory / f"{game.number:05}-{files.unique_name()}{ending}"
        files.write(path, game.transcript.encode())


def _ratio(tally: Tally, bounds: tuple[float, float]) -> float:
    return statistics.log_likelihood_ratio(tally.pairs, *bounds)


def _log_score(tally: Tally) -> None:
    name, scores = tally.match.players[0].name, tally.scores
    log.info("So far, %s has scored %g in %d games.", name, sum(scores), len(scores))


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
