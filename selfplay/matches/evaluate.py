"""`evaluate`: which of two players is stronger, and by how much."""

import contextlib
import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any

from dual_net import memory
from dual_net.settings import ProcessSettings
from kosumi_support import checks, files, interrupts, setting_groups
from kosumi_support.errors import UserError
from kosumi_support.file_system import AnyPath
from kosumi_support.progress import Progress
from selfplay.actors import machine_share
from selfplay.game import choice
from selfplay.matches import player_spec, runner, statistics
from selfplay.matches.match import Match, MatchGame, Tally
from selfplay.settings import (
    READOUTS,
    MatchSettings,
    SearchSettings,
    WorkerSettings,
    paired,
    usual_rules,
)

log = logging.getLogger("kosumi")

GROUPS = (MatchSettings, SearchSettings, WorkerSettings, ProcessSettings)
DEFAULT_GAMES = 100
SPRT_GAMES = 20_000
SPRT_PARALLEL_GAMES = 12  # Games under way when the test ends are wasted.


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


def evaluate(
    player_a: files.PathLike,
    player_b: files.PathLike,
    *,
    games: int | None = None,
    readouts_a: int | None = None,
    readouts_b: int | None = None,
    sprt: str | Sequence[float] | None = None,
    sgf_dir: files.PathLike | None = None,
    game: files.PathLike | None = None,
    board_size: int | None = None,
    settings: files.PathLike | None = None,
    **flags: Annotated[Any, GROUPS],
) -> EvaluateResult:
    """Play a match, and give the Elo difference with its 95% interval.

    Each random opening is played twice, with the colours swapped.

    Example:
        kosumi evaluate runs/9x9 gnugo --games 40

    Args:
        player_a: The player whose score is reported. It may be a model, a run, a checkpoint,
            random, gnugo, gnugo:LEVEL or gtp:COMMAND.
        player_b: Its opponent, which may be any of the same.
        games: The number of games to play, which must be even. Default: 100, or up to 20000 with
            --sprt.
        readouts_a: The readouts for each move of PLAYER_A, in place of --readouts.
        readouts_b: The readouts for each move of PLAYER_B, in place of --readouts.
        sprt: Two Elo differences, as in 0,50. The match stops once it is clear which of them is
            nearer to the lead of PLAYER_A.
        sgf_dir: A directory in which to save each game for people to read: Go as SGF, and other
            games as text.
        game: If the game is your own, give its Python file here. In a match without a model, this
            names the game to play.
        board_size: The size of the board to play on. Default: that of the models, or 9 without one.
        settings: A TOML file of settings. A flag overrides the same setting in the file.
    """
    values = setting_groups.chosen(GROUPS, settings, flags)
    bounds = None if sprt is None else _sprt_bounds(sprt)
    if bounds:
        values.setdefault("parallel_games", SPRT_PARALLEL_GAMES)
    rules, worker_settings = MatchSettings.pick(values), WorkerSettings.pick(values)
    process = ProcessSettings.pick(values)
    games = paired((SPRT_GAMES if bounds else DEFAULT_GAMES) if games is None else games)
    directory = None if sgf_dir is None else files.output_dir(sgf_dir)
    if board_size is not None:
        checks.checked("board_size", board_size, int)

    def enter(player: files.PathLike, flag: str, readouts: int | None) -> player_spec.PlayerSpec:
        readouts = rules.readouts if readouts is None else readouts
        spec = player_spec.parse_player(player, checks.checked(flag, readouts, int, READOUTS))
        model = spec.model and choice.on_board(spec.model, board_size, game)
        return replace(spec, model=model, search=SearchSettings.pick(values))

    both = enter(player_a, "readouts_a", readouts_a), enter(player_b, "readouts_b", readouts_b)
    if both[0].name == both[1].name and both[0].readouts != both[1].readouts:
        a, b = (replace(e, name=f"{e.name} at {e.readouts} readouts") for e in both)
        both = a, b
    if both[0].name == both[1].name:
        log.warning("Both players are %s, so any lead in this match is luck.", both[0].name)
    models = {spec.name: spec.model for spec in both if spec.model}
    if "komi" not in values:
        rules = replace(rules, **usual_rules({name: m.rules for name, m in models.items()}))
    searches = [spec.readouts for spec in both if spec.model]
    for model in models.values():
        memory.require(machine_share.memory_for(worker_settings, process, model.network, *searches))
    played = player_spec.common_game(both, game, board_size)
    choice.refuse_unused(played, values)
    tally = Tally(Match(both, played, rules, process.draw_seed(), range(games)))
    shares = machine_share.for_matches(worker_settings, process, played.spec.width)
    started, progress = time.monotonic(), Progress()
    with interrupts.deferred() as interrupted:
        pairs = runner.play_matches([tally], shares, interrupted)
        with contextlib.closing(pairs):
            for _, pair in pairs:
                if directory:
                    _write_transcripts(directory, pair, played.transcript_ending)
                if bounds and statistics.sprt_verdict(_ratio(tally, bounds)):
                    break
                if progress.is_due():
                    _log_score(tally)
        if interrupted():
            _log_score(tally)
    return _result(tally, bounds, time.monotonic() - started)


def _sprt_bounds(sprt: str | Sequence[float]) -> tuple[float, float]:
    try:
        elo0, elo1 = map(float, sprt.split(",") if isinstance(sprt, str) else sprt)
        if -2000 <= elo0 < elo1 <= 2000:
            return elo0, elo1
    except (ValueError, TypeError):
        pass
    raise UserError(f"--sprt takes ELO0,ELO1 with the lower first, such as 0,50, not {sprt!r}.")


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
