"""The engine's speed on one core and on two, and what it gains in a match at equal time.

The opponent is another checkout's engine, by default the last release's.
Both play with this checkout's `pretrained`.
"""

import argparse
import contextlib
import shlex
import statistics
import sys
import time
from pathlib import Path

from benchmarks.common import HERE, command, other_checkout, score
from dual_net.directories.path_kinds import PRETRAINED
from selfplay.protocols.gtp.client import GtpEngine

OPENING = ("E5", "C4", "G4", "E3", "C6", "G7", "E7", "G3", "H3", "B5", "F3", "F2")


def engine_words(checkout: Path, readouts: int, cores: int) -> list[str]:
    flags = f"--readouts={readouts}", f"--cores={cores}"
    model = PRETRAINED["pretrained"]  # As a path, so that both checkouts play the same model.
    return [sys.executable, str(checkout / "main.py"), "gtp", str(model), *flags]


def seconds_to_move(engine: GtpEngine, moves: int) -> float:
    """After so many moves of the opening, with a new tree."""
    engine.ask("clear_board", may_be_loading=True)
    for number, vertex in enumerate(OPENING[:moves]):
        engine.ask(f"play {'bw'[number % 2]} {vertex}")
    started = time.perf_counter()
    engine.ask(f"genmove {'bw'[moves % 2]}", may_be_loading=True)
    return time.perf_counter() - started


def speeds(engines: dict[str, tuple[Path, int, int]]) -> list[float]:
    """Readouts a second, for each checkout with its readouts and cores. They take turns."""
    with contextlib.ExitStack() as stack:
        running = [GtpEngine(engine_words(*how), 60) for how in engines.values()]
        for engine in running:
            stack.callback(engine.close)
            seconds_to_move(engine, 0)
        positions = [*range(len(OPENING))] * 3
        turns = [[seconds_to_move(engine, moves) for engine in running] for moves in positions]
    found = []
    for (name, (_, readouts, _)), times in zip(
        engines.items(), zip(*turns, strict=True), strict=True
    ):
        seconds = statistics.median(times)
        found.append(readouts / seconds)
        print(f"{name}: {readouts} readouts in {1000 * seconds:.0f} ms, {found[-1]:,.0f} a second")
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", nargs="?", type=Path, help="default: the last release")
    parser.add_argument("--readouts", type=int, default=400, help="of the other engine")
    parser.add_argument("--games", type=int, default=100, help="0 plays no match")
    options = parser.parse_args()
    with other_checkout(options.other) as other:
        theirs = other, options.readouts, 1
        slow, _, fast = speeds(
            {
                "the other": theirs,
                "one core": (HERE, options.readouts, 1),
                "two cores": (HERE, options.readouts, 2),
            }
        )
        ours = HERE, int(options.readouts * fast / slow), 2
        print(f"two cores are {fast / slow:.2f} times as fast. At equal time:")
        speeds({"the other": theirs, "two cores": ours})
        if options.games:
            players = ("gtp:" + shlex.join(engine_words(*how)) for how in (ours, theirs))
            print(score(command("evaluate", *players, "--games", options.games)))


if __name__ == "__main__":
    main()
