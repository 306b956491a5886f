"""Self-play in Ray actors, which may come and go.

The driver lends each actor some game numbers and asks it to play for a moment, again and again.
A game counts when it arrives. The numbers of an actor that is lost go to the others, so every game
is played to the end once. Nothing queues up: an actor that is not asked does not play.
"""

import itertools
import logging
import math
import os
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import ray

from dual_net import VERSION
from dual_net.errors import RunError, UserError
from dual_net.model import Model
from selfplay import seats
from selfplay.games import PAUSE, Effort, Game, Order
from selfplay.pool import SILENCE_SECONDS, Ticker
from selfplay.seats import Seat
from selfplay.settings import WorkerSettings

log = logging.getLogger("kosumi")

TURN_SECONDS = 0.5
TURNS_AHEAD = 3  # So that an actor has work while the driver exports a model.
SURVEY_SECONDS = 2.0
MOST_LOST_IN_A_ROW = 10  # Beyond the cluster's size: actors that never answered.


class Player:
    """The actor."""

    def __init__(self, order: Order, seat: Seat, niceness: int) -> None:
        os.nice(niceness)
        self._order, self._seat = order, seat
        self._crew: Any = None

    def version(self) -> str:
        return VERSION

    def play(self, model: Model | None, numbers: list[int]) -> list[Game | Effort]:
        from selfplay.crew import Crew  # The driver does without Numba.

        if model and self._crew:
            self._crew.use(model)
        elif model:
            self._crew = Crew(self._order, self._seat, model, ())
        self._crew.add(numbers)
        return [*self._crew.play(TURN_SECONDS), self._crew.take_effort()]


class Staffing:
    """How many actors the cluster has room for, and of what kind."""

    def __init__(self, spread: WorkerSettings, device: str, board_size: int) -> None:
        cards = 0 if device == "cpu" else int(_resources().get("GPU", 0))
        if device == "gpu" and not cards:
            raise UserError("The Ray cluster has no GPU. Add one, or pass --device cpu.")
        # Ray shows each actor its own GPU alone, as number 0.
        cores = int(_resources().get("CPU", 0)) // max(cards, 1)
        self.seat = seats.seat(spread, board_size, 0 if cards else None, cores)
        self._resource, self._most = "GPU" if cards else "CPU", spread.workers or math.inf
        self.needs = {"num_cpus": 0, "num_gpus": 1} if cards else {"num_cpus": 1}

    def room(self) -> int:
        return int(min(self._most, _resources().get(self._resource, 0)))


def _resources() -> dict[str, float]:
    try:
        return dict(ray.cluster_resources())
    except ray.exceptions.RayError as error:
        raise RunError(f"The Ray cluster's head does not answer: {error}") from None


@dataclass(eq=False)
class _Actor:
    handle: Any
    calls: deque[Any]  # Under way, oldest first.
    has_answered: bool = False
    model: Any = None  # The last one that it was sent.
    lent: dict[int, int] = field(default_factory=dict)  # Game numbers, by the games' ids.
    last_haul: int = 0
    silent_seconds: float = 0.0


class RayPool:
    def __init__(self, staffing: Staffing, order: Order, numbers: range, niceness: int) -> None:
        self._staffing, self._order, self._niceness = staffing, order, niceness
        self._fresh, self._to_come = iter(numbers), len(numbers)
        self._returned: deque[int] = deque()
        self._actors: list[_Actor] = []
        self._model: Any = None
        self._paused = False
        self._lost_in_a_row, self._staff = 0, (-1, 0)
        self._ticker, self._surveyed_at = Ticker(), -math.inf
        self._hire()

    def __bool__(self) -> bool:
        return self._to_come > 0

    def broadcast(self, message: Model | str) -> None:
        if isinstance(message, Model):
            self._model = ray.put(message)
        else:
            self._paused = message == PAUSE

    def receive(self, timeout: float) -> Iterator[Game | Effort]:
        """The results that have come, after waiting up to `timeout` for the first."""
        self._hire()
        for actor in self._actors:
            self._keep_busy(actor)
        waiting = {actor.calls[0]: actor for actor in self._actors if actor.calls}
        if not waiting:
            time.sleep(timeout)
            return
        if timeout:
            ray.wait(list(waiting), timeout=timeout)
        ready, _ = ray.wait(list(waiting), num_returns=len(waiting), timeout=0)
        tick = self._ticker.tick()
        for call in ready:
            yield from self._collect(waiting.pop(call))
        for actor in waiting.values():
            actor.silent_seconds += tick * actor.has_answered
            if actor.silent_seconds > SILENCE_SECONDS:
                self._lose(actor, "It stopped answering.")

    def close(self) -> None:
        while self._actors:
            ray.kill(self._actors.pop().handle)

    def _hire(self) -> None:
        if time.monotonic() - self._surveyed_at < SURVEY_SECONDS:
            return
        self._surveyed_at, room = time.monotonic(), self._staffing.room()
        for _ in range(min(room, self._to_come) - len(self._actors)):
            remote = ray.remote(Player).options(**self._staffing.needs)
            handle: Any = remote.remote(self._order, self._staffing.seat, self._niceness)
            self._actors.append(_Actor(handle, deque([handle.version.remote()])))
        working = sum(actor.has_answered for actor in self._actors)
        if (working, room) != self._staff:
            log.info("Ray workers: %d at work, room for %d.", working, room)
        self._staff = working, room

    def _keep_busy(self, actor: _Actor) -> None:
        if self._paused or self._model is None or not actor.has_answered:
            return
        while len(actor.calls) < TURNS_AHEAD:
            numbers = self._lend(actor)
            if not actor.lent:
                return
            news = None if actor.model is self._model else self._model
            actor.calls.append(actor.handle.play.remote(news, numbers))
            actor.model = self._model

    def _lend(self, actor: _Actor) -> list[int]:
        """Enough to keep its tables full until its next turn, within its share of what is left."""
        seat = self._staffing.seat
        wanted = 2 * seat.parallel_games * seat.threads + TURNS_AHEAD * actor.last_haul
        count = max(0, min(wanted, math.ceil(self._to_come / len(self._actors))) - len(actor.lent))
        numbers = [self._returned.popleft() for _ in range(min(count, len(self._returned)))]
        numbers += itertools.islice(self._fresh, count - len(numbers))
        actor.lent |= {self._order.game_id(number): number for number in numbers}
        return numbers

    def _collect(self, actor: _Actor) -> Iterator[Game | Effort]:
        try:
            answer = ray.get(actor.calls.popleft())
        except ray.exceptions.RayTaskError as error:
            raise RunError(f"A Ray worker failed:\n{error}") from None
        except ray.exceptions.RayError as error:
            self._lose(actor, str(error))
            return
        actor.silent_seconds = 0.0
        if not actor.has_answered:
            if answer != VERSION:
                raise RunError(f"A Ray node has Kosumi {answer}. Install {VERSION} on every node.")
            actor.has_answered = True
            return
        self._lost_in_a_row, actor.last_haul = 0, len(answer) - 1
        for message in answer:
            if isinstance(message, Game):
                del actor.lent[message.id]
                self._to_come -= 1
            yield message

    def _lose(self, actor: _Actor, cause: str) -> None:
        ray.kill(actor.handle)
        self._actors.remove(actor)
        self._returned += actor.lent.values()
        self._lost_in_a_row += 1
        if self._lost_in_a_row > MOST_LOST_IN_A_ROW + max(*self._staff, len(self._actors)):
            raise RunError(
                f"Ray's workers keep dying. Is Kosumi installed on every node? The last: {cause}"
            )
        log.warning("A Ray worker was lost. Others will play its %d games.", len(actor.lent))
