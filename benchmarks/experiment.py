"""Trains with the given `loop` flags, and rates snapshots against a fixed ladder of earlier models.

The ladder is a run directory that is left as it is: keep one, and use it for every experiment.
Its lowest rung is 0 Elo. Repeat an experiment with other seeds before you believe a gain.
"""

import argparse
from pathlib import Path

import numpy as np

from benchmarks.common import command
from dual_net import machine
from dual_net.model import load_model
from rl_loop import bradley_terry, metrics
from selfplay import match
from selfplay.entrants import Entrant
from selfplay.settings import MatchSettings
from selfplay.statistics import ELO_PER_LOGIT, Z_95

READOUTS = 32


def snapshots(run: Path, shares: tuple[float, ...]) -> list[dict]:
    """The lines of metrics nearest to these shares of the run's time, whose models still exist."""
    lines = metrics.read(run / "metrics.jsonl")
    lines = [line for line in lines if (run / "models" / f"{line['model']}.json").exists()]
    total = lines[-1]["run_seconds"]
    return [min(lines, key=lambda line: abs(line["run_seconds"] - s * total)) for s in shares]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("ladder", type=Path)
    parser.add_argument("run_dir", type=Path, help="trained with the other flags, unless it exists")
    parser.add_argument("--games", type=int, default=200, help="in each match")
    options, loop_flags = parser.parse_known_args()
    if not options.run_dir.exists():
        command("loop", options.run_dir, *loop_flags)

    shares = (0.25, 0.5, 1.0)
    chosen = [
        (run, line) for run in (options.ladder, options.run_dir) for line in snapshots(run, shares)
    ]
    models = [load_model(run / "models" / line["model"]) for run, line in chosen]
    players = [Entrant(str(model.path), model, READOUTS) for model in models]
    # Each rung meets the next, and each snapshot the rung of its own age and the one above.
    pairs = [(0, 1), (1, 2), (3, 0), (3, 1), (4, 1), (4, 2), (5, 2), (5, 4)]
    size, games = models[0].network.board_size, range(options.games)
    tallies = [
        match.Tally(match.Match((players[a], players[b]), size, MatchSettings(), seed, games, 32))
        for seed, (a, b) in enumerate(pairs)
    ]
    list(match.play(tallies, machine.allowed_cores(), lambda: False))
    points = np.zeros((6, 6))
    for (a, b), tally in zip(pairs, tallies, strict=True):
        points[a, b], points[b, a] = sum(tally.scores), options.games - sum(tally.scores)

    fit = bradley_terry.fit(points)
    for index, (run, line) in enumerate(chosen):
        margin = Z_95 * ELO_PER_LOGIT * fit.variance(index, index % 3) ** 0.5
        gain = f", {fit.elo(index, index % 3).estimate:+.0f} ± {margin:.0f} on its rung" * (
            index > 2
        )
        print(
            f"{run.name} at {line['run_seconds']:.0f} s, {line['games']} games: "
            f"Elo {fit.elo(index, 0).estimate:.0f}{gain}"
        )


if __name__ == "__main__":
    main()
