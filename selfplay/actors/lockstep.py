"""Self-play whose games, and their order, depend neither on timing nor on the number of workers.

Games are dealt in rounds. One worker plays a whole round with one model, in a batch of its own.
The driver gets the next round only when it waits, that is, when it has trained all that it may.
At that moment a later round is dealt with the driver's newest model, so that play still overlaps
with training.
"""

import functools
import queue
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from dual_net.inference.model import Model
from selfplay.actors.machine_share import MachineShare
from selfplay.actors.messages import Assignment, FinishedGame, Instruction, Usage
from selfplay.actors.pool import Pool
from selfplay.actors.worker import Inbox

ROUNDS_AHEAD = 4  # No more workers than this can be kept busy.
HEARTBEAT_SECONDS = 1.0


class _Round(NamedTuple):
    number: int
    games: list[FinishedGame]


class LockstepWorkers:
    def __init__(
        self, shares: Sequence[MachineShare], assignment: Assignment, numbers: range
    ) -> None:
        self._size = max(1, shares[0].parallel_games // 2)
        self._numbers, self._workers = numbers, min(len(shares), ROUNDS_AHEAD)
        job = functools.partial(_play_rounds, assignment, MachineShare(self._size))
        self._pool = Pool([job] * self._workers)
        self._model: Model | None = None
        self._dealt = self._delivered = 0
        self._played: dict[int, list[FinishedGame]] = {}

    def __bool__(self) -> bool:
        return self._delivered * self._size < len(self._numbers)

    def broadcast(self, message: Instruction) -> None:
        """Only a model counts: play is never far ahead, and its depth must not follow the clock."""
        if isinstance(message, Model):
            self._model = message
            self._deal()

    def receive(self, timeout: float) -> Iterator[FinishedGame | Usage]:
        """Yields games only if `timeout` is above 0, and then those of one round at most."""
        for message in self._pool.receive(0 if self._delivered in self._played else timeout):
            if isinstance(message, _Round):
                self._played[message.number] = message.games
            else:
                yield message
        if timeout and self._delivered in self._played:
            yield from self._played.pop(self._delivered)
            self._delivered += 1
            self._deal()

    def close(self) -> None:
        self._pool.close()

    def _deal(self) -> None:
        for number in range(self._dealt, self._delivered + ROUNDS_AHEAD):
            if games := self._numbers[number * self._size : (number + 1) * self._size]:
                self._pool.send(number % self._workers, (number, games, self._model))
            self._dealt = number + 1


def _play_rounds(
    assignment: Assignment, share: MachineShare, inbox: Inbox
) -> Iterator[_Round | Usage]:
    from selfplay.actors.actor import Actor

    while True:
        try:
            number, games, model = inbox.get(timeout=HEARTBEAT_SECONDS)
        except queue.Empty:
            yield Usage()  # A worker that is silent for long counts as lost.
            continue
        actor, finished = Actor(assignment, share, model, games), list[FinishedGame]()
        while not actor.is_idle:
            finished += actor.play(HEARTBEAT_SECONDS)
            yield actor.take_usage()
        yield _Round(number, finished)
