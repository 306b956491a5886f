"""Trains tic-tac-toe, as a user would write it, and counts its errors in every position."""

import argparse
from pathlib import Path

from benchmarks.common import command
from selfplay import Predictor
from tests.small_games import TIC_TAC_TOE, solved, written


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path, help="a run that exists there goes on")
    parser.add_argument("--cpu_minutes", type=float, default=1)
    parser.add_argument("--readouts", type=int, default=32)
    options = parser.parse_args()
    options.directory.mkdir(parents=True, exist_ok=True)
    file, run = written(options.directory, "tic_tac_toe", TIC_TAC_TOE), options.directory / "run"
    command("check_game", file, "--games=1")  # This compiles.
    command("loop", run, "--game", file, "--cpu_minutes", options.cpu_minutes, "--no-report")
    names = [f"{column}{row}" for row in "123" for column in "abc"]
    predictor, positions, errors = Predictor(run, game=file), solved(TIC_TAC_TOE), 0
    for line, outcomes in positions.items():
        chosen = predictor.predict([names[move] for move in line], readouts=options.readouts)
        errors += outcomes[names.index(chosen.best_move)][0] < max(outcomes.values())[0]
    print(f"{errors} errors in {len(positions):,} positions")


if __name__ == "__main__":
    main()
