"""Trains Kalah with the defaults, and plays it against alpha-beta, from random openings.

The opponent has rules of its own. It counts each sowing as a ply, an extra move too, and judges a
position by the difference between the stores.
"""

import argparse
from pathlib import Path

import numba
import numpy as np

from benchmarks.common import HERE, trained
from benchmarks.games.opponents import score_against

GAME, WON = HERE / "examples/kalah.py", 1000


@numba.njit
def sow(holes: np.ndarray, pit: int) -> tuple[np.ndarray, bool]:
    """Holes 0 to 6 are the mover's, before and after. Also returns whether the same moves again."""
    after = holes.copy()
    seeds, after[pit] = after[pit], 0
    for step in range(1, seeds + 1):
        after[(pit + step) % 13] += 1
    last = (pit + seeds) % 13
    if last < 6 and after[last] == 1 and after[12 - last]:
        after[6] += 1 + after[12 - last]
        after[last] = after[12 - last] = 0
    return (after, True) if last == 6 else (np.concatenate((after[7:], after[:7])), False)


@numba.njit("UniTuple(int64, 2)(int64[::1], int64, int64, int64)")
def alpha_beta(holes: np.ndarray, depth: int, alpha: int, beta: int) -> tuple[int, int]:
    """The mover's value, and the best pit."""
    if not (holes[:6].any() and holes[7:13].any()):
        lead = holes[:7].sum() - holes[7:].sum()
        return lead + WON * np.sign(lead), -1
    if depth == 0:
        return holes[6] - holes[13], -1
    best, best_pit = -2 * WON, -1
    for pit in range(5, -1, -1):
        if holes[pit] and best < beta:
            after, moves_again = sow(holes, pit)
            if moves_again:
                value = alpha_beta(after, depth - 1, max(alpha, best), beta)[0]
            else:
                value = -alpha_beta(after, depth - 1, -beta, -max(alpha, best))[0]
            if value > best:
                best, best_pit = value, pit
    return best, best_pit


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run_dir", type=Path, help="it is trained, unless it exists")
    parser.add_argument("--minutes", type=float, default=5)
    parser.add_argument("--depth", type=int, default=8)
    parser.add_argument("--readouts", type=int, default=400)
    parser.add_argument("--games", type=int, default=400)
    options = parser.parse_args()

    def choose(position) -> int:
        holes = np.roll(position.state.holes, 0 if position.to_play == 1 else 7).astype(np.int64)
        return alpha_beta(holes, options.depth, -2 * WON, 2 * WON)[1]

    model = trained(options.run_dir, GAME, options.minutes)
    score = score_against(choose, model, game=GAME, readouts=options.readouts, games=options.games)
    print(f"against depth {options.depth}: {score}")


if __name__ == "__main__":
    main()
