"""A shell loop of the step commands, with their defaults, against `loop` after as many games."""

import argparse
import os
import subprocess
import sys
from pathlib import Path

from benchmarks.common import command, score
from rl_loop.commands.selfplay import DEFAULT_GAMES
from rl_loop.run import metrics


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run_dir", type=Path, help="a run of `loop` with its defaults")
    parser.add_argument("shell_dir", type=Path, help="a new directory")
    parser.add_argument("--games", type=int, default=3000, help="about how many each learns from")
    options = parser.parse_args()

    # The loop's first model with at least as many games, among those that thinning has left.
    generations = options.games // DEFAULT_GAMES
    theirs = next(
        line
        for line in metrics.read(options.run_dir / "metrics.jsonl")
        if line["games"] >= generations * DEFAULT_GAMES
        and (options.run_dir / "models" / f"{line['model']}.json").exists()
    )
    subprocess.run(
        ["sh", "scripts/shell_loop.sh", options.shell_dir, str(generations)],
        env=os.environ | {"PYTHON": sys.executable},
        stdout=sys.stderr,
        check=True,
    )
    model = options.run_dir / "models" / theirs["model"]
    match = command("evaluate", options.shell_dir, model, "--games=400", "--readouts=32")
    print(f"the shell loop after {generations * DEFAULT_GAMES} games")
    print(f"against `loop` after {theirs['games']}, at 32 readouts: {score(match)}")


if __name__ == "__main__":
    main()
