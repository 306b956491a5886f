"""Keeps a run's metrics in step with its models, whenever the run is killed.

A model and its line are two writes. So the line is first put aside, then the model is stored, and
then the line is appended. If the newest model has no line, the one that was put aside is its own.
"""

import contextlib
import logging
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from dual_net.inference import model
from rl_loop.run import metrics
from rl_loop.run.directory import RunDir
from rl_loop.run.timing import LEARNER_PHASES

log = logging.getLogger("kosumi")

Line: TypeAlias = dict[str, Any]

PENDING_NAME = "pending_metrics.jsonl"
PHASES = (*LEARNER_PHASES, "paused", "total", "selfplay", "selfplay_network", "report")
BEFORE_THE_RUN: Line = {
    **dict.fromkeys(("time", "run_seconds", "cpu_seconds", "samples", "readouts"), 0),
    **dict.fromkeys(("games", "positions", "window"), 0),
    "seed": None,
}


def put_aside(run: RunDir, line: Mapping[str, Any]) -> None:
    (run.work / PENDING_NAME).unlink(missing_ok=True)
    metrics.append(run.work / PENDING_NAME, line)


def append(run: RunDir, line: Mapping[str, Any]) -> None:
    metrics.append(run.metrics, line)
    (run.work / PENDING_NAME).unlink()


def read(run: RunDir) -> list[Line]:
    """The lines of the generations, with that of the newest model even if it was never appended."""
    lines, missing = _stored_and_missing(run)
    return [*lines, missing] if missing else lines


def repair(run: RunDir, last: Mapping[str, Any]) -> Line | None:
    """Appends and returns the newest model's line, if that is missing. For the run's one writer.

    `last` is the last line of the metrics, which spares reading them again if all is well.
    """
    is_behind = last.get("generation", -1) < max(run.generations(), default=-1)
    missing = _stored_and_missing(run)[1] if is_behind else None
    if missing:
        log.warning(
            "%s had no line for its newest model, %s. %s",
            run.metrics,
            missing["model"],
            "It was rebuilt from the model, without costs and with estimated times."
            if missing.get("rebuilt")
            else "It was restored.",
        )
        metrics.append(run.metrics, missing)
    (run.work / PENDING_NAME).unlink(missing_ok=True)
    return missing


def with_models(run: RunDir) -> list[Line]:
    """The lines whose models are still there."""
    names = {prefix.name for prefix in run.generations().values()}
    return [line for line in read(run) if line["model"] in names]


def nearest_half_age(lines: Sequence[Line]) -> Line:
    """The earlier line that is nearest to half of the last one's age."""
    *earlier, last = lines
    return min(earlier, key=lambda line: abs(line["run_seconds"] - last["run_seconds"] / 2))


def _stored_and_missing(run: RunDir) -> tuple[list[Line], Line | None]:
    # A live run writes in the opposite order, so a model that is seen here has its line below.
    generations, pending = run.generations(), {}
    with contextlib.suppress(FileNotFoundError):
        pending = metrics.last(run.work / PENDING_NAME)
    lines = [line for line in metrics.read(run.metrics) if "model" in line]
    generation = max(generations, default=None)
    if generation is None or any(line["generation"] >= generation for line in lines):
        return lines, None
    try:
        newest = model.read(generations[generation])
    except model.DamagedModel:  # Whatever needs the model names the damage.
        return lines, None
    if (pending.get("generation"), pending.get("onnx_sha256")) == (generation, newest.checksum):
        return lines, pending
    return lines, _rebuilt(run, generation, newest, lines[-1] if lines else BEFORE_THE_RUN)


def _rebuilt(run: RunDir, generation: int, newest: model.Model, before: Line) -> Line:
    """What the model and the record files tell of a line that was not put aside."""
    played, held_out = (
        [
            file
            for file in run.record_files(holdout)
            if file.written > before["time"] and file.path.parent.name != newest.name
        ]
        for holdout in (False, True)
    )
    ended = max((file.written for file in played + held_out), default=before["time"])
    # The run may have been stopped in between, so its pace so far also limits the time that passed.
    growth = 1 + (ended - before["time"]) / max(before["run_seconds"], 1e-9)
    if before["samples"]:
        growth = max(1.0, min(growth, newest.samples / before["samples"]))
    playing = model.newest_playing(run.models) or newest
    kept = (
        "seed",
        "readouts",
        "reuse",
        "surplus",
        "window",
        "batch_size",
        "learner_cores",
        "actor_cores",
    )
    times = ("run_seconds", "cpu_seconds")
    return {
        "generation": generation,
        "time": ended,
        **{name: round(before[name] * growth, 3) for name in times if name in before},
        **{name: before[name] for name in kept if name in before},
        "step": newest.step,
        "samples": newest.samples,
        "blocks": newest.network.blocks,
        "channels": newest.network.channels,
        "games": before["games"] + sum(file.games for file in played + held_out),
        "positions": before["positions"] + sum(file.rows for file in played),
        "evaluations": 0,
        "seconds": dict.fromkeys(PHASES, 0.0),
        "bottleneck": "neither",
        "model": newest.name,
        "onnx_sha256": newest.checksum,
        "int8": newest.int8_ranges is not None,
        "playing": playing.name,
        "train": None,
        "holdout": None,
        "rebuilt": True,
    }
