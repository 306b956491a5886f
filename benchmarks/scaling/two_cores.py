"""How much sooner two cores reach the strength of one, on 9x9, by the wall clock.

The runs on one core go two at a time, each pinned to its own, since a core is slower beside a busy
one. So a ratio of 2 is all that two independent runs get. Let it have the machine to itself.
"""

import argparse
import os
import subprocess
from pathlib import Path

import numpy as np

from benchmarks.common import MAIN, command, model_at, score
from selfplay.precompile import precompile

SEEDS = (1, 2)
SHARES = (0.4, 0.5, 0.65)  # Of the time on one core: the ages at which the other run is measured.


def start(run: Path, seed: int, minutes: float, cores: list[int]) -> subprocess.Popen:
    flags = f"--seed={seed}", f"--minutes={minutes}", "--report=false", "--thin_models=false"
    line = ["true"] if run.exists() else [*MAIN, "loop", run, *flags]
    return subprocess.Popen(line, preexec_fn=lambda: os.sched_setaffinity(0, cores))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path, help="runs that exist there are not trained again")
    parser.add_argument("--minutes", type=float, default=8, help="on one core")
    parser.add_argument("--games", type=int, default=400, help="of each match, at 32 readouts")
    options = parser.parse_args()
    precompile()
    cores, minutes = sorted(os.sched_getaffinity(0))[:2], options.minutes
    one, two = ({s: options.directory / f"{n}-cores-{s}" for s in SEEDS} for n in (1, 2))
    for process in [start(one[s], s, minutes, [c]) for s, c in zip(SEEDS, cores, strict=True)]:
        process.wait()
    for seed in SEEDS:
        start(two[seed], seed, max(SHARES) * minutes, cores).wait()

    elos = np.zeros((len(SEEDS), len(SHARES)))
    for row, column in np.ndindex(elos.shape):
        seed, age = SEEDS[row], SHARES[column] * minutes
        how = "--games", options.games, "--readouts", 32
        match = command("evaluate", model_at(two[seed], 60 * age), one[seed], *how)
        print(f"seed {seed}, after {age:.1f} minutes on two cores: {score(match)}", flush=True)
        elos[row, column] = match["elo"]
    if not elos.mean(0).min() <= 0 <= elos.mean(0).max():  # A line says little beyond its points.
        print("All of those are on one side of the runs on one core, so they give no ratio.")
        return
    slope, offset = np.polyfit(np.log(SHARES), elos.mean(0), 1)
    print(
        f"By a line through their means, two cores are {np.exp(offset / slope):.2f} times as quick."
    )


if __name__ == "__main__":
    main()
