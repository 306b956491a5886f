"""Keeps a live run's report current, from a process of its own and on a small share of the time."""

import functools
import logging
import time
from collections.abc import Callable, Iterator
from typing import Self

from kosumi_support.errors import RunError, UserError
from rl_loop.ratings.loop_matches import LoopMatches
from rl_loop.run.directory import RunDir
from selfplay.actors.pool import Pool
from selfplay.actors.worker import Inbox
from selfplay.game.interface import Game

log = logging.getLogger("kosumi")

SHARE = 0.025  # Of one core, which is about 1% of two.
FIRST_SECONDS = 60.0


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
            self._start(is_the_end=False)

    def finish(self, interrupted: Callable[[], bool]) -> None:
        """Brings the report up to the run's end."""
        if self._pool:  # On a large board, its full-sized match could take minutes more.
            self._pool.close()
        if interrupted():
            return
        log.info("Rating the last model, for the report.")
        self._start(is_the_end=True)
        while self._pool and not interrupted():
            self._collect(timeout=0.1)

    def _start(self, is_the_end: bool) -> None:
        self._due = time.monotonic() + FIRST_SECONDS
        self._pool = Pool([functools.partial(_update, self._run, self._game, is_the_end)])

    def _collect(self, timeout: float) -> None:
        assert self._pool is not None
        try:
            for seconds in self._pool.receive(timeout):
                self.seconds += seconds
                self._due = time.monotonic() + seconds / SHARE
        except (RunError, UserError) as error:  # A report is not worth ending the run for.
            log.warning("The report was not updated. %s", error)
            self._pool.close()


def _update(run: RunDir, game: Game, is_the_end: bool, _: Inbox) -> Iterator[float]:
    """Yields the processor time that it took."""
    from rl_loop.reports.history import RunHistory
    from rl_loop.reports.page import write_report

    matches = LoopMatches(run, game)
    if is_the_end:
        matches.rate_the_end()
    else:
        matches.extend_chain()
    write_report([RunHistory.of(run, game)], run.report)
    yield time.process_time()
