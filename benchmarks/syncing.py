"""What it costs the default loop to sync its files to the disk, which runs in this process."""

import argparse
import os
import tempfile
import time

import rl_loop
from selfplay.precompile import precompile


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--directory", help="on the disk to measure; default: the temporary one")
    parser.add_argument("--minutes", type=float, default=1)
    options = parser.parse_args()
    precompile()
    fsync, waits = os.fsync, []

    def timed_fsync(descriptor: int) -> None:
        started = time.perf_counter()
        fsync(descriptor)
        waits.append(time.perf_counter() - started)

    os.fsync = timed_fsync
    with tempfile.TemporaryDirectory(dir=options.directory) as run:
        done = rl_loop.loop(run, minutes=options.minutes)
    print(
        f"{done.generation} generations: {len(waits)} syncs took {sum(waits):.2f} s, "
        f"{sum(waits) / done.seconds:.2%} of the time"
    )


if __name__ == "__main__":
    main()
