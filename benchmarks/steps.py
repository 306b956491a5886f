"""The CPU time of one generation of the step commands on 5x5, in turns with another checkout."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from benchmarks.common import HERE, other_checkout

PACKAGES = ("dual_net", "selfplay", "rl_loop")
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


def generation(checkout: Path) -> list[float]:
    """Each command's seconds. `bootstrap` is not counted."""
    with tempfile.TemporaryDirectory() as directory:
        cpu_seconds(checkout, BOOTSTRAP, directory)
        return [cpu_seconds(checkout, line, directory) for line in GENERATION]


def medians(turns: Sequence[Sequence[float]]) -> list[float]:
    """Of each command, and of their sum."""
    columns = [*zip(*turns, strict=True), [sum(seconds) for seconds in turns]]
    return [statistics.median(column) for column in columns]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", nargs="?", type=Path, help="default: the first release")
    parser.add_argument("--turns", type=int, default=3)
    options = parser.parse_args()

    ours, theirs = [], []
    with other_checkout(options.other) as other:
        for checkout in (other, HERE):  # This warms Python's cache and Kosumi's.
            subprocess.run([sys.executable, "-m", "compileall", "-q", *PACKAGES], cwd=checkout)
            generation(checkout)
        for _ in range(options.turns):
            theirs.append(generation(other))
            ours.append(generation(HERE))
    print(f"{'CPU-seconds':12}{'other':>8}{'this':>8}{'ratio':>8}")
    names = [*(line.split()[0] for line in GENERATION), "in all"]
    for name, before, after in zip(names, medians(theirs), medians(ours), strict=True):
        print(f"{name:12}{before:8.1f}{after:8.1f}{after / before:8.2f}")


if __name__ == "__main__":
    main()
