"""How much sooner Kosumi is as good at Connect Four as OpenSpiel's AlphaZero, on one core each.

Both see only the discs. They are judged by their errors on the solved positions that
`benchmarks.games.connect_four` describes, with the policy alone: Kosumi's search avoids most errors
even with an untrained network, and would hide what training has done. Both times include starting.
"""

import argparse
import json
import os
import subprocess
from pathlib import Path

from benchmarks.common import command
from benchmarks.games.connect_four import is_error, read_positions
from rl_loop.run import metrics
from selfplay import Predictor

TRAINER = Path(__file__).with_name("open_spiel_trainer.py")
GAME = Path(__file__).parent.parent / "games" / "plain_four.py"
KOSUMI_MINUTES = 1


def peers_errors(options: argparse.Namespace, positions: list[dict]) -> int:
    words = options.positions, options.directory / "peer", options.minutes
    output = subprocess.check_output([options.python, TRAINER, *map(str, words), options.changes])
    return sum(map(is_error, positions, json.loads(output.splitlines()[-1])))


def seconds_to_reach(errors: int, run: Path, positions: list[dict]) -> float | None:
    """When the first of three models in a row was made that have no more errors."""
    times = []
    for line in metrics.read(run / "metrics.jsonl"):
        predictor = Predictor(run / "models" / line["model"], GAME)
        columns = (int(predictor.predict(position["moves"]).best_move) for position in positions)
        own = sum(map(is_error, positions, columns))
        print(f"Kosumi after {line['run_seconds']:.0f} s: {own / len(positions):.1%}", flush=True)
        times = [*times, line["run_seconds"]] if own <= errors else []
        if len(times) == 3:
            return times[0]
    return None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("positions", type=Path)
    parser.add_argument("directory", type=Path, help="runs that it has are not trained again")
    parser.add_argument("python", help="one that has benchmarks/peer/requirements.txt installed")
    parser.add_argument("--minutes", type=float, default=20, help="the peer's")
    parser.add_argument("--changes", default="{}", help="to the peer's settings, as JSON")
    options = parser.parse_args()
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    positions, run = read_positions(options.positions), options.directory / "kosumi"
    errors = peers_errors(options, positions)
    print(f"The peer after {options.minutes:g} minutes: {errors / len(positions):.1%}", flush=True)
    if not run.exists():
        command("check_game", GAME, "--games=1")  # This compiles its kernels.
        command("loop", run, "--game", GAME, "--minutes", KOSUMI_MINUTES, "--thin_models=false")
    if seconds := seconds_to_reach(errors, run, positions):
        print(f"The peer needs {60 * options.minutes / seconds:.0f} times the compute.")
    else:
        print(f"Kosumi is not as good yet. Train {run} further, and run this again.")


if __name__ == "__main__":
    main()
