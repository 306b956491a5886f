"""Trains the examples for two on a grid with the defaults, and plays each against `random`."""

import argparse
from pathlib import Path

from benchmarks.common import command, score, trained


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path, help="runs that exist there are not trained again")
    parser.add_argument("--minutes", type=float, default=2)
    parser.add_argument("--readouts", type=int, nargs="+", default=[400, 1])
    options = parser.parse_args()
    for file in Path("examples/breakthrough.py"), Path("examples/gomoku.py"):
        model = trained(options.directory / file.stem, file, options.minutes)
        for readouts in options.readouts:
            match = command("evaluate", model, "random", "--game", file, "--readouts", readouts)
            print(f"against random, at {readouts} readouts: {score(match)}", flush=True)


if __name__ == "__main__":
    main()
