"""Trains 2048 with the defaults, and gives its mean score and its largest tiles."""

import argparse
import re
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks.common import HERE, command, trained

GAME = HERE / "examples/2048.py"


def largest_tile(transcript: str) -> int:
    board = transcript.partition("\nreturn: ")[2].splitlines()[1:5]
    return max(map(int, re.findall(r"\d+", " ".join(board))))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run_dir", type=Path, help="it is trained, unless it exists")
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--readouts", type=int, default=100)
    parser.add_argument("--games", type=int, default=100)
    options = parser.parse_args()
    model = trained(options.run_dir, GAME, options.minutes)
    with tempfile.TemporaryDirectory() as saved:
        flags = "--readouts", options.readouts, "--games", options.games, "--sgf_dir", saved
        result = command("evaluate", model, "--game", GAME, *flags)
        tiles = Counter(largest_tile(path.read_text()) for path in Path(saved).iterdir())
    mean, low, high = (result[f"mean_return{end}"] for end in ("", "_low", "_high"))
    print(f"mean score {mean:,.0f} ({low:,.0f} to {high:,.0f})")
    print("games by their largest tile:", dict(sorted(tiles.items())))


if __name__ == "__main__":
    main()
