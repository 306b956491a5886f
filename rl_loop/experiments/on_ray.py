"""Trains an experiment's trials on a Ray cluster, each in an actor of its own.

The nodes need no shared disk: each sends back the files that rating reads.
"""

import logging
import os
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import ray

from dual_net import gpus
from kosumi_support import machine
from kosumi_support.errors import RunError, UserError
from rl_loop.experiments import trials
from rl_loop.experiments.plan import MOST_POINTS
from rl_loop.experiments.trials import Trial
from selfplay.actors.pool import Ticker
from selfplay.actors.through_ray import ray_pool

log = logging.getLogger("kosumi")

MAX_ATTEMPTS = 4  # For a trial whose node is lost.

Outcome: TypeAlias = dict[str, bytes] | str  # A trial's files by their names, or its error.


class Trainer:
    def version(self) -> str:
        return ray_pool.version()

    def train(self, trial: Trial, import_path: list[str]) -> Outcome:
        sys.path.extend(import_path)  # On the caller's machine, this finds a user's own modules.
        machine.collect_garbage_seldom()
        gpu = os.environ[gpus.VISIBLE] if trial.arm.needs_gpu else None  # Ray has chosen it.
        with tempfile.TemporaryDirectory(prefix="kosumi-") as scratch:
            trial = replace(trial, directory=Path(scratch, "run"))
            try:
                trials.train(trial, gpu)
            except (UserError, RunError) as error:
                return str(error)
            models = {point.model for point in trial.points(MOST_POINTS)}
            paths = [path for model in models for path in model.parent.glob(f"{model.name}.*")]
            paths += [path for path in trial.directory.iterdir() if path.is_file()]
            return {str(path.relative_to(trial.directory)): path.read_bytes() for path in paths}


class _Attempt:
    """An actor for one trial. It gives its version once Ray has room for it, and then trains."""

    def __init__(self, trial: Trial, number: int = 1) -> None:
        self.trial, self.number, self.is_training = trial, number, False
        self.trainer: Any = ray.remote(Trainer).options(**_needs(trial)).remote()
        self.call = self.trainer.version.remote()

    def take_answer(self, import_path: list[str]) -> Outcome | None:
        """None if the trial goes on."""
        answer: Outcome = ray.get(self.call)
        if self.is_training:
            return answer
        ray_pool.require_same_version(str(answer))
        self.is_training, self.call = True, self.trainer.train.remote(self.trial, import_path)
        return None


def outcomes(
    due: Sequence[Trial], import_path: list[str]
) -> Iterator[tuple[Trial, Outcome] | None]:
    """Yields each trial as it ends, and None now and then as a sign of life."""
    attempts, ticker, idle_seconds = list(map(_Attempt, due)), Ticker(), 0.0
    try:
        while attempts:
            ready, _ = ray.wait([attempt.call for attempt in attempts], timeout=1)
            for attempt in [attempt for attempt in attempts if attempt.call in ready]:
                try:
                    if (outcome := attempt.take_answer(import_path)) is None:
                        continue
                    yield attempt.trial, outcome
                except ray.exceptions.RayError as error:
                    is_lost = not isinstance(error, ray.exceptions.RayTaskError)
                    if is_lost and attempt.number < MAX_ATTEMPTS:
                        log.warning("The node of %s was lost, so it starts again.", attempt.trial)
                        attempts.append(_Attempt(attempt.trial, attempt.number + 1))
                    else:
                        yield attempt.trial, f"Ray could not run it: {error}"
                ray.kill(attempt.trainer)
                attempts.remove(attempt)
            waited = idle_seconds + ticker.tick()
            idle_seconds = 0.0 if any(attempt.is_training for attempt in attempts) else waited
            if idle_seconds > ray_pool.NO_WORKER_SECONDS:
                raise RunError(
                    f"Ray started no run in {ray_pool.NO_WORKER_SECONDS / 60:g} minutes. Finished "
                    f"runs are kept. {ray_pool.NO_ROOM_ADVICE}"
                )
            yield None
    finally:
        for attempt in attempts:
            ray.kill(attempt.trainer)


def _needs(trial: Trial) -> dict[str, Any]:
    """An actor that asks for more than any node has would never start. A head may have no cores."""
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    return {
        "num_cpus": min(trial.arm.cores, max(1, *(node.get("CPU", 0) for node in nodes))),
        "num_gpus": int(trial.arm.needs_gpu),
        "memory": min(trials.TRIAL_BYTES, max(node.get("memory", 0) for node in nodes)),
    }
