"""Long trials of what docs/promises.md says: kills, signals, a run in parts, and growth."""

import argparse
import contextlib
import os
import random
import signal
import statistics
import subprocess
import tempfile
import time
import zlib
from collections import Counter
from pathlib import Path

import psutil

from benchmarks.common import MAIN, command, resident_mb, score
from dual_net.data import record_files, tfrecord_reader
from dual_net.directories import path_kinds
from dual_net.inference import model
from rl_loop.run import metrics
from rl_loop.run.directory import RunDir

SMALL = ["--board_size=5", "--blocks=1", "--channels=8", "--batch_size=32", "--readouts=4"]
SMALL += ["--generation_steps=5", "--generation_growth=0", "--min_window=500", "--max_window=2000"]
SMALL += ["--parallel_games=8", "--workers=1", "--seed=1", "--report=false"]


def published(run: RunDir) -> dict[Path, int]:
    paths = [file.path for kind in (False, True) for file in run.record_files(kind)]
    for prefix in run.generations().values():
        paths += run.models.glob(f"{prefix.name}.*")
    return {path: zlib.crc32(path.read_bytes()) for path in paths}


def kills(root: Path, count: int = 50) -> None:
    """SIGKILL at random moments, from the first write of a start to well into its generations."""
    run, kept, step, torn = RunDir(root / "run"), {}, 0, 0
    words = [*MAIN, "loop", run.path, *SMALL, "--thin_models=false"]
    draw = random.Random(0)
    for kill in range(count):
        with psutil.Popen(words, stderr=subprocess.PIPE, stdout=subprocess.DEVNULL) as process:
            process.stderr.readline()  # TensorFlow has been imported, and the lock taken.
            time.sleep(draw.uniform(0, min(1 + kill, 6)))
            assert process.poll() is None, process.stderr.read()
            workers = process.children()
            process.kill()
            assert b"Warning" not in process.stderr.read()
        psutil.wait_procs(workers, timeout=0.5)
        with contextlib.suppress(psutil.NoSuchProcess):
            assert all(worker.status() == psutil.STATUS_ZOMBIE for worker in workers)
        assert published(run).items() >= kept.items(), "something published was lost or changed"
        saved = max(map(path_kinds.step_of, path_kinds.checkpoints_in(run.work)), default=0)
        assert saved >= step, "the step went back"
        kept, step = published(run), saved
        torn += any(run.path.rglob(".tmp-*"))
    ended = command("loop", run.path, *SMALL, "--generations=1")

    files_by_game = Counter(
        game
        for path in record_files.find(run.path / "data")
        for game in {
            record_files.feature_values(r, path)["game"][0] for r in tfrecord_reader.records(path)
        }
    )
    assert set(files_by_game.values()) == {1}, "a game was stored twice"
    assert not any(run.path.rglob(".tmp-*"))
    steps = [model.read(prefix).step for prefix in run.generations().values()]
    assert steps == sorted(steps)
    print(f"{count} kills, {torn} of which left a file half written; nothing published was lost")
    print(
        f"the run reached generation {ended['generation']} with {len(files_by_game)} distinct games"
    )


def signals(root: Path) -> None:
    """How long a default run takes to stop."""
    run = RunDir(root / "run")
    for number in (signal.SIGINT, signal.SIGTERM):
        first = max(run.generations(), default=0)
        with psutil.Popen([*MAIN, "loop", run.path], stderr=subprocess.DEVNULL) as process:
            while max(run.generations(), default=0) == first:
                time.sleep(0.1)
            time.sleep(1)
            children, sent = process.children(), time.monotonic()
            process.send_signal(number)
            status = process.wait()
        seconds = time.monotonic() - sent
        left = sum(child.is_running() for child in children)
        print(f"{number.name}: status {status} after {seconds:.1f} s, {left} children left")


def parts(root: Path, generations: int = 18) -> None:
    """A 7x7 run that is killed twice, against one left alone, at the same step."""
    whole = command("loop", root / "whole", "--board_size=7", "--generations", generations)
    run = RunDir(root / "parts")
    for third in (1, 2):
        with psutil.Popen([*MAIN, "loop", run.path, "--board_size=7"]) as process:
            while max(run.generations(), default=0) < third * generations // 3:
                time.sleep(0.1)
            time.sleep(1)
            process.kill()
    parted = command("loop", run.path, "--generations", generations - max(run.generations()))
    match = command("evaluate", run.path, root / "whole", "--games=400", "--readouts=32")
    print(f"three parts (step {parted['step']}) against one (step {whole['step']}): {score(match)}")


def growth(root: Path, generations: int = 500) -> None:
    """Memory and time as generations pile up, and resuming among ten times the files."""
    run, memory = RunDir(root / "run"), {}
    words = [*MAIN, "loop", run.path, *SMALL, f"--generations={generations}"]
    with psutil.Popen(words, stderr=subprocess.DEVNULL, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            memory.setdefault(max(run.generations(), default=0) // 100, []).append(
                resident_mb(process)
            )
            time.sleep(0.5)
    lines = list(metrics.read(run.metrics))
    for hundred in range(generations // 100):
        times = [
            line["seconds"]["total"] for line in lines[100 * hundred + 1 : 100 * hundred + 101]
        ]
        print(
            f"generations {100 * hundred + 1} to {100 * hundred + 100}: "
            f"{max(memory[hundred])} MB, {statistics.median(times):.3f} s each"
        )
    for copies in (0, 9):
        for file in run.record_files(holdout=False) * bool(copies):
            for copy in range(copies):
                os.link(file.path, file.path.with_name(file.path.name.replace("-", f"-{copy}", 1)))
        seconds = command("loop", run.path, "--generations=1")["wall_seconds"]
        print(f"one more generation among {len(run.record_files(False))} files: {seconds:.1f} s")


def main() -> None:
    trials = {trial.__name__: trial for trial in (kills, signals, parts, growth)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trial", choices=trials)
    with tempfile.TemporaryDirectory() as scratch:
        trials[parser.parse_args().trial](Path(scratch))


if __name__ == "__main__":
    main()
