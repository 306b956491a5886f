"""How much sooner Kosumi is as good at Connect Four as OpenSpiel's AlphaZero, on one core each.

Both see only the discs. They are judged by their errors on the solved positions that
`benchmarks.games.connect_four` describes, with the policy alone: Kosumi's search avoids most errors
even with an untrained network, and would hide what training has done.

The errors go up and down, so a trainer has reached a level when three models in a row hold it. The
peer's best such level is the goal, so that time in which it no longer gains is not counted against
it. Kosumi's times include starting, and the peer's do not.
"""

import argparse
import json
import os
import subprocess
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks.common import command
from benchmarks.games.connect_four import is_error, read_positions
from rl_loop.run import metrics
from selfplay import Predictor

TRAINER = Path(__file__).with_name("open_spiel_trainer.py")
GAME = Path(__file__).parent.parent / "games" / "plain_four.py"
KOSUMI_MINUTES = 1


class Level(NamedTuple):
    errors: float
    seconds: float


def error_share(positions: list[dict], columns: Iterable[int]) -> float:
    return sum(map(is_error, positions, columns)) / len(positions)


def peers_models(options: argparse.Namespace, positions: list[dict]) -> Iterator[Level]:
    words = options.positions, options.directory / "peer", options.minutes
    output = subprocess.check_output([options.python, TRAINER, *map(str, words), options.changes])
    for line in output.splitlines():
        if line.startswith(b'{"seconds"'):  # Its training prints too.
            model = json.loads(line)
            yield Level(error_share(positions, model["columns"]), model["seconds"])


def kosumis_models(run: Path, positions: list[dict]) -> Iterator[Level]:
    if not run.exists():
        command("check_game", GAME, "--games=1")  # This compiles its kernels.
        command("loop", run, "--game", GAME, "--minutes", KOSUMI_MINUTES, "--thin_models=false")
    for line in metrics.read(run / "metrics.jsonl"):
        predictor = Predictor(run / "models" / line["model"], GAME)
        columns = (int(predictor.predict(position["moves"]).best_move) for position in positions)
        yield Level(error_share(positions, columns), line["run_seconds"])


def levels_held(name: str, models: Iterable[Level]) -> list[Level]:
    """For each three models in a row, the errors of the worst and the age of the first."""
    models = list(models)
    print(f"{name}:", ", ".join(f"{m.errors:.1%} at {m.seconds:.0f} s" for m in models), flush=True)
    threes = zip(models, models[1:], models[2:], strict=False)
    return [Level(max(model.errors for model in three), three[0].seconds) for three in threes]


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
    goal = min(levels_held("The peer", peers_models(options, positions)))
    print(f"The peer's best level is {goal.errors:.1%}, after {goal.seconds:.0f} s.", flush=True)
    levels = levels_held("Kosumi", kosumis_models(run, positions))
    if seconds := next((level.seconds for level in levels if level.errors <= goal.errors), None):
        print(
            f"Kosumi needs {seconds:.1f} s, and the peer {goal.seconds / seconds:.0f} times that."
        )
    else:
        print(f"Kosumi is not as good yet. Train {run} further, and run this again.")


if __name__ == "__main__":
    main()
