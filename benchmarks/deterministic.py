"""Times the default loop with and without `--deterministic`, in turns, to the same step."""

import argparse
import statistics
import tempfile
from pathlib import Path

from benchmarks.common import command
from rl_loop.run import metrics


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=2000)
    parser.add_argument("--turns", type=int, default=2)
    options = parser.parse_args()
    ratios, checksums = [], set()
    for turn in range(options.turns):
        with tempfile.TemporaryDirectory() as scratch:
            flags = ["--steps", options.steps, "--seed=1", "--no-report", "--verbosity=warning"]
            usual = command("loop", Path(scratch, "usual"), *flags)
            workers = f"--workers={2 + turn}"
            exact = command("loop", Path(scratch, "exact"), "--deterministic", workers, *flags)
            checksums.add(metrics.last(Path(scratch, "exact/metrics.jsonl"))["onnx_sha256"])
        ratios.append(exact["seconds"] / usual["seconds"])
        print(f"usual {usual['seconds']:.0f} s, deterministic {exact['seconds']:.0f} s", flush=True)
    print(f"It takes {statistics.median(ratios):.2f} times as long.")
    print(f"Different last models among the deterministic runs: {len(checksums)}.")


if __name__ == "__main__":
    main()
