"""Self-play's workers as the driver sees them, on this machine or through Ray.

The driver sends a `Model` to play with, or `PAUSE` and `RESUME`. It gets each `Game` as it ends,
and the workers' `Effort`.
"""

import contextlib
import functools
import queue
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Protocol, TypeAlias

from dual_net.model import Model
from dual_net.settings import ProcessSettings
from selfplay import ray_cluster, seats
from selfplay.games import PAUSE, Effort, Game, Order
from selfplay.pool import Pool
from selfplay.ray_relay import Relay
from selfplay.seats import Seat
from selfplay.settings import WorkerSettings
from selfplay.worker import Inbox

REPORT_SECONDS = 1.0
TURN_SECONDS = 0.05  # Between two looks at the inbox.


class Workers(Protocol):
    def __bool__(self) -> bool:
        """Whether any game is still to come."""

    def broadcast(self, message: Model | str) -> None: ...

    def receive(self, timeout: float) -> Iterator[Any]: ...

    def close(self) -> None: ...


# Takes the order, its games' numbers and a niceness. Play begins with the first model broadcast.
StartWorkers: TypeAlias = Callable[[Order, range, int], Workers]


@contextlib.contextmanager
def machines(
    spread: WorkerSettings, process: ProcessSettings, board_size: int, ray: str | None
) -> Iterator[StartWorkers]:
    """Finds where workers can run, so that a missing GPU or cluster shows before any work."""
    if ray is None:
        yield functools.partial(start_local, seats.for_selfplay(spread, process, board_size))
        return
    if ray_cluster.is_connected():  # The caller's own connection is used as it is.
        from selfplay.ray_pool import RayPool
        from selfplay.ray_staffing import Staffing

        yield functools.partial(RayPool, Staffing(spread, process.device, board_size))
        return
    with (
        ray_cluster.prepared(ray, process) as cluster,
        contextlib.closing(Relay(cluster, spread, process.device, board_size)) as relay,
    ):
        yield relay.start


def start_local(places: Sequence[Seat], order: Order, numbers: range, niceness: int = 0) -> Pool:
    shares = ((seat, numbers[index :: len(places)]) for index, seat in enumerate(places))
    jobs = [functools.partial(_play, order, seat, share) for seat, share in shares if share]
    return Pool(jobs, niceness)


def _play(order: Order, seat: Seat, numbers: range, inbox: Inbox) -> Iterator[Game | Effort]:
    from selfplay.crew import Crew  # The driver does without Numba.

    crew, paused = Crew(order, seat, inbox.get(), numbers), False
    reported_at = time.monotonic()
    while not crew.is_idle:
        try:
            message = inbox.get(block=paused, timeout=REPORT_SECONDS)
        except queue.Empty:
            if not paused:
                yield from crew.play(TURN_SECONDS)
        else:
            if isinstance(message, Model):
                crew.use(message)
            else:
                paused = message == PAUSE
        if time.monotonic() - reported_at > REPORT_SECONDS or crew.is_idle:
            yield crew.take_effort()
            reported_at = time.monotonic()
