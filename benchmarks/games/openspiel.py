"""Trains games of OpenSpiel's with the defaults, and plays them against OpenSpiel's tree search.

That search has the settings of OpenSpiel's own example: a random rollout for each simulation, an
exploration constant of 2, and its solver.
"""

import argparse
from collections.abc import Callable
from pathlib import Path

import pyspiel

from benchmarks.common import trained
from benchmarks.games.opponents import score_against

GAMES = ["einstein_wurfelt_nicht", "pentago", "checkers"]
EXPLORATION, MEGABYTES, SEED = 2.0, 1000, 1


def tree_search(name: str, rollouts: int) -> Callable:
    evaluator, game = pyspiel.RandomRolloutEvaluator(1, SEED), pyspiel.load_game(name)
    bot = pyspiel.MCTSBot(game, evaluator, EXPLORATION, rollouts, MEGABYTES, True, SEED, False)
    return lambda position: bot.step(position.state.inner)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path, help="runs that exist there are not trained again")
    parser.add_argument("names", nargs="*", default=GAMES)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--rollouts", type=int, default=1000)
    parser.add_argument("--readouts", type=int, default=400)
    parser.add_argument("--games", type=int, default=100)
    options = parser.parse_args()
    for name in options.names:
        game, opponent = f"openspiel:{name}", tree_search(name, options.rollouts)
        model = trained(options.directory / name, game, options.minutes)
        score = score_against(opponent, model, readouts=options.readouts, games=options.games)
        print(score, flush=True)


if __name__ == "__main__":
    main()
