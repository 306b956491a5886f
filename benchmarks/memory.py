"""Shows that `convert` and `train` take no more memory for more data, and times `convert`.

With --batches, it compares the memory that a large batch takes with Kosumi's estimate instead.
"""

import argparse
import os
import re
import shutil
import tempfile
from pathlib import Path

from benchmarks.common import command
from dual_net import memory
from dual_net.directories.working_dir import WorkingDir

GAMES = 500


def write_variants(sgfs, folder, copies):
    """Each copy gets a komi of its own, since convert stores a game only once."""
    folder.mkdir()
    for copy in range(copies):
        for path in sgfs.iterdir():
            text = re.sub(r"KM\[[^]]*]", f"KM[{copy}.5]", path.read_text())
            (folder / f"{copy}-{path.name}").write_text(text)


def link_copies(source: Path, target: Path, copies: int) -> int:
    """Returns their size in bytes. Hard links take no room, and are read like any other file."""
    target.mkdir()
    for copy in range(copies):
        for path in source.iterdir():
            os.link(path, target / f"{copy}-{path.name}")
    return sum(path.stat().st_size for path in target.iterdir())


def compare_batches(root: Path) -> None:
    command("bootstrap", root / "work", root / "model", "--blocks=8", "--channels=48")
    command("selfplay", root / "model", root / "games", "--games=2", "--readouts=1")
    for precision in ("float32", "bfloat16"):
        peaks = []
        for batch_size in (16, 4096):
            flags = f"--batch_size={batch_size}", f"--precision={precision}", "--steps=3"
            peaks.append(command("train", root / "work", root / "games", *flags)["peak_mb"])
        work = WorkingDir.open(root / "work")
        estimate = memory.for_batch(work.network, work.training, on_gpu=False).bytes // 10**6
        print(f"4,096 positions in {precision}: {peaks[1] - peaks[0]} MB, estimated {estimate} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gigabytes", type=float, default=2.1, help="of compressed records")
    parser.add_argument("--steps", type=int, default=1500)
    parser.add_argument("--batches", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        if options.batches:
            compare_batches(root)
            return
        model, records, sgfs = root / "model", root / "records", root / "sgf"
        command("bootstrap", root / "work", model, "--blocks=1", "--channels=4")
        command("selfplay", model, records, "--games", GAMES, "--readouts=4", "--sgf_dir", sgfs)
        for copies in (1, 10):
            write_variants(sgfs, root / f"sgf{copies}", copies)
            done = command("convert", model, root / f"converted{copies}", root / f"sgf{copies}")
            rate = done["positions"] / done["wall_seconds"]
            print(f"convert, {done['games']} games: {done['peak_mb']} MB, {rate:,.0f} positions/s")

        size = sum(path.stat().st_size for path in records.iterdir())
        for share in (0.05, 1):
            copies = int(share * options.gigabytes * 1e9 / size) + 1
            total = link_copies(records, data := root / f"data{copies}", copies)
            work = shutil.copytree(root / "work", root / f"work{copies}")
            steps = int(options.steps * max(share, 0.3))
            done = command("train", work, data, "--steps", steps, "--batch_size=1024")
            print(
                f"train, {total / 1e9:.2f} GB of records, {done['examples']:,} samples: "
                f"{done['peak_mb']} MB, {done['wall_seconds']:.0f} s"
            )


if __name__ == "__main__":
    main()
