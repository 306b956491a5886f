"""Self-play in Ray actors, which may come and go.

The driver lends each actor some game numbers and asks it to play for a moment, again and again.
A game counts when it arrives. The numbers of an actor that is lost go to the others, so every game
is played to the end once. Nothing queues up: an actor that is not asked does not play.
The driver here is the process that is connected to Ray, which is usually the relay.
"""

import itertools
import logging
import math
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import ray

from dual_net import VERSION, gpus
from dual_net.inference.model import Model
from kosumi_support import source
from kosumi_support.errors import RunError
from selfplay.actors.machine_share import MachineShare
from selfplay.actors.messages import Assignment, FinishedGame, Instruction, ReadoutFactor, Usage
from selfplay.actors.pool import SILENCE_SECONDS, Ticker
from selfplay.actors.through_ray.ray_placement import Placement

log = logging.getLogger("kosumi")

TURN_SECONDS = 0.5
TURNS_AHEAD = 3  # So that an actor has work while the driver exports a model.
SURVEY_SECONDS = 2.0
MOST_LOST_IN_A_ROW = 10  # Beyond the cluster's size: actors that never answered.
SLOW_START_SECONDS = 30.0  # An actor that takes longer is probably waiting for room.
NO_WORKER_SECONDS = 600.0  # A command gives up after this long without any actor at work.
NO_ROOM_ADVICE = "See what else runs there with `ray status`, or add a node."


def version() -> str:
    return f"{VERSION} (source {source.digest()})"


def require_same_version(of_node: str) -> None:
    """Other code could play by other rules, or fill the planes otherwise, without any error."""
    if of_node != version():
        raise RunError(
            f"A Ray node has Kosumi {of_node}, and this machine has {version()}. Install the same "
            "commit on every node, with any edits of yours."
        )


class GpuProblem(NamedTuple):
    """Why an actor cannot play on the GPU that it was given."""

    node: str
    reason: str


class RayActor:
    """An actor as Ray runs it. It plays a short turn for each call, and returns what has ended."""

    def __init__(self, assignment: Assignment, share: MachineShare) -> None:
        self._assignment, self._share = assignment, share
        self._actor: Any = None

    def version(self) -> str:
        return version()

    def try_gpu(self) -> GpuProblem | None:
        reason = None if self._share.gpu is None else gpus.why_unplayable(1)
        return GpuProblem(ray.get_runtime_context().get_node_id(), reason) if reason else None

    def play(
        self, model: Model | None, factor: float, numbers: list[int]
    ) -> list[FinishedGame | Usage]:
        from selfplay.actors.actor import Actor

        if model and self._actor:
            self._actor.use(model)
        elif model:
            self._actor = Actor(self._assignment, self._share, model, ())
        self._actor.scale_readouts(factor)
        self._actor.add(numbers)
        return [*self._actor.play(TURN_SECONDS), self._actor.take_usage()]


@dataclass(eq=False)
class _Actor:
    handle: Any
    needs: dict[str, Any]  # What it asked Ray for.
    calls: deque[Any]  # Under way, oldest first.
    is_at_work: bool = False
    model: Any = None  # The last one that it was sent.
    lent: dict[int, int] = field(default_factory=dict)  # Game numbers, by the games' ids.
    games_last_turn: int = 0
    silent_seconds: float = 0.0

    @property
    def is_stuck_waiting(self) -> bool:
        return not self.is_at_work and self.silent_seconds > SLOW_START_SECONDS


class RayPool:
    def __init__(self, placement: Placement, assignment: Assignment, numbers: range) -> None:
        self._placement, self._assignment = placement, assignment
        self._fresh, self._to_come = iter(numbers), len(numbers)
        self._returned: deque[int] = deque()
        self._actors: list[_Actor] = []
        self._model: Any = None
        self._most_playing, self._readout_factor = math.inf, 1.0
        self._lost_in_a_row, self._last_logged = 0, (-1, 0)
        self._seconds_without_workers = 0.0
        self._ticker, self._surveyed_at = Ticker(), -math.inf
        self._add_actors()

    def __bool__(self) -> bool:
        return self._to_come > 0

    def broadcast(self, message: Instruction) -> None:
        if isinstance(message, Model):
            self._model = ray.put(message)
        elif isinstance(message, ReadoutFactor):
            self._readout_factor = message.factor
        else:
            self._most_playing = message.actors

    def receive(self, timeout: float) -> Iterator[FinishedGame | Usage]:
        """The results that have come, after waiting up to `timeout` for the first."""
        self._add_actors()
        for rank, actor in enumerate(actor for actor in self._actors if actor.is_at_work):
            if rank < self._most_playing and self._model is not None:
                self._keep_busy(actor)
        waiting = {actor.calls[0]: actor for actor in self._actors if actor.calls}
        ready = _wait(list(waiting), timeout)
        tick = self._ticker.tick()
        for call in ready:
            yield from self._collect(waiting.pop(call))
        for actor in waiting.values():
            actor.silent_seconds += tick
            if actor.is_at_work and actor.silent_seconds > SILENCE_SECONDS:
                self._lose(actor, "It stopped answering.")
        self._limit_wait_for_workers(tick)

    def close(self) -> None:
        while self._actors:
            self._stop_actor(self._actors[-1])

    def _limit_wait_for_workers(self, tick: float) -> None:
        """Ray keeps an actor that it has no room for waiting, without a word and without end."""
        if not self or any(actor.is_at_work for actor in self._actors):
            self._seconds_without_workers = 0.0
            return
        before = self._seconds_without_workers
        self._seconds_without_workers += tick
        cause = f"The cluster seems to have no free {self._placement.resource}. {NO_ROOM_ADVICE}"
        if before <= SLOW_START_SECONDS < self._seconds_without_workers:
            limit = NO_WORKER_SECONDS / 60
            log.warning("Waiting up to %g minutes for Ray to start a worker. %s", limit, cause)
        if self._seconds_without_workers > NO_WORKER_SECONDS:
            raise RunError(f"Ray started no worker in {NO_WORKER_SECONDS / 60:g} minutes. {cause}")

    def _add_actors(self) -> None:
        if time.monotonic() - self._surveyed_at < SURVEY_SECONDS:
            return
        self._surveyed_at, room = time.monotonic(), self._placement.room()
        needs = self._placement.needs
        for actor in list(self._actors):
            if not actor.is_at_work and actor.needs != needs:  # It may await an unusable GPU.
                self._stop_actor(actor)
        for _ in range(min(room, self._to_come) - len(self._actors)):
            remote = ray.remote(RayActor).options(**needs)
            handle: Any = remote.remote(self._assignment, self._placement.share)
            self._actors.append(_Actor(handle, needs, deque([handle.version.remote()])))
        working = sum(actor.is_at_work for actor in self._actors)
        if (working, room) != self._last_logged:
            log.info("Ray workers: %d at work, room for %d.", working, room)
        self._last_logged = working, room

    def _keep_busy(self, actor: _Actor) -> None:
        while len(actor.calls) < TURNS_AHEAD:
            numbers = self._lend(actor)
            if not actor.lent:
                return
            news = None if actor.model is self._model else self._model
            actor.calls.append(actor.handle.play.remote(news, self._readout_factor, numbers))
            actor.model = self._model

    def _lend(self, actor: _Actor) -> list[int]:
        """Enough to keep its tables full until its next turn, within its share of what is left."""
        share = self._placement.share
        wanted = 2 * share.parallel_games * share.threads + TURNS_AHEAD * actor.games_last_turn
        sharers = sum(not other.is_stuck_waiting for other in self._actors)
        count = max(0, min(wanted, math.ceil(self._to_come / sharers)) - len(actor.lent))
        numbers = [self._returned.popleft() for _ in range(min(count, len(self._returned)))]
        numbers += itertools.islice(self._fresh, count - len(numbers))
        actor.lent |= {self._assignment.game_id(number): number for number in numbers}
        return numbers

    def _collect(self, actor: _Actor) -> Iterator[FinishedGame | Usage]:
        try:
            answer = ray.get(actor.calls.popleft())
        except ray.exceptions.RayTaskError as error:
            raise RunError(f"A Ray worker failed:\n{error}") from None
        except ray.exceptions.RayError as error:
            self._lose(actor, str(error))
            return
        actor.silent_seconds = 0.0
        if not actor.is_at_work:
            self._admit(actor, answer)
            return
        self._lost_in_a_row, actor.games_last_turn = 0, len(answer) - 1
        for message in answer:
            if isinstance(message, FinishedGame):
                del actor.lent[message.id]
                self._to_come -= 1
            yield message

    def _admit(self, actor: _Actor, answer: str | GpuProblem | None) -> None:
        """A new actor gives its version first, which any release can do, and then tries its GPU."""
        if isinstance(answer, str):
            require_same_version(answer)
            actor.calls.append(actor.handle.try_gpu.remote())
        elif answer:
            self._stop_actor(actor)
            self._placement.avoid_gpus_of(answer.node, answer.reason)
        else:
            actor.is_at_work = True

    def _stop_actor(self, actor: _Actor) -> None:
        ray.kill(actor.handle)
        self._actors.remove(actor)
        self._returned += actor.lent.values()

    def _lose(self, actor: _Actor, cause: str) -> None:
        self._stop_actor(actor)
        self._lost_in_a_row += 1
        if self._lost_in_a_row > MOST_LOST_IN_A_ROW + max(*self._last_logged, len(self._actors)):
            raise RunError(
                f"Ray's workers keep dying. Is Kosumi installed on every node? The last: {cause}"
            )
        log.warning("A Ray worker was lost. Others will play its %d games.", len(actor.lent))


def _wait(calls: list[Any], timeout: float) -> list[Any]:
    """The calls that have ended, after waiting up to `timeout` for the first."""
    if not calls:
        time.sleep(timeout)
        return []
    if timeout:
        ray.wait(calls, timeout=timeout)
    ready, _ = ray.wait(calls, num_returns=len(calls), timeout=0)
    return list(ready)
