"""The CPU time of one generation of the step commands on 5x5, in turns with another checkout."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks.common import HERE, other_checkout

PACKAGES = ("kosumi_support", "dual_net", "selfplay", "rl_loop")
BOOTSTRAP = "bootstrap work models/0 --board_size 5 --seed 1"
GENERATION = (  # With this seed, the holdout is not empty.
    "selfplay models/0 games --holdout_dir holdout --seed 1",
    "train work games --seed 1",
    "validate work holdout",
    "export work models/1",
)


def cpu_seconds(checkout: Path, line: str, directory: str) -> float:
    """Of a command and its workers, from the interpreter's start to its exit."""
    words, before = [sys.executable, checkout / "main.py", *line.split()], os.times()
    done = subprocess.run(words, cwd=directory, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{line} failed in {checkout}:\n{done.stderr}")
    after = os.times()
    user = after.children_user - before.children_user
    return user + after.children_system - before.children_system


def generation(checkouts: Sequence[Path], bootstrapped: str) -> np.ndarray:
    """[commands, checkouts]. They take turns at each command, since a machine's speed drifts."""
    with tempfile.TemporaryDirectory() as scratch:
        copies = [shutil.copytree(bootstrapped, f"{scratch}/{n}") for n in range(len(checkouts))]
        sides = list(zip(checkouts, copies, strict=True))
        return np.array([[cpu_seconds(c, line, copy) for c, copy in sides] for line in GENERATION])


def show(turns: Sequence[np.ndarray]) -> None:
    medians = np.median([[*turn, turn.sum(axis=0)] for turn in turns], axis=0)
    names = [*(line.split()[0] for line in GENERATION), "in all"]
    print(f"{'CPU-seconds':12}{'other':>8}{'this':>8}{'ratio':>8}")
    for name, (theirs, ours) in zip(names, medians, strict=True):
        print(f"{name:12}{theirs:8.1f}{ours:8.1f}{ours / theirs:8.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", nargs="?", type=Path, help="default: the last release")
    parser.add_argument("--turns", type=int, default=3)
    options = parser.parse_args()

    with other_checkout(options.other) as other, tempfile.TemporaryDirectory() as bootstrapped:
        checkouts = other, HERE
        for checkout in checkouts:  # As installing them would.
            subprocess.run([sys.executable, "-m", "compileall", "-q", *PACKAGES], cwd=checkout)
        cpu_seconds(other, BOOTSTRAP, bootstrapped)  # A later release opens an earlier one's files.
        generation(checkouts, bootstrapped)  # This warms the caches.
        show([generation(checkouts, bootstrapped) for _ in range(options.turns)])


if __name__ == "__main__":
    main()
