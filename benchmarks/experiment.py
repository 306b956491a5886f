"""Trains with the given `loop` flags, and rates the result against a ladder of our own models.

The ladder is a run directory that is left as it is: keep one, and use it for every experiment.
Its rungs are its models at half, once and twice the experiment's time, as far as it goes.
"""

import argparse
import itertools
import statistics
from pathlib import Path

import numpy as np

from benchmarks.common import command, model_at
from dual_net.load import load_model
from dual_net.settings import ProcessSettings
from rl_loop.ratings import bradley_terry
from selfplay.actors import machine_share
from selfplay.game import Game
from selfplay.matches import match, runner
from selfplay.matches.player_spec import PlayerSpec
from selfplay.settings import MatchSettings, WorkerSettings

READOUTS = 16


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("ladder", type=Path)
    parser.add_argument("directory", type=Path, help="runs that exist there are not trained again")
    parser.add_argument("--minutes", type=float, default=2)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--games", type=int, default=100, help="in each match")
    options, loop_flags = parser.parse_known_args()
    seconds = 60 * options.minutes
    runs = [options.directory / f"seed{seed}" for seed in range(1, options.seeds + 1)]
    for seed, run in enumerate(runs, 1):
        if not run.exists():
            command("loop", run, "--minutes", options.minutes, "--seed", seed, *loop_flags)

    # The rung of the experiment's own age comes first, and is 0 Elo.
    rungs = list(dict.fromkeys(model_at(options.ladder, s * seconds) for s in (1, 0.5, 2)))
    snapshots = [model_at(run, share * seconds) for run in runs for share in (0.5, 1)]
    paths = rungs + snapshots
    pairs = [(a, b) for a, b in itertools.combinations(range(len(paths)), 2) if a < len(rungs)]
    fit = bradley_terry.fit(play([load_model(path) for path in paths], pairs, options.games))
    for index, path in enumerate(paths):
        print("{}: Elo {:+.0f} ({:+.0f} to {:+.0f})".format(path, *fit.elo(index, 0)))
    finals = [fit.elo(index, 0).estimate for index in range(len(rungs) + 1, len(paths), 2)]
    spread = f", standard deviation {statistics.stdev(finals):.0f}" if len(finals) > 1 else ""
    print(f"over the seeds: mean {statistics.mean(finals):+.0f}{spread}")


def play(models: list, pairs: list[tuple[int, int]], games: int) -> np.ndarray:
    """The points that each model took from each other one."""
    players = [PlayerSpec(str(model.path), model, READOUTS) for model in models]
    size, points = models[0].network.board_size, np.zeros((len(models), len(models)))
    tallies = [
        match.Tally(
            match.Match(
                (players[a], players[b]),
                Game(models[0].network.spec),
                MatchSettings(),
                n,
                range(games),
            )
        )
        for n, (a, b) in enumerate(pairs)
    ]
    shares = machine_share.for_matches(WorkerSettings(), ProcessSettings(), size)
    list(runner.play_matches(tallies, shares, lambda: False))
    for (a, b), tally in zip(pairs, tallies, strict=True):
        points[a, b], points[b, a] = sum(tally.scores), games - sum(tally.scores)
    return points


if __name__ == "__main__":
    main()
