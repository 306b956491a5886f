"""Trains Pig with the defaults, and plays it against the optimal player.

That player comes from value iteration (Neller and Presser, 2004). It also tells what each of the
model's moves gives away, whose sum measures the same as the score, with much less noise.
"""

import argparse
import itertools
import statistics
import tempfile
from pathlib import Path

import numba
import numpy as np

from benchmarks.common import HERE, trained
from benchmarks.games.opponents import score_against
from selfplay.game import choice

GAME, GOAL = HERE / "examples/pig.py", 100
JUDGED_GAMES = 2000


@numba.njit
def solve(goal: int) -> np.ndarray:
    """[own, other, turn's points, move]: the chance to win after rolling, and after holding."""
    wins = np.ones((goal, goal, goal + 6))
    after = np.zeros((goal, goal, goal, 2))
    for total in range(2 * goal - 2, -1, -1):  # The sum of the banks never falls.
        change = 1.0
        while change > 1e-12:
            change = 0.0
            for own in range(max(0, total - goal + 1), min(total, goal - 1) + 1):
                other = total - own
                for points in range(goal - own - 1, -1, -1):
                    going_on = wins[own, other, points + 2 : points + 7].sum()
                    roll = (1 - wins[other, own, 0] + going_on) / 6
                    hold = 1 - wins[other, own + points, 0] if points else 0.0
                    change = max(change, abs(max(roll, hold) - wins[own, other, points]))
                    wins[own, other, points] = max(roll, hold)
                    after[own, other, points] = roll, hold
    return after


class Optimal:
    def __init__(self) -> None:
        self._after, self._game = solve(GOAL), choice.new_game(GAME)

    def _chances(self, state) -> np.ndarray:
        return self._after[state.banks[state.to_play], state.banks[-state.to_play], state.points]

    def __call__(self, position) -> int:
        return self._chances(position.state).argmax()

    def given_away(self, transcript: Path) -> float:
        """By the errors in one game, which are all the model's."""
        game, lost = self._game, 0.0
        state, (played,) = game.start(), game.read_transcripts(transcript)
        for text in played.moves:
            move = game.read_move(state, text)
            if not state.is_rolling:
                lost += self._chances(state).max() - self._chances(state)[move]
            game.play(state, move)
        return lost


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run_dir", type=Path, help="it is trained, unless it exists")
    parser.add_argument("--minutes", type=float, default=5)
    parser.add_argument("--readouts", type=int, nargs="+", default=[32])
    parser.add_argument("--games", type=int, default=10_000)
    options = parser.parse_args()
    model, optimal = trained(options.run_dir, GAME, options.minutes), Optimal()
    for readouts in options.readouts:
        with tempfile.TemporaryDirectory() as saved:
            flags = {"readouts": readouts, "games": options.games, "sgf_dir": saved}
            score = score_against(optimal, model, game=GAME, **flags)
            judged = itertools.islice(sorted(Path(saved).iterdir()), JUDGED_GAMES)
            expected = 0.5 - statistics.mean(map(optimal.given_away, judged))
        print(f"at {readouts} readouts: {score}; by its errors, {expected:.2%}", flush=True)


if __name__ == "__main__":
    main()
