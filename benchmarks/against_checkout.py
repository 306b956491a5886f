"""Compares this checkout with another, such as a release: the games they play, and their speed.

The two take turns, so that the machine's noise falls on both. Let it have the machine to itself.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from rl_loop.run import metrics

HERE = Path(__file__).parent.parent


def kosumi(checkout: Path, *words: object) -> dict:
    line = [sys.executable, checkout / "main.py", *map(str, words), "--json"]
    return json.loads(subprocess.run(line, capture_output=True, check=True).stdout)


def play(checkout: Path, model: object, games: int) -> tuple[float, list[bytes]]:
    """The evaluations a second of one worker, and its games as SGF and as examples."""
    from dual_net.data import record_files, tfrecord_reader

    with tempfile.TemporaryDirectory() as scratch:
        records, sgfs = Path(scratch, "records"), Path(scratch, "sgf")
        flags = f"--games={games}", "--seed=1", "--workers=1", f"--sgf_dir={sgfs}"
        done = kosumi(checkout, "selfplay", model, records, *flags)
        played = [path.read_bytes() for path in sgfs.iterdir()]
        for path in records.iterdir():
            examples = (record_files.feature_values(r, path) for r in tfrecord_reader.records(path))
            played += [repr(example).encode() for example in examples]
    return done["evaluations"] / done["seconds"], sorted(played)


def loop(checkout: Path, run: Path, minutes: float) -> float:
    """The samples trained on, which the games played keep in step with."""
    kosumi(checkout, "loop", run, "--minutes", minutes, "--seed=1")
    lines = list(metrics.read(run / "metrics.jsonl"))
    seconds = sum((Counter(line["seconds"]) for line in lines), Counter())
    writing = sum(seconds[phase] for phase in ("records", "checkpoint", "export"))
    print(
        f"  {checkout}: {lines[-1]['samples']:,} samples, {lines[-1]['games']:,} games, "
        f"{writing:.2f} s of writing",
        flush=True,
    )
    return float(lines[-1]["samples"])


def show(what: str, ratios: list[float]) -> None:
    turns = ", ".join(f"{ratio:.1%}" for ratio in ratios)
    print(f"{what}: {statistics.median(ratios):.1%} of the other's speed ({turns})", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path, help="a checkout that runs in this environment")
    parser.add_argument("--turns", type=int, default=3)
    parser.add_argument("--minutes", type=float, default=1, help="of each loop")
    options = parser.parse_args()
    both = [HERE, options.other]
    for checkout in both:
        subprocess.run([sys.executable, "-m", "selfplay.precompile"], cwd=checkout, check=True)
    orders = [both[:: -1 if turn % 2 else 1] for turn in range(options.turns)]

    with tempfile.TemporaryDirectory() as scratch:
        ratios = []
        for turn, order in enumerate(orders):
            runs = {checkout: Path(scratch, f"{turn}-{both.index(checkout)}") for checkout in both}
            samples = {
                checkout: loop(checkout, runs[checkout], options.minutes) for checkout in order
            }
            ratios.append(samples[HERE] / samples[options.other])
        show("the loop", ratios)

        # The search's own cost shows most beside the smallest network.
        for name, model, games in (
            ("a new run", runs[options.other], 200),
            ("pretrained", "pretrained", 32),
        ):
            turns = [
                {checkout: play(checkout, model, games) for checkout in order} for order in orders
            ]
            show(f"self-play of {name}", [t[HERE][0] / t[options.other][0] for t in turns])
            is_same = all(turn[HERE][1] == turn[options.other][1] for turn in turns)
            verdict = "the same" if is_same else "NOT the same"
            print(f"  its {games} games and their records are {verdict}")


if __name__ == "__main__":
    main()
