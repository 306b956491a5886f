"""Checks the win rates that models of Go give against how finished games really ended."""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from selfplay import Predictor
from selfplay.games.go.sgf import reader
from selfplay.games.go.vertices import to_vertex

EVERY = 7  # Odd, so that the positions that are judged have both colours to move.
BANDS = 5


def forecasts(predictor: Predictor, game: reader.SgfGame, size: int) -> Iterator[float]:
    """Black's win rate, as the network alone sees it, all through a game."""
    moves = [to_vertex(step.move, size) for step in game.steps]
    for end in range(EVERY, len(moves), EVERY):
        answer = predictor.predict(moves[:end], game.komi)
        yield (1 + answer.to_play * answer.value) / 2


def describe(said: np.ndarray, won: np.ndarray) -> None:
    bands = np.minimum(said * BANDS, BANDS - 1).astype(int)
    for band in np.unique(bands):
        chosen = bands == band
        print(
            f"  it gave Black {said[chosen].mean():4.0%} in {chosen.sum():6,} positions, "
            f"and Black won {won[chosen].mean():4.0%} of those"
        )
    print(f"  Brier score: {np.mean((said - won) ** 2):.3f}, where always saying 50% gives 0.25")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sgf_dir", type=Path, help="games that `evaluate --sgf_dir` has saved")
    parser.add_argument("models", nargs="+")
    parser.add_argument("--board_size", type=int, default=9, help="that of the games")
    options = parser.parse_args()
    size = options.board_size
    games = [next(reader.read(path, size)) for path in sorted(options.sgf_dir.glob("*.sgf"))]
    if not games or not all(isinstance(game, reader.SgfGame) for game in games):
        parser.error(f"{options.sgf_dir} has to hold games of {size}x{size}, and no others")
    for model in options.models:
        predictor = Predictor(model, board_size=size)
        pairs = [
            (rate, (1 + game.outcome) / 2)
            for game in games
            for rate in forecasts(predictor, game, size)
        ]
        print(f"{model}, in {len(games)} games:")
        describe(*np.transpose(pairs))


if __name__ == "__main__":
    main()
