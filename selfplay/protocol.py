"""Self-play in a pool of workers.

The driver sends a `Model` to play with, or `PAUSE` and `RESUME`. A worker sends each `Game` as
it ends, and its `Effort` every second.
"""

import dataclasses
import functools
import queue
import time
from collections.abc import Iterator
from typing import Self

from dual_net.model import Model
from selfplay.games import Game, Order
from selfplay.pool import Pool
from selfplay.worker import Inbox

PAUSE, RESUME = "pause", "resume"
REPORT_SECONDS = 1.0


@dataclasses.dataclass(frozen=True)
class Effort:
    evaluations: int = 0
    seconds: float = 0.0  # Of processor time,
    network_seconds: float = 0.0  # and the part of it spent in the network.

    def __add__(self, other: Self) -> "Effort":
        return Effort(
            *(a + b for a, b in zip(vars(self).values(), vars(other).values(), strict=True))
        )


def start_workers(order: Order, workers: int, niceness: int = 0) -> Pool:
    """Shares out the order's games. Play starts with the first model that is broadcast."""
    shares = [order.numbers[index::workers] for index in range(workers)]
    orders = [dataclasses.replace(order, numbers=share) for share in shares if share]
    return Pool([functools.partial(_play, share) for share in orders], niceness)


def _play(order: Order, inbox: Inbox) -> Iterator[Game | Effort]:
    from selfplay.playing import SelfPlay  # The driver does without Numba.

    games, paused = SelfPlay(order, inbox.get()), False
    reported_at, worked_until = time.monotonic(), time.process_time()
    while games.unfinished:
        try:
            message = inbox.get(block=paused, timeout=REPORT_SECONDS)
        except queue.Empty:
            if not paused:
                yield from games.step()
        else:
            if isinstance(message, Model):
                games.use(message)
            else:
                paused = message == PAUSE
        if time.monotonic() - reported_at > REPORT_SECONDS or not games.unfinished:
            now = time.process_time()
            yield Effort(games.searches.evaluations, now - worked_until, games.network_seconds)
            games.searches.evaluations, games.network_seconds = 0, 0.0
            reported_at, worked_until = time.monotonic(), now
