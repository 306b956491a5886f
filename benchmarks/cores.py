"""How much sooner more cores reach a given strength, on 9x9.

One core and two are measured, by the wall clock. A larger machine is emulated: the learner and the
actors take turns on the cores that there are, and each side is charged its own processor time.
The learner has one core, the actors share the others, and a generation lasts as long as its slower
side. So the emulation leaves out both what more threads give the learner, and what many cores lose
by sharing their memory.
"""

import argparse
import math
import os
from collections.abc import Mapping
from pathlib import Path
from unittest import mock

import numpy as np

import rl_loop
from benchmarks.common import command, score
from rl_loop.learner import learner
from rl_loop.learner.spare_play import SparePlay
from rl_loop.run import metrics
from selfplay.precompile import precompile


def emulated(seconds: Mapping[str, float], cores: int) -> dict[str, float]:
    """A generation's time by phase on so many cores."""
    learning, playing = seconds["total"] - seconds["wait"], seconds["selfplay"] / (cores - 1)
    total = max(learning, playing)
    return {"total": total, "wait": total - learning, "paused": total - playing}


def train_emulated(run: Path, cores: int, minutes: float, flags: dict) -> None:
    """As many games are under way as the larger machine would have."""
    adjust, elapsed = SparePlay.adjust, 0.0
    reached = learner.Learner._limits_reached

    def adjust_as_emulated(self: SparePlay, positions: int, samples: int, seconds: dict) -> None:
        nonlocal elapsed
        seconds = emulated(seconds, cores)
        elapsed += seconds["total"]
        adjust(self, positions, samples, seconds)

    with (
        mock.patch.object(SparePlay, "adjust", adjust_as_emulated),
        mock.patch.object(
            learner.Learner,
            "_limits_reached",
            lambda *call: ["minutes"] if elapsed > 60 * minutes else reached(*call),
        ),
    ):
        rl_loop.loop(run, cores=2, workers=cores, **flags)


def train(run: Path, cores: int, minutes: float, flags: dict) -> None:
    allowed = os.sched_getaffinity(0)
    if cores > len(allowed):
        train_emulated(run, cores, minutes, flags)
        return
    os.sched_setaffinity(0, sorted(allowed)[:cores])  # The loop's processes inherit it.
    command("loop", run, f"--minutes={minutes}", *(f"--{n}={v}" for n, v in flags.items()))
    os.sched_setaffinity(0, allowed)


def minutes_by_model(run: Path, cores: int) -> dict[str, float]:
    lines = list(metrics.read(run / "metrics.jsonl"))
    is_emulated = cores > len(os.sched_getaffinity(0))
    seconds = [emulated(n["seconds"], cores) if is_emulated else n["seconds"] for n in lines]
    ages = np.cumsum([phases["total"] for phases in seconds]) / 60
    return {line["model"]: age for line, age in zip(lines, ages, strict=True)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path, help="runs that exist there are not trained again")
    parser.add_argument("fewer", type=int, help="cores of the baseline")
    parser.add_argument("more", type=int, help="cores of the other run")
    parser.add_argument("--minutes", type=float, default=8, help="of the baseline")
    parser.add_argument("--spare_play", default="both", help="of the other run")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--games", type=int, default=400, help="of each match, at 32 readouts")
    options = parser.parse_args()
    precompile()
    flags = {"report": False, "thin_models": False, "seed": options.seed}
    baseline = options.directory / f"{options.fewer}-cores-{options.seed}"
    run = options.directory / f"{options.more}-cores-{options.spare_play}-{options.seed}"
    if not baseline.exists():
        train(baseline, options.fewer, options.minutes, flags)
    if not run.exists():
        flags["spare_play"] = options.spare_play
        train(run, options.more, options.minutes / 1.5, flags)

    ages, log_minutes, elos = minutes_by_model(run, options.more), [], []
    for share in (1, 0.7, 0.5):
        model = min(ages, key=lambda name: abs(ages[name] - share * max(ages.values())))
        how = "--games", options.games, "--readouts", 32
        match = command("evaluate", run / "models" / model, baseline, *how)
        print(f"{ages[model]:.1f} minutes against the baseline's end: {score(match)}", flush=True)
        log_minutes.append(math.log(ages[model]))
        elos.append(match["elo"])
    if not min(elos) <= 0 <= max(elos):  # A line says little beyond its own points.
        print("All of those are on one side of the baseline, so they give no ratio of times.")
        return
    slope, offset = np.polyfit(log_minutes, elos, 1)
    level_at = math.exp(-offset / slope)
    print(
        f"By a line through those, it is as strong {options.minutes / level_at:.2f} times sooner."
    )


if __name__ == "__main__":
    main()
