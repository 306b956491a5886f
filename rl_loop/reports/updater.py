"""Keeps a live run's report current, from a process of its own and on a small share of the time."""

import functools
import logging
import time
from collections.abc import Callable, Iterator
from typing import Self

from dual_net.inference import model
from dual_net.support.errors import RunError, UserError
from rl_loop.run import metrics, rating_games
from rl_loop.run.directory import RunDir
from selfplay.actors.machine_share import MachineShare
from selfplay.actors.pool import Pool
from selfplay.actors.worker import Inbox
from selfplay.game import Game
from selfplay.matches.match import Match, MatchGame, Tally
from selfplay.matches.player_spec import PlayerSpec
from selfplay.seeds import derive_seed
from selfplay.settings import MatchSettings, RuleSettings

log = logging.getLogger("kosumi")

SHARE = 0.025  # Of one core, which is about 1% of two.
FIRST_SECONDS = 60.0
# The cheap rating is a chain of short matches. A model is rated once the steps have grown enough
# since the last one, and not so much that their match would be a sweep, which tells nothing.
RATING_READOUTS, RATING_GAMES = 2, 64
LEAST_GROWTH, MOST_GROWTH = 1.2, 2.0


class ReportUpdater:
    def __init__(self, run: RunDir, game: Game) -> None:
        self._run, self._game = run, game
        self._pool: Pool | None = None
        self.seconds = 0.0  # Of processor time.
        self._due = time.monotonic() + FIRST_SECONDS

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._pool:
            self._pool.close()

    def tend(self) -> None:
        """Starts an update if one is due, and never waits."""
        if self._pool:
            self._collect(timeout=0)
        elif time.monotonic() > self._due:
            self._start()

    def finish(self, interrupted: Callable[[], bool]) -> None:
        """Brings the report up to the run's end."""
        self._wait(interrupted)
        if not interrupted():
            self._start()
            self._wait(interrupted)

    def _wait(self, interrupted: Callable[[], bool]) -> None:
        while self._pool and not interrupted():
            self._collect(timeout=0.1)

    def _start(self) -> None:
        self._due = time.monotonic() + FIRST_SECONDS
        self._pool = Pool([functools.partial(_update, self._run, self._game)])

    def _collect(self, timeout: float) -> None:
        assert self._pool is not None
        try:
            for seconds in self._pool.receive(timeout):
                self.seconds += seconds
                self._due = time.monotonic() + seconds / SHARE
        except (RunError, UserError) as error:  # A report is not worth ending the run for.
            log.warning("The report was not updated. %s", error)
            self._pool.close()


def _update(run: RunDir, game: Game, _: Inbox) -> Iterator[float]:
    """Yields the processor time that it took."""
    from rl_loop.reports.history import RunHistory
    from rl_loop.reports.page import write_report

    _rate_newest(run, game)
    write_report([RunHistory.of(run, game)], run.report)
    yield time.process_time()


def _rate_newest(run: RunDir, game: Game) -> None:
    prefixes = {prefix.name: prefix for prefix in run.generations().values()}
    lines = [line for line in metrics.read(run.metrics) if line["model"] in prefixes]
    if not lines or lines[-1]["run_seconds"] < FIRST_SECONDS / 2:
        return
    rated = rating_games.rated_names(run.path, RATING_READOUTS)
    before = next((line for line in reversed(lines) if line["model"] in rated), lines[0])
    while lines[-1]["step"] > LEAST_GROWTH * before["step"]:
        later = [line for line in lines if line["step"] > before["step"]]
        near = [line for line in later if line["step"] <= MOST_GROWTH * before["step"]]
        line = near[-1] if near else later[0]
        _play(run, game, *(model.read(prefixes[entry["model"]]) for entry in (line, before)))
        before = line


def _play(run: RunDir, game: Game, newer: model.Model, older: model.Model) -> None:
    from selfplay.matches.referee import referee

    a, b = (PlayerSpec(str(m.path), m, RATING_READOUTS) for m in (newer, older))
    rules = MatchSettings(
        komi=RuleSettings.pick(run.stored_settings()).komi, readouts=RATING_READOUTS
    )
    seed, games = derive_seed(newer.checksum), range(RATING_GAMES)
    tally = Tally(Match((a, b), game, rules, seed, games))
    messages = referee(tally.match, games, MachineShare(RATING_GAMES))
    tally.scores = [played.score for played in messages if isinstance(played, MatchGame)]
    rating_games.store(rating_games.result_of(tally), [run.path])
