"""Trains trials side by side, each in a process of its own, here or on a Ray cluster."""

import contextlib
import functools
import math
import sys
import tempfile
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

from dual_net import memory
from dual_net.settings import ProcessSettings
from kosumi_support import file_system, files, machine
from kosumi_support.errors import RunError, UserError
from rl_loop.experiments import trials
from rl_loop.experiments.plan import MOST_POINTS
from rl_loop.experiments.trials import Trial
from selfplay.actors.pool import Pool, WorkerLost
from selfplay.actors.through_ray import ray_cluster, ray_relay
from selfplay.actors.worker import Inbox

TRIAL_BYTES = 1200 << 20  # A learner and one worker, early in a run.
POLL_SECONDS = 0.2

# A trial that has ended, with its error if it failed.
Ended: TypeAlias = tuple[Trial, str | None]


def most_at_once(cores: int, cores_each: int) -> int:
    return max(1, min(cores // cores_each, memory.limit() // TRIAL_BYTES))


def train_here(
    due: Sequence[Trial], cores: int, interrupted: Callable[[], bool]
) -> Iterator[Ended]:
    waiting, running = deque(due), dict[Pool, Trial]()
    room = most_at_once(cores, max(trial.arm.cores for trial in due))
    try:
        while (waiting or running) and not interrupted():
            while waiting and len(running) < room:
                job = functools.partial(_train, waiting[0], sys.path)
                running[Pool([job], silence_seconds=math.inf)] = waiting.popleft()
            for process in list(running):
                try:
                    list(process.receive(POLL_SECONDS / len(running)))
                except (UserError, RunError) as error:
                    process.close()
                    yield running.pop(process), str(error)
                else:
                    if not process:
                        yield running.pop(process), None
    finally:
        for process in running:
            process.close()


def _train(trial: Trial, import_path: list[str], _: Inbox) -> Iterator[None]:
    sys.path[:] = import_path  # A user's network or loss is found as the caller finds it.
    trials.train(trial)
    yield


def train_on_ray(
    due: Sequence[Trial], address: str, process: ProcessSettings, interrupted: Callable[[], bool]
) -> Iterator[Ended]:
    """The nodes need no shared disk: each sends back the files that rating reads."""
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
        yield from _run_tasks(due, sys.path)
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
    yield from _run_tasks(due, import_path)


def _run_tasks(
    due: Sequence[Trial], import_path: list[str]
) -> Iterator[tuple[Trial, dict[str, bytes] | str] | None]:
    """Yields each trial with its files or its error, and None now and then as a sign of life."""
    import ray

    # A task that asks for more than any node has would never start. A head may have no cores.
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    most_cores = max(1, *(node.get("CPU", 0) for node in nodes))
    needed_bytes = min(TRIAL_BYTES, max(node.get("memory", 0) for node in nodes))
    task = ray.remote(max_calls=1, memory=needed_bytes)(_train_and_pack)
    running = {
        task.options(num_cpus=min(trial.arm.cores, most_cores)).remote(trial, import_path): trial
        for trial in due
    }
    try:
        while running:
            for call in ray.wait(list(running), timeout=1)[0]:
                try:
                    outcome = ray.get(call)
                except ray.exceptions.RayError as error:
                    outcome = f"Ray could not run it: {error}"
                yield running.pop(call), outcome
            yield None
    finally:
        for call in running:
            ray.cancel(call, force=True)


def _train_and_pack(trial: Trial, import_path: list[str]) -> dict[str, bytes] | str:
    sys.path.extend(import_path)  # On the caller's machine, this finds a user's network or loss.
    machine.collect_garbage_seldom()
    with tempfile.TemporaryDirectory(prefix="kosumi-") as scratch:
        trial = replace(trial, directory=Path(scratch, "run"))
        try:
            trials.train(trial)
        except (UserError, RunError) as error:
            return str(error)
        models = {point.model for point in trial.points(MOST_POINTS)}
        paths = [path for model in models for path in model.parent.glob(f"{model.name}.*")]
        paths += [path for path in trial.directory.iterdir() if path.is_file()]
        return {str(path.relative_to(trial.directory)): path.read_bytes() for path in paths}


def _unpack(packed: dict[str, bytes], directory: Path) -> None:
    file_system.remove_tree(directory)
    for name in sorted(packed, key=lambda name: name == trials.FINISHED):
        files.write(directory / name, packed[name])
