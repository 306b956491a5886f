"""Keeps a live run's report current, from a process of its own and on a small share of the time."""

import functools
import logging
import time
from collections.abc import Callable

from kosumi_support.errors import RunError, UserError
from rl_loop.learner.listener import Listener
from rl_loop.learner.state import LoopState
from rl_loop.reports.live_update import update
from selfplay.actors.pool import Pool

log = logging.getLogger("kosumi")

SHARE = 0.025  # Of one core, which is about 1% of two.
FIRST_SECONDS = 60.0


class ReportUpdater(Listener):
    def __init__(self, state: LoopState, interrupted: Callable[[], bool]) -> None:
        super().__init__(state)
        self._interrupted = interrupted
        self._pool: Pool | None = None
        self._due = time.monotonic() + FIRST_SECONDS

    def on_tick(self) -> None:
        """Starts an update if one is due, and never waits."""
        if self._pool:
            self._collect(timeout=0)
        elif time.monotonic() > self._due:
            self._start(is_the_end=False)

    def on_finish(self) -> None:
        """Brings the report up to the run's end."""
        self.close()  # On a large board, a match that is under way could take minutes more.
        if self._interrupted():
            return
        log.info("Rating the last model, for the report.")
        self._start(is_the_end=True)
        while self._pool and not self._interrupted():
            self._collect(timeout=0.1)

    def close(self) -> None:
        if self._pool:
            self._pool.close()

    def _start(self, is_the_end: bool) -> None:
        self._due = time.monotonic() + FIRST_SECONDS
        self._pool = Pool(
            [functools.partial(update, self._state.run, self._state.game, is_the_end)]
        )

    def _collect(self, timeout: float) -> None:
        assert self._pool is not None
        try:
            for seconds in self._pool.receive(timeout):
                self._state.stopwatch.totals["report"] += seconds
                self._due = time.monotonic() + seconds / SHARE
        except (RunError, UserError) as error:  # A report is not worth ending the run for.
            log.warning("The report was not updated. %s", error)
            self._pool.close()
