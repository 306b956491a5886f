"""Trains trials side by side, each in a process of its own, here or on a Ray cluster."""

import contextlib
import functools
import math
import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from dual_net import gpus, memory
from dual_net.settings import ProcessSettings
from kosumi_support import file_system, files
from kosumi_support.errors import RunError, UserError
from rl_loop.experiments import trials
from rl_loop.experiments.trials import Trial
from selfplay.actors.pool import Pool, WorkerLost
from selfplay.actors.through_ray import ray_cluster, ray_relay
from selfplay.actors.worker import Inbox

POLL_SECONDS = 0.2

# A trial that has ended, with its error if it failed.
Ended: TypeAlias = tuple[Trial, str | None]


def devices_for(due: Sequence[Trial], cores: int) -> list[str | None]:
    """One for each run that trains at a time: a GPU of its own, or None for the CPU.

    Arms have to be compared on equal devices. So GPUs are used only if there is one for each such
    run, or if an arm asks for one.
    """
    cores_each = max(trial.arm.cores for trial in due)
    at_once = max(1, min(cores // cores_each, memory.limit() // trials.TRIAL_BYTES))
    cards = [] if all(t.arm.settings.process.device == "cpu" for t in due) else gpus.visible()
    if len(cards) >= at_once or (cards and any(trial.arm.needs_gpu for trial in due)):
        return list(cards[:at_once])
    return [None] * at_once


def train_here(
    due: Sequence[Trial], cores: int, interrupted: Callable[[], bool]
) -> Iterator[Ended]:
    waiting, running = deque(due), dict[Pool, tuple[Trial, str | None]]()
    free = devices_for(due, cores)

    def end(process: Pool) -> Trial:
        process.close()
        trial, device = running.pop(process)
        free.append(device)
        return trial

    try:
        while (waiting or running) and not interrupted():
            while waiting and free:
                trial, device = waiting.popleft(), free.pop(0)
                job = functools.partial(_train, trial, device, sys.path)
                running[Pool([job], silence_seconds=math.inf)] = trial, device
            for process in list(running):
                try:
                    list(process.receive(POLL_SECONDS / len(running)))
                except (UserError, RunError) as error:
                    yield end(process), str(error)
                else:
                    if not process:
                        yield end(process), None
    finally:
        for process in running:
            process.close()


def _train(trial: Trial, gpu: str | None, import_path: list[str], _: Inbox) -> Iterator[None]:
    sys.path[:] = import_path  # A user's network or loss is found as the caller finds it.
    trials.train(trial, gpu)
    yield


def train_on_ray(
    due: Sequence[Trial], address: str, process: ProcessSettings, interrupted: Callable[[], bool]
) -> Iterator[Ended]:
    with contextlib.closing(_answers(due, address, process)) as answers:
        for answer in answers:
            if answer is not None:
                trial, outcome = answer
                if isinstance(outcome, dict):
                    _unpack(outcome, trial.directory)
                yield trial, None if isinstance(outcome, dict) else outcome
            if interrupted():
                return


def _answers(due: Sequence[Trial], address: str, process: ProcessSettings) -> Any:
    """Through a child process, for the reason that `ray_relay` gives."""
    if ray_cluster.is_connected():
        from rl_loop.experiments import on_ray

        yield from on_ray.outcomes(due, sys.path)
        return
    with (
        ray_cluster.prepared(address, process) as cluster,
        Pool(
            [functools.partial(_relay, cluster, due, sys.path)],
            silence_seconds=ray_relay.SILENCE_SECONDS,
        ) as relay,
    ):
        try:
            while relay:
                yield from relay.receive(POLL_SECONDS)
                yield None
        except WorkerLost:
            raise ray_relay.cluster_lost(address) from None


def _relay(
    cluster: ray_cluster.Cluster, due: Sequence[Trial], import_path: list[str], _: Inbox
) -> Iterator[Any]:
    cluster.connect()
    from rl_loop.experiments import on_ray  # Only now, since Ray reads its environment at import.

    yield from on_ray.outcomes(due, import_path)


def _unpack(packed: dict[str, bytes], directory: Path) -> None:
    file_system.remove_tree(directory)
    for name in sorted(packed, key=lambda name: name == trials.FINISHED):
        files.write(directory / name, packed[name])
