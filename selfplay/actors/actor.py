"""One worker's self-play, in a local process or a Ray actor: a model and game numbers in."""

import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

from dual_net.inference.model import Model
from selfplay.actors.machine_share import MachineShare
from selfplay.actors.messages import Assignment, FinishedGame, Usage
from selfplay.actors.self_play import SelfPlay


class Actor:
    """A batch of games for each thread. Search and inference both release the GIL."""

    def __init__(
        self, assignment: Assignment, share: MachineShare, model: Model, numbers: Iterable[int]
    ) -> None:
        self._worked_until = time.process_time()
        self._game, self._gpu, self._numbers = assignment.game, share.gpu, iter(numbers)
        evaluator = self._game.evaluator(model, gpu=share.gpu)
        self._batches = [
            SelfPlay(assignment, evaluator, share.parallel_games, lambda: next(self._numbers, None))
            for _ in range(share.threads)
        ]
        self._map = ThreadPoolExecutor(share.threads).map if share.threads > 1 else map

    @property
    def is_idle(self) -> bool:
        return not any(batch.under_way for batch in self._batches)

    def add(self, numbers: Iterable[int]) -> None:
        self._numbers = iter([*self._numbers, *numbers])
        for batch in self._batches:
            batch.fill()

    def use(self, model: Model) -> None:
        """Games under way go on with the new model."""
        evaluator = self._game.evaluator(model, gpu=self._gpu)
        for batch in self._batches:
            batch.use(evaluator)

    def scale_readouts(self, factor: float) -> None:
        for batch in self._batches:
            batch.scale_readouts(factor)

    def play(self, seconds: float) -> Iterator[FinishedGame]:
        """The games that end within about this time."""
        deadline = time.monotonic() + seconds

        def play_batch(batch: SelfPlay) -> list[FinishedGame]:
            ended: list[FinishedGame] = []
            while batch.under_way and time.monotonic() < deadline:
                ended += batch.step()
            return ended

        for ended in self._map(play_batch, self._batches):
            yield from ended

    def take_usage(self) -> Usage:
        """Since the last call."""
        before, self._worked_until = self._worked_until, time.process_time()
        usage = Usage(seconds=self._worked_until - before)
        for batch in self._batches:
            usage += Usage(batch.searches.evaluations, 0.0, batch.network_seconds)
            batch.searches.evaluations, batch.network_seconds = 0, 0.0
        return usage
