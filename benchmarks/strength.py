"""Trains with the defaults on the clock, and plays GNU Go. Run it with the machine to itself."""

import argparse
from collections import Counter
from pathlib import Path

from sgfmill import sgf

from benchmarks.common import command, score
from benchmarks.scoring import gnugo_score
from rl_loop import metrics
from selfplay.precompile import precompile


def describe_time(run: Path) -> None:
    seconds = Counter()
    for line in metrics.read(run / "metrics.jsonl"):
        seconds.update(line["seconds"])
    total = seconds.pop("total")
    print("share of the wall clock:", ", ".join(f"{k} {v / total:.1%}" for k, v in seconds.items()))
    overhead = sum(seconds[phase] for phase in ("export", "checkpoint", "validation"))
    print(f"export, checkpoints and validation: {overhead / total:.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run_dir", type=Path, help="a new directory")
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--games", type=int, default=40)
    options = parser.parse_args()
    if options.run_dir.exists():
        parser.error("the run directory exists")

    precompile()
    run = command("loop", options.run_dir, "--minutes", options.minutes)
    print(f"{run['games']} games, {run['step']} steps, {run['wall_seconds']:.0f} s in all")
    print(f"peak memory of all processes: {run['peak_mb']} MB")
    describe_time(options.run_dir)

    sgfs = options.run_dir / "against_gnugo"
    match = command(
        "evaluate", options.run_dir, "gnugo", "--games", options.games, "--sgf_dir", sgfs
    )
    print("against GNU Go level 10, at 400 readouts:", score(match))
    winners = {
        path: sgf.Sgf_game.from_bytes(path.read_bytes()).get_winner() for path in sgfs.iterdir()
    }
    agreed = sum(gnugo_score(path)[0].lower() == winner for path, winner in winners.items())
    print(f"GNU Go's own count names the same winner in {agreed} of {len(winners)} games")


if __name__ == "__main__":
    main()
