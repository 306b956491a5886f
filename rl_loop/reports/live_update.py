"""One update of a live run's report. It has a process of its own, without TensorFlow."""

import time
from collections.abc import Iterator

from rl_loop.ratings.loop_matches import LoopMatches
from rl_loop.run.directory import RunDir
from selfplay.actors.worker import Inbox
from selfplay.game.interface import Game


def update(run: RunDir, game: Game, is_the_end: bool, _: Inbox) -> Iterator[float]:
    """Yields the processor time that it took."""
    # They need Matplotlib, which the learner is spared.
    from rl_loop.reports.history import RunHistory
    from rl_loop.reports.page import write_report

    matches = LoopMatches(run, game)
    if is_the_end:
        matches.rate_the_end()
    else:
        matches.extend_chain()
    write_report([RunHistory.of(run, game)], run.report)
    yield time.process_time()
