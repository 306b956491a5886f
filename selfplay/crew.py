"""One worker's self-play, in a local process or a Ray actor: a model and game numbers in."""

import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

from dual_net.inference import Evaluator
from dual_net.model import Model
from selfplay.games import Effort, Game, Order
from selfplay.playing import SelfPlay
from selfplay.seats import Seat


class Crew:
    """A table of games for each thread. Search and inference both release the GIL."""

    def __init__(self, order: Order, seat: Seat, model: Model, numbers: Iterable[int]) -> None:
        self._gpu, self._numbers = seat.gpu, iter(numbers)
        evaluator = Evaluator(model, gpu=seat.gpu)
        self._tables = [
            SelfPlay(order, evaluator, seat.parallel_games, lambda: next(self._numbers, None))
            for _ in range(seat.threads)
        ]
        self._map = ThreadPoolExecutor(seat.threads).map if seat.threads > 1 else map
        self._worked_until = time.process_time()

    @property
    def is_idle(self) -> bool:
        return not any(table.under_way for table in self._tables)

    def add(self, numbers: Iterable[int]) -> None:
        self._numbers = iter([*self._numbers, *numbers])
        for table in self._tables:
            table.fill()

    def use(self, model: Model) -> None:
        """Games under way go on with the new model."""
        evaluator = Evaluator(model, gpu=self._gpu)
        for table in self._tables:
            table.use(evaluator)

    def play(self, seconds: float) -> Iterator[Game]:
        """The games that end within about this time."""
        deadline = time.monotonic() + seconds

        def play_table(table: SelfPlay) -> list[Game]:
            ended: list[Game] = []
            while table.under_way and time.monotonic() < deadline:
                ended += table.step()
            return ended

        for ended in self._map(play_table, self._tables):
            yield from ended

    def take_effort(self) -> Effort:
        """Since the last call."""
        before, self._worked_until = self._worked_until, time.process_time()
        effort = Effort(seconds=self._worked_until - before)
        for table in self._tables:
            effort += Effort(table.searches.evaluations, 0.0, table.network_seconds)
            table.searches.evaluations, table.network_seconds = 0, 0.0
        return effort
