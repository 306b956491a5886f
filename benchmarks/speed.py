"""Rates on one core, and start-up times. Rates that are compared take turns, to share the noise."""

import argparse
import itertools
import math
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import onnx

from benchmarks import katago
from benchmarks.common import MAIN, command
from dual_net.inference.evaluator import Evaluation, Evaluator
from dual_net.inference.model import Model
from dual_net.inference.onnx_runtime import open_session
from dual_net.loading.load import load_model
from selfplay.actors.messages import Assignment
from selfplay.actors.self_play import SelfPlay
from selfplay.game.interface import Game
from selfplay.matches.match import Match
from selfplay.matches.player_spec import PlayerSpec
from selfplay.matches.players import NetworkPlayer
from selfplay.matches.referee import Referee
from selfplay.precompile import precompile
from selfplay.search.batch import SearchBatch
from selfplay.settings import MatchSettings, PlaySettings

BATCH = 32
TURNS = 12
TURN_SECONDS = 0.5
ENDLESS = range(10**9)


def self_play(model: Model, free: bool = False) -> Iterator[int]:
    """Like the other workloads, it yields the evaluations so far after each piece of work."""
    games = SelfPlay(
        Assignment(Game(model.network.spec), PlaySettings(), 0.05, 0),
        Evaluator(model),
        BATCH,
        itertools.count().__next__,
    )
    if free:
        policy = np.random.default_rng(0).dirichlet(
            np.full(model.network.board_size**2 + 1, 0.1), BATCH
        )
        policy, value = policy.astype(np.float32), np.linspace(-0.5, 0.5, BATCH, dtype=np.float32)
        games.evaluate = lambda x: Evaluation(policy[: len(x)], value[: len(x)], value[: len(x)])
    while True:
        list(games.step())
        yield games.searches.evaluations


def network_alone(model: Model) -> Iterator[int]:
    evaluate, shape = Evaluator(model), (BATCH, *model.network.spec.input_shape)
    planes = np.random.default_rng(0).integers(0, 2, shape, np.uint8)
    for batches in ENDLESS:
        yield batches * BATCH
        evaluate(planes)


def match(model: Model) -> Iterator[int]:
    game, settings = Game(model.network.spec), MatchSettings()
    players = (
        PlayerSpec("a", model, settings.readouts),
        PlayerSpec("b", model, settings.readouts),
    )
    searches = [SearchBatch(game, 2 * BATCH, settings.readouts) for _ in players]
    sides = [NetworkPlayer(batch, Evaluator(model), settings.readouts) for batch in searches]
    for _ in Referee(Match(players, game, settings, 0, ENDLESS), sides, ENDLESS).play():
        yield sum(side.evaluations for side in sides)


def matrix_products(inputs: str, weights: str, size: int = 512) -> Iterator[int]:
    """Yields multiply-adds. No network comes nearer to the core's peak than a large product."""
    operator, outputs = ("MatMul", "float") if inputs == "float" else ("MatMulInteger", "int32")
    model = onnx.parser.parse_model(
        f"""<ir_version: 8, opset_import: ["": 17]>
        product ({inputs}[{size}, {size}] a) => ({outputs}[{size}, {size}] c)
        {{ c = {operator}(a, b) }}"""
    )
    a, b = (np.ones((size, size), kind.replace("float", "float32")) for kind in (inputs, weights))
    model.graph.initializer.append(onnx.numpy_helper.from_array(b, "b"))
    session = open_session(model.SerializeToString())
    for products in ENDLESS:
        yield products * size**3
        session.run(None, {"a": a})


def multiply_adds(model: Model) -> int:
    """In the convolutions of one evaluation."""
    tensors = onnx.load_from_string(model.graph).graph.initializer
    return model.network.spec.points * sum(math.prod(t.dims) for t in tensors if len(t.dims) == 4)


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
            "the network alone": network_alone(model),
            "self-play": self_play(model),
            "match": match(model),
            "search alone": self_play(model, free=True),
            "int8": matrix_products("uint8", "int8"),
            "float32": matrix_products("float", "float"),
        }
    )
    work = np.multiply(found["self-play"], multiply_adds(model))
    for kind in ("int8", "float32"):
        peak = found.pop(kind)
        print(f"{kind} peak: {np.median(peak) / 1e9:.0f} billion multiply-adds a second;", end=" ")
        print(f"self-play reaches {np.median(work / peak):.0%} of it")
    for name, values in found.items():
        print(f"{name}: {statistics.median(values):,.0f} evaluations a second")
    for part, whole in (("self-play", "the network alone"), ("match", "self-play")):
        print(f"{part} / {whole}: {np.median(np.divide(found[part], found[whole])):.1%}")

    def kosumi(*words: object, given: bytes = b"") -> None:
        subprocess.run([*MAIN, *map(str, words)], input=given, capture_output=True, check=True)

    print(f"--help: {median_seconds(lambda: kosumi('--help')):.2f} s")
    for first in (b"name", b"genmove b"):
        seconds = median_seconds(lambda first=first: kosumi("gtp", model.path, given=first))
        print(f"gtp, from start to exit after `{first.decode()}`: {seconds:.2f} s")


def compare_with_katago(scratch: Path) -> None:
    """Ours has the same 6 blocks of 96 channels, trained just enough to be calibrated for int8."""
    if not katago.is_installed():
        print(katago.MISSING)
        return
    flags = "--blocks=6 --channels=96 --generation_steps=4 --min_window=600"
    run = command(
        "loop", scratch / "wide", "--generations=1", "--readouts=1", "--no-report", *flags.split()
    )
    work = {"ours": self_play(load_model(run["model"]))}
    before, theirs, after = (
        rates(work)["ours"],
        katago.evaluations_per_second(scratch),
        rates(work)["ours"],
    )
    ours = statistics.median(before + after)
    print(
        f"6x96 in search: ours {ours:.0f} a second, KataGo {theirs:.0f}: {ours / theirs:.1f} times"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", default="pretrained")
    options = parser.parse_args()
    precompile()
    with tempfile.TemporaryDirectory() as scratch:
        if hasattr(os, "sched_setaffinity"):  # KataGo inherits the core.
            os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
        report(load_model(options.model))
        compare_with_katago(Path(scratch))


if __name__ == "__main__":
    main()
