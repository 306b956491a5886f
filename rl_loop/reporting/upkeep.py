"""Keeps a live run's report current, from a process of its own and on a small share of the time."""

import functools
import logging
import time
from collections.abc import Callable, Iterator
from typing import Self

from dual_net import model
from dual_net.errors import RunError, UserError
from rl_loop import metrics, rating_games
from rl_loop.run_dir import RunDir
from selfplay.entrants import Entrant
from selfplay.games import derive_seed
from selfplay.match import Match, MatchGame, Tally
from selfplay.pool import Pool
from selfplay.seats import Seat
from selfplay.settings import MatchSettings, RuleSettings
from selfplay.worker import Inbox

log = logging.getLogger("kosumi")

SHARE = 0.025  # Of one core, which is about 1% of two.
FIRST_SECONDS = 60.0
# The cheap rating: a short match against the model rated before, once the run has grown enough.
RATING_READOUTS, RATING_GAMES, RATING_GROWTH = 4, 64, 1.2


class Upkeep:
    def __init__(self, run: RunDir) -> None:
        self._run = run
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
        self._pool = Pool([functools.partial(_update, self._run)])

    def _collect(self, timeout: float) -> None:
        assert self._pool is not None
        try:
            for seconds in self._pool.receive(timeout):
                self.seconds += seconds
                self._due = time.monotonic() + seconds / SHARE
        except (RunError, UserError) as error:  # A report is not worth ending the run for.
            log.warning("The report was not updated. %s", error)
            self._pool.close()


def _update(run: RunDir, _: Inbox) -> Iterator[float]:
    """Yields the processor time that it took."""
    from rl_loop.reporting.page import report

    _rate_newest(run)
    report(run.path)
    yield time.process_time()


def _rate_newest(run: RunDir) -> None:
    from selfplay.refereeing import referee

    prefixes = {prefix.name: prefix for prefix in run.generations().values()}
    lines = [line for line in metrics.read(run.metrics) if line["model"] in prefixes]
    rated = rating_games.rated_names(run, RATING_READOUTS)
    if len(lines) < 2:
        return
    newest, before = lines[-1], next((e for e in lines[::-1] if e["model"] in rated), lines[0])
    if newest["run_seconds"] < max(FIRST_SECONDS / 2, RATING_GROWTH * before["run_seconds"]):
        return
    a, b = (model.read(prefixes[line["model"]]) for line in (newest, before))
    both = Entrant(str(a.path), a, RATING_READOUTS), Entrant(str(b.path), b, RATING_READOUTS)
    rules = MatchSettings(RuleSettings.pick(run.stored_settings()).komi, RATING_READOUTS)
    seed, games = derive_seed(a.checksum), range(RATING_GAMES)
    tally = Tally(Match(both, a.network.board_size, rules, seed, games))
    messages = referee(tally.match, games, Seat(RATING_GAMES))
    tally.scores = [game.score for game in messages if isinstance(game, MatchGame)]
    rating_games.store(rating_games.result_of(tally), [run])
