"""A trial is one run of one arm with one seed: how it is trained, and what is read from it."""

import json
import logging
import math
import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from dual_net import gpus
from kosumi_support import file_system, files, machine, source
from rl_loop.experiments.arms import Arm
from rl_loop.experiments.plan import Plan
from rl_loop.learner.call import LEAST_MINUTES, Budget, Call
from rl_loop.run import generation_log, metrics
from rl_loop.run.directory import RunDir
from rl_loop.run.timing import Clock
from rl_loop.settings import RunSettings

FINISHED = "trial.json"  # Written last.
LOG = "log.txt"
TRIAL_BYTES = 1200 << 20  # A learner and one worker, early in a run.


class Point(NamedTuple):
    """A model, and what its run had spent on it."""

    model: Path
    cpu_minutes: float
    games: int
    steps: int


@dataclass(frozen=True)
class Trial:
    arm: Arm
    seed: int
    directory: Path

    def __str__(self) -> str:
        return f"{self.arm.name}, seed {self.seed}"

    @property
    def is_finished(self) -> bool:
        return (self.directory / FINISHED).is_file()

    @property
    def code(self) -> str | None:
        """The source's digest of the Kosumi that finished it."""
        return metrics.last(self.directory / FINISHED).get("code")

    @property
    def hardware(self) -> str | None:
        """That of the machine that finished it."""
        finished = metrics.last(self.directory / FINISHED)
        processor, had_gpu = finished.get("processor"), finished.get("device", "cpu") != "cpu"
        return f"{processor} with a GPU" if had_gpu else processor

    def points(self, count: int) -> list[Point]:
        """The run's playing models at its end, its half, its quarter and so on, oldest first."""
        run = RunDir(self.directory)
        stored = {prefix.name: prefix for prefix in run.generations().values()}
        every = [
            Point(stored[line["playing"]], line["cpu_seconds"] / 60, line["games"], line["step"])
            for line in generation_log.read(run)
            if line["playing"] in stored and line["cpu_seconds"]
        ]
        if not every:
            return []
        *earlier, last = every
        wanted = (last.cpu_minutes / 2**halvings for halvings in range(count - 1, 0, -1))
        return [*(_nearest(earlier or [last], minutes) for minutes in wanted), last]


def _nearest(points: Sequence[Point], cpu_minutes: float) -> Point:
    return min(points, key=lambda point: abs(point.cpu_minutes - cpu_minutes))


def in_turns(plan: Plan, out: Path) -> list[Trial]:
    """Seed by seed, with another arm first each time, so that a slow hour falls on all alike."""
    trials = []
    for number in range(plan.settings.seeds):
        first = number % len(plan.arms)
        for arm in plan.arms[first:] + plan.arms[:first]:
            seed = arm.first_seed + number
            trials.append(Trial(arm, seed, _directory_of(arm, seed, out)))
    return trials


def _directory_of(arm: Arm, seed: int, out: Path) -> Path:
    """That of a stored run of this arm, or else a free one.

    Arms that differ only in `own_defaults` share their short fingerprint, and a stored run of any
    of them may lie under it. So a run's own settings have the last word.
    """
    usual, short, full = (
        out / "runs" / arm.folder_for(fingerprint) / f"seed-{seed}"
        for fingerprint in (arm.fingerprint, *arm.fingerprints)
    )
    if full.exists():
        return full
    if not RunDir(short).has_begun():
        return usual
    settings = RunDir(short).settings()
    stored = settings.as_dict()
    is_ours = all(stored.get(name, value) == value for name, value in arm.own_defaults.items())
    for name, value in arm.measured.items():
        is_ours &= name not in settings.given if value is None else stored[name] == value
    return short if is_ours else full


def train(trial: Trial, gpu: str | None) -> None:
    """Runs or resumes the loop. It takes over this process's stderr, and hides all other GPUs."""
    gpu = None if trial.arm.settings.process.device == "cpu" else gpu
    os.environ[gpus.VISIBLE] = gpu or ""
    from rl_loop.learner import start
    from selfplay.actors.warm_up import precompile_selfplay

    arm, directory, code = trial.arm, trial.directory, source.digest()
    if arm.deterministic and directory.exists():  # A run that is resumed does not repeat.
        file_system.remove_tree(directory)
    directory.mkdir(parents=True, exist_ok=True)
    with (directory / LOG).open("a") as log_file:
        os.dup2(log_file.fileno(), sys.stderr.fileno())
    log = logging.getLogger("kosumi")
    log.handlers, log.propagate = [logging.StreamHandler()], False
    log.setLevel(logging.INFO)

    # The first trial would otherwise pay for compiling out of its budget.
    precompile_selfplay(arm.game, arm.settings.network)
    flags: dict[str, Any] = {
        **arm.own_defaults,
        **arm.asked,
        "seed": trial.seed,
        "cores": arm.cores,
    }
    # A warm start's network was named when the plan was read, which another node cannot know.
    flags["network"] = arm.settings.network.network
    if file := arm.game.file:  # The run keeps the rules that it was planned with.
        flags["game"] = directory / Path(file.path).name
        files.write(flags["game"], file.source.encode())
    run = RunDir(directory)
    generation_log.repair(run, metrics.last(run.metrics))  # It says what is left of the budget.
    if left := _budget_left(trial):
        asked, call = RunSettings.from_user(None, flags), Call(left, arm.deterministic)
        start.run_loop(run, asked, arm.warm_start_from, call, Clock())
    finished = {
        "format_version": metrics.FORMAT_VERSION,
        "code": code,
        "processor": machine.processor_name(),
        "device": "cpu" if gpu is None else f"gpu {gpu}",
    }
    files.write(directory / FINISHED, json.dumps(finished).encode())


def _budget_left(trial: Trial) -> Budget | None:
    """`loop` counts minutes and generations from each call, and a trial from its start."""
    left, last = trial.arm.budget, metrics.last(RunDir(trial.directory).metrics)
    minutes = (left.minutes or math.inf) - last.get("run_seconds", 0) / 60
    generations = (left.generations or math.inf) - last.get("generation", 0)
    if minutes < LEAST_MINUTES or generations < 1:
        return None
    return replace(
        left, minutes=left.minutes and minutes, generations=left.generations and int(generations)
    )
