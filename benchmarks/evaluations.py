"""The network alone, in the fast trunk and in ONNX Runtime, by size. The two take turns."""

import argparse
import dataclasses
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np

import dual_net
from dual_net.inference import int8
from dual_net.inference.evaluator import Evaluator
from dual_net.loading.load import load_model

SIZES = ("2x16", "3x32", "6x48", "8x64", "12x96", "16x128")
TURNS = 9


def compare(size: str, board_size: int, batch: int, scratch: Path) -> None:
    blocks, channels = map(int, size.split("x"))
    shape = {"blocks": blocks, "channels": channels, "board_size": board_size}
    dual_net.bootstrap(scratch / "work", scratch / "model", **shape)
    model = load_model(scratch / "model")
    planes = np.random.default_rng(0).integers(0, 2, (batch, *model.network.spec.input_shape), "u1")
    model = dataclasses.replace(model, int8_ranges=int8.measure_ranges(model.graph, planes[:2]))
    evaluators = {
        "fast trunk": Evaluator(model),
        "ONNX Runtime": Evaluator(model, fast_trunk=False),
        "in float32: fast trunk": Evaluator(model, int8=False),
        "in float32: ONNX Runtime": Evaluator(model, int8=False, fast_trunk=False),
    }
    times = {name: [] for name in evaluators}
    for _ in range(TURNS):
        for name, evaluate in evaluators.items():
            started = time.thread_time()
            evaluate(planes)
            times[name].append(1e6 * (time.thread_time() - started) / batch)
    figures = (f"{name} {statistics.median(spent):,.0f}" for name, spent in times.items())
    print(f"{size}, in µs for a position:", ", ".join(figures), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", nargs="+", default=SIZES, help="as BLOCKSxCHANNELS")
    parser.add_argument("--board_size", type=int, default=9)
    parser.add_argument("--batch", type=int, default=32)
    options = parser.parse_args()
    for size in options.sizes:
        with tempfile.TemporaryDirectory() as scratch:
            compare(size, options.board_size, options.batch, Path(scratch))


if __name__ == "__main__":
    main()
