"""Trains Othello with the defaults, and plays it against GRhino, from Debian's `grhino`."""

import argparse
import shutil
import sys
from pathlib import Path

from benchmarks.common import command, score, trained


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run_dir", type=Path, help="it is trained, unless it exists")
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--levels", type=int, nargs="+", default=[3, 4, 5])
    parser.add_argument("--games", type=int, default=100)
    options = parser.parse_args()
    rhino = shutil.which("gtp-rhino") or shutil.which("gtp-rhino", path="/usr/games")
    if rhino is None:
        sys.exit("gtp-rhino is missing. Install it with `sudo apt-get install grhino`.")
    model = trained(options.run_dir, "othello", options.minutes)
    for level in options.levels:
        opponent = f"gtp:{rhino} -b 0 -l {level}"
        match = command("evaluate", model, opponent, "--games", options.games, "--readouts=400")
        print(f"against level {level}: {score(match)}", flush=True)


if __name__ == "__main__":
    main()
