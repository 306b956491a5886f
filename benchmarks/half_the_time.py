"""Has the default loop meet that of another checkout, which gets twice the time.

Let it have the machine to itself. A run that exists is not trained again.
"""

import argparse
import subprocess
import sys
from pathlib import Path

from benchmarks.common import HERE, command, other_checkout, score

READOUTS = 200


def trained(checkout: Path, run: Path, minutes: float, seed: int) -> Path:
    if not run.exists():
        flags = f"--minutes={minutes}", f"--seed={seed}", "--report=false"
        subprocess.run([sys.executable, checkout / "main.py", "loop", run, *flags], check=True)
    return run


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path, help="for the runs")
    parser.add_argument("other", nargs="?", type=Path, help="default: the last release")
    parser.add_argument("--minutes", type=float, default=10, help="of this checkout's runs")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--games", type=int, default=300, help="of each match")
    options = parser.parse_args()
    with other_checkout(options.other) as other:
        for seed in options.seeds:
            ours = trained(HERE, options.directory / f"this-{seed}", options.minutes, seed)
            theirs = trained(other, options.directory / f"other-{seed}", 2 * options.minutes, seed)
            match = command(
                "evaluate", ours, theirs, "--games", options.games, "--readouts", READOUTS
            )
            print(f"seed {seed}: {score(match)}", flush=True)


if __name__ == "__main__":
    main()
