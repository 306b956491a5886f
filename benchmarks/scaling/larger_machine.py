"""Runs the choices of a larger machine on this one, against those for two cores, on 9x9.

Both get the same processor time, so a match shows what the larger batch and the many games under
way cost in strength. Meanwhile the learner's own thread is timed, for the share that is serial.
From the two follows a projection. It leaves out what cores lose by sharing their memory, and what
the learner's threads lose by waiting for the GIL.

Spare play uses cores that would idle while the learner is the limit. The projection charges for
that time already, so equal processor time charges for it twice. `--spare_play none` avoids that.
"""

import argparse
import contextlib
import json
import statistics
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from unittest import mock

import numpy as np

import rl_loop
from benchmarks.common import command, score
from dual_net.trunk.plan import threads_for
from kosumi_support import machine
from rl_loop.run import metrics
from selfplay.precompile import precompile

ELO_OF_A_DOUBLING = 200  # About what twice the samples are worth in runs of this length.
TIMES = "thread_times.json"


@contextlib.contextmanager
def timing_threads(run: Path) -> Iterator[None]:
    """Stores for each generation the processor time so far of the trunk, and of the serial rest."""
    from dual_net.trunk.training.part_pass import PartPass
    from rl_loop.learner.metrics_log import MetricsLog

    in_trunk, times, note = Counter(), [], MetricsLog.on_generation

    def timed(work: Callable) -> Callable:
        def wrapper(*arguments: object) -> object:
            started, result = time.thread_time(), work(*arguments)
            in_trunk[threading.get_ident()] += time.thread_time() - started
            return result

        return wrapper

    def on_generation(*arguments: object) -> None:
        serial = time.thread_time() - in_trunk[threading.get_ident()]
        times.append({"serial": serial, "trunk": in_trunk.total()})
        note(*arguments)

    passes = {name: timed(getattr(PartPass, name)) for name in ("forward", "backward")}
    with (
        mock.patch.multiple(PartPass, **passes),
        mock.patch.object(MetricsLog, "on_generation", on_generation),
    ):
        yield
    (run / TIMES).write_text(json.dumps(times))


def train_timed(run: Path, flags: dict) -> None:
    machine.collect_garbage_seldom()  # As the command line does.
    with timing_threads(run):
        rl_loop.loop(run, **flags)


def model_after(run: Path, cpu_minutes: float) -> Path:
    lines = metrics.read(run / "metrics.jsonl")
    nearest = min(lines, key=lambda line: abs(line["cpu_seconds"] - 60 * cpu_minutes))
    return run / "models" / nearest["model"]


def serial_share_and_speed_up(run: Path, cores: int) -> tuple[float, float]:
    """A generation lasts as long as the learner needs, or as all its work does on all the cores."""
    lines, times = list(metrics.read(run / "metrics.jsonl")), json.loads((run / TIMES).read_text())
    serial, trunk = (np.diff([t[name] for t in times], prepend=0) for name in ("serial", "trunk"))
    work = np.diff([line["cpu_seconds"] for line in lines], prepend=0)
    threads = [min(cores - 1, threads_for(line["batch_size"], 81)) for line in lines]
    seconds = np.maximum(serial + trunk / threads, work / cores)
    return serial.sum() / work.sum(), work.sum() / 2 / seconds.sum()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path, help="runs that exist there are not trained again")
    parser.add_argument("cores", type=int, help="of the larger machine")
    parser.add_argument("cpu_minutes", type=float, help="of each run")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1])
    parser.add_argument("--games", type=int, default=1000, help="of each match, at 32 readouts")
    parser.add_argument("--spare_play", default="both", help="of the larger machine")
    options = parser.parse_args()
    precompile()
    cores, budget, figures = options.cores, options.cpu_minutes, []
    for seed in options.seeds:
        small, large = (options.directory / f"{n}-cores-{seed}" for n in (2, cores))
        flags = {"seed": seed, "cpu_minutes": budget, "report": False, "thin_models": False}
        command("loop", small, "--cores=2", *(f"--{name}={value}" for name, value in flags.items()))
        if not (large / TIMES).exists():
            with ProcessPoolExecutor(1, get_context("spawn")) as process:
                machine_flags = {"cores": cores, "spare_play": options.spare_play}
                process.submit(train_timed, large, flags | machine_flags).result()
        how = "--games", options.games, "--readouts", 32
        match = command("evaluate", large, model_after(small, budget), *how)
        serial, speed_up = serial_share_and_speed_up(large, cores)
        print(f"seed {seed}: {score(match)}; {serial:.1%} serial", flush=True)
        figures.append((match["elo"], speed_up))
    elo, speed_up = map(statistics.mean, zip(*figures, strict=True))
    worth = 2 ** (elo / ELO_OF_A_DOUBLING)
    print(
        f"Projected against two cores: the work is done {speed_up:.1f} times as soon, and at "
        f"{elo:+.0f} Elo is worth {worth:.2f} as much. Their product is {speed_up * worth:.1f}."
    )


if __name__ == "__main__":
    main()
