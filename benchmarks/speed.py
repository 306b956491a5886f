"""Rates on one core, and start-up times. Rates that are compared take turns, to share the noise."""

import argparse
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

import rl_loop
from benchmarks.common import MAIN
from dual_net.inference import Evaluation, Evaluator
from dual_net.model import Model, load_model
from selfplay.entrants import Entrant
from selfplay.games import Order
from selfplay.match import Match
from selfplay.players import NetworkPlayer
from selfplay.playing import SelfPlay
from selfplay.precompile import precompile
from selfplay.refereeing import Referee
from selfplay.settings import MatchSettings, PlaySettings, WorkerSettings

BATCH = WorkerSettings().parallel_games
TURNS = 20
TURN_SECONDS = 0.5
ENDLESS = range(10**9)


def self_play(model: Model, free: bool = False) -> Iterator[int]:
    """Like the other workloads, it yields the evaluations so far after each piece of work."""
    games = SelfPlay(Order(PlaySettings(), BATCH, 0.05, 0, ENDLESS), model)
    if free:
        policy = np.random.default_rng(0).dirichlet(
            np.full(model.network.board_size**2 + 1, 0.1), BATCH
        )
        policy, value = policy.astype(np.float32), np.linspace(-0.5, 0.5, BATCH, dtype=np.float32)
        games.evaluate = lambda x: Evaluation(policy[: len(x)], value[: len(x)], value[: len(x)])
    while True:
        list(games.step())
        yield games.searches.evaluations


def bare_runtime(model: Model) -> Iterator[int]:
    session = Evaluator(model).session
    planes = np.random.default_rng(0).integers(0, 2, (BATCH, *model.network.input_shape))
    feed = {"pos_tensor": planes.astype(np.float32)}
    for batches in ENDLESS:
        yield batches * BATCH
        session.run(None, feed)


def match(model: Model) -> Iterator[int]:
    settings = MatchSettings()
    entrants = (Entrant("a", model, settings.readouts), Entrant("b", model, settings.readouts))
    sides = [NetworkPlayer(model, settings.readouts, 2 * BATCH) for _ in entrants]
    size = model.network.board_size
    for _ in Referee(Match(entrants, size, settings, 0, ENDLESS, BATCH), sides, ENDLESS).play():
        yield sum(side.evaluations for side in sides)


def rates(workloads: dict[str, Iterator[int]]) -> dict[str, list[float]]:
    counts = {name: next(work) for name, work in workloads.items()}
    found = {name: [] for name in workloads}
    for _ in range(TURNS):
        for name, work in workloads.items():
            started, before = time.perf_counter(), counts[name]
            while time.perf_counter() - started < TURN_SECONDS:
                counts[name] = next(work)
            found[name].append((counts[name] - before) / (time.perf_counter() - started))
    return found


def median_seconds(action: Callable[[], object]) -> float:
    times = []
    for _ in range(5):
        started = time.perf_counter()
        action()
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def report(model: Model) -> None:
    found = rates(
        {
            "bare ONNX Runtime": bare_runtime(model),
            "self-play": self_play(model),
            "match": match(model),
            "search alone": self_play(model, free=True),
        }
    )
    for name, values in found.items():
        print(f"{name}: {statistics.median(values):,.0f} evaluations a second")
    for part, whole in (("self-play", "bare ONNX Runtime"), ("match", "self-play")):
        print(f"{part} / {whole}: {np.median(np.divide(found[part], found[whole])):.1%}")

    def kosumi(*words: object, given: bytes = b"") -> None:
        subprocess.run([*MAIN, *map(str, words)], input=given, capture_output=True, check=True)

    print(f"--help: {median_seconds(lambda: kosumi('--help')):.2f} s")
    for first in (b"name", b"genmove b"):
        seconds = median_seconds(lambda first=first: kosumi("gtp", model.path, given=first))
        print(f"gtp, from start to exit after `{first.decode()}`: {seconds:.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", help="default: one is trained for a minute")
    options = parser.parse_args()
    precompile()
    with tempfile.TemporaryDirectory() as scratch:
        report(load_model(options.model or rl_loop.loop(Path(scratch), minutes=1).model))


if __name__ == "__main__":
    main()
