"""Training and self-play in the loop, beside another checkout's and beside the core's peak.

The two checkouts take turns, so that the machine's noise falls on both. Let it have the machine to
itself. A share of the peak counts the products of a direct convolution, and so may pass 100%.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

from benchmarks.common import HERE, other_checkout
from benchmarks.speed import matrix_products, multiply_adds, rates
from dual_net.loading.load import load_model
from rl_loop.run import metrics

SIZES = ("2x16", "3x32", "6x48")
PASSES_IN_A_STEP = 3  # One forward, and two back: for the activations and for the kernels.


def loop(checkout: Path, run: Path, flags: list[str]) -> dict[str, float]:
    line = [sys.executable, checkout / "main.py", "loop", run, *flags, "--readouts=16"]
    subprocess.run([*line, "--no-report"], capture_output=True, check=True)
    # Up to its first trained model, a loop builds its graphs and waits for its first games.
    trained = [line for line in metrics.read(run / "metrics.jsonl") if line["step"]]
    if len(trained) < 2:
        sys.exit(f"The loop of {checkout} made fewer than two generations. Give more --seconds.")
    first, *lines = trained
    spent = sum((Counter(line["seconds"]) for line in lines), Counter())
    samples, learning = lines[-1]["samples"] - first["samples"], spent["total"] - spent["wait"]
    return {
        "samples a second in the loop": samples / spent["total"],
        "samples a second, without the waits": samples / learning,
        "evaluations a second of self-play": sum(line["evaluations"] for line in lines)
        / spent["selfplay"],
        "busy cores": (learning + spent["selfplay"]) / spent["total"],
    }


def compare(size: str, other: Path, options: argparse.Namespace, scratch: Path) -> None:
    blocks, channels = size.split("x")
    flags = [f"--blocks={blocks}", f"--channels={channels}", f"--minutes={options.seconds / 60}"]
    figures = defaultdict(lambda: {HERE: [], other: []})
    for turn in range(options.turns):
        for checkout in (HERE, other)[:: -1 if turn % 2 else 1]:
            run = scratch / f"{size}-{turn}-{checkout == HERE}"
            for name, value in loop(checkout, run, flags + options.flags.split()).items():
                figures[name][checkout].append(value)
    print(f"\n{size:40}{'here':>10}{'other':>10}{'ratio':>8}")
    for name, by_checkout in figures.items():
        ours, theirs = map(statistics.median, by_checkout.values())
        ratio = np.median(np.divide(*by_checkout.values()))
        print(f"{name:40}{ours:10,.5g}{theirs:10,.5g}{ratio:8.2f}")

    model = load_model(scratch / f"{size}-0-True")
    peaks = rates(
        {"int8": matrix_products("uint8", "int8"), "float32": matrix_products("float", "float")}
    )
    for name, kind, passes in (
        ("samples a second, without the waits", "float32", PASSES_IN_A_STEP),
        ("evaluations a second of self-play", "int8", 1),
    ):
        peak = np.median(peaks[kind])
        ours, theirs = (
            np.median(rate) * passes * multiply_adds(model) / peak
            for rate in figures[name].values()
        )
        print(f"{name}: {ours:.0%} and {theirs:.0%} of the {kind} peak, {peak / 1e9:.0f} billion")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", nargs="?", type=Path, help="default: the last release")
    parser.add_argument("--sizes", nargs="+", default=SIZES, help="as BLOCKSxCHANNELS")
    parser.add_argument("--turns", type=int, default=2)
    parser.add_argument("--seconds", type=float, default=90, help="of each loop")
    parser.add_argument("--flags", default="", help="for both loops, such as --flags=--game=hex")
    options = parser.parse_args()
    with other_checkout(options.other) as other, tempfile.TemporaryDirectory() as scratch:
        for size in options.sizes:
            compare(size, other, options, Path(scratch))


if __name__ == "__main__":
    main()
