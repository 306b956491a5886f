"""Trains Connect Four with the defaults, and counts its errors on solved positions.

An error is a move that turns a win into a draw or a loss, or a draw into a loss. The positions are
Pascal Pons's six test sets, as JSON lines: `set`, the `moves` so far, and for each of the seven
`columns` the exact score of playing there, or null where it is full.
"""

import argparse
import functools
import json
import multiprocessing
from collections import Counter
from pathlib import Path

import numpy as np

from benchmarks.common import trained
from dual_net.inference.evaluator import Evaluator
from dual_net.loading.load import load_model
from selfplay.game import choice
from selfplay.search.batch import SearchBatch

BATCH = 50


def read_positions(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_text().splitlines()]


def is_error(position: dict, column: int) -> bool:
    best = max(score for score in position["columns"] if score is not None)
    return bool(np.sign(position["columns"][column - 1]) < np.sign(best))


def errors_in(model_path: Path, file: str, readouts: int, positions: list[dict]) -> list[str]:
    """The set of each position in which the model errs."""
    model = load_model(model_path)
    game, evaluator = choice.game_of(model.network, file), Evaluator(model)
    searches = SearchBatch(game, len(positions), readouts)
    for slot, position in enumerate(positions):
        state = game.start()
        for column in position["moves"]:
            game.play(state, game.read_move(state, column))
        searches.set_state(slot, state, seed=slot)
        searches.begin(slot, readouts)
    while not searches.finished().all():
        searches.step(evaluator)
    errors = []
    for slot, position in enumerate(positions):
        column = int(game.write_move(searches.states[slot], searches.chosen_move(slot)))
        if is_error(position, column):
            errors.append(position["set"])
    return errors


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("positions", type=Path)
    parser.add_argument("run_dir", type=Path, help="it is trained, unless it exists")
    parser.add_argument("--game", default="connect_four", help="or a file that writes moves alike")
    parser.add_argument("--minutes", type=float, nargs="+", default=[10, 30])
    parser.add_argument("--readouts", type=int, default=600)
    options = parser.parse_args()
    positions = read_positions(options.positions)
    batches = [positions[start : start + BATCH] for start in range(0, len(positions), BATCH)]
    sizes = Counter(position["set"] for position in positions)
    for minutes in sorted(options.minutes, reverse=True):
        model = trained(options.run_dir, options.game, minutes)
        with multiprocessing.get_context("spawn").Pool() as pool:
            found = pool.map(
                functools.partial(errors_in, model, options.game, options.readouts), batches, 1
            )
        errors = Counter(name for batch in found for name in batch)
        shares = (f"{name} {errors[name] / size:.1%}" for name, size in sorted(sizes.items()))
        print(f"errors: {errors.total() / len(positions):.1%};", ", ".join(shares), flush=True)


if __name__ == "__main__":
    main()
