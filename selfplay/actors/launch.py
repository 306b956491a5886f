"""Self-play's workers as the driver sees them, on this machine or through Ray.

The driver sends a `Model` to play with, and after that any `ReadoutFactor` and `ActiveActors`.
It gets each `FinishedGame` as it ends, and the workers' `Usage`.
"""

import contextlib
import functools
import queue
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Protocol, TypeAlias

from dual_net.inference.model import Model
from dual_net.settings import ProcessSettings
from selfplay.actors import machine_share
from selfplay.actors.lockstep import LockstepWorkers
from selfplay.actors.machine_share import MachineShare
from selfplay.actors.messages import Assignment, FinishedGame, Instruction, ReadoutFactor, Usage
from selfplay.actors.pool import Pool
from selfplay.actors.through_ray import ray_cluster
from selfplay.actors.through_ray.ray_relay import Relay
from selfplay.actors.worker import Inbox
from selfplay.settings import WorkerSettings

REPORT_SECONDS = 1.0
TURN_SECONDS = 0.05  # Between two looks at the inbox.


class Workers(Protocol):
    def __bool__(self) -> bool:
        """Whether any game is still to come."""

    def broadcast(self, message: Instruction) -> None: ...

    def receive(self, timeout: float) -> Iterator[Any]: ...

    def close(self) -> None: ...


# Takes the assignment and its games' numbers. Play begins with the first model.
StartWorkers: TypeAlias = Callable[[Assignment, range], Workers]


@contextlib.contextmanager
def actor_launcher(
    worker_settings: WorkerSettings,
    process: ProcessSettings,
    board_size: int,
    ray: str | None,
    in_lockstep: bool = False,
) -> Iterator[StartWorkers]:
    """Finds where workers can run, so that a missing GPU or cluster shows before any work."""
    if ray is None:
        shares = machine_share.for_selfplay(worker_settings, process, board_size)
        yield functools.partial(LockstepWorkers if in_lockstep else start_local, shares)
        return
    if ray_cluster.is_connected():  # The caller's own connection is used as it is.
        from selfplay.actors.through_ray.ray_placement import Placement
        from selfplay.actors.through_ray.ray_pool import RayPool

        yield functools.partial(RayPool, Placement(worker_settings, process.device, board_size))
        return
    with (
        ray_cluster.prepared(ray, process) as cluster,
        contextlib.closing(Relay(cluster, worker_settings, process.device, board_size)) as relay,
    ):
        yield relay.start


def start_local(shares: Sequence[MachineShare], assignment: Assignment, numbers: range) -> Pool:
    jobs = [
        functools.partial(_play, assignment, share, portion, rank)
        for rank, share in enumerate(shares)
        if (portion := numbers[rank :: len(shares)])
    ]
    return Pool(jobs)


def _play(
    assignment: Assignment, share: MachineShare, numbers: range, rank: int, inbox: Inbox
) -> Iterator[FinishedGame | Usage]:
    from selfplay.actors.actor import Actor

    actor, paused = Actor(assignment, share, inbox.get(), numbers), False
    reported_at = time.monotonic()
    unused: Model | None = None  # An actor that rests spends no time on models that it would skip.
    while not actor.is_idle:
        try:
            message = inbox.get(block=paused, timeout=REPORT_SECONDS)
        except queue.Empty:
            if not paused:
                if unused:
                    actor.use(unused)
                    unused = None
                yield from actor.play(TURN_SECONDS)
        else:
            if isinstance(message, Model):
                unused = message
            elif isinstance(message, ReadoutFactor):
                actor.scale_readouts(message.factor)
            else:
                paused = rank >= message.actors
        if time.monotonic() - reported_at > REPORT_SECONDS or actor.is_idle:
            yield actor.take_usage()
            reported_at = time.monotonic()
