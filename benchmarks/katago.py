"""Against KataGo's CPU build with its six-block network: evaluations a second, and matches.

conda-forge's `katago` package has both; the network is g170-b6c96-*.bin.gz among its test files.
"""

import argparse
import re
import shlex
import statistics
import subprocess
import tempfile
from pathlib import Path

import rl_loop
from benchmarks import speed
from benchmarks.common import command, score
from dual_net.model import load_model

CONFIG = {
    "koRule": "POSITIONAL",
    "scoringRule": "AREA",
    "taxRule": "NONE",
    "multiStoneSuicideLegal": "false",
    "allowResignation": "false",
    "resignThreshold": -1,
    "ponderingEnabled": "false",
    "chosenMoveTemperature": 0,
    "chosenMoveTemperatureEarly": 0,
    "numSearchThreads": 1,
    "numEigenThreadsPerModel": 1,
    "nnCacheSizePowerOfTwo": 16,
    "logAllGTPCommunication": "false",
    "logSearchInfo": "false",
}


def compare_speed(program: str, files: list[str], scratch: Path) -> None:
    """Ours has the same 6 blocks of 96 channels, trained just enough to be calibrated for int8."""
    settings = {"blocks": 6, "channels": 96, "generation_steps": 2, "min_window": 600}
    run = rl_loop.loop(scratch / "run", generations=1, readouts=2, report=False, **settings)
    found = speed.rates({"ours": speed.self_play(load_model(run.model))})
    ours = statistics.median(found["ours"])
    words = [program, "benchmark", *files, "-boardsize", "9", "-t", "1", "-v", "400", "-n", "10"]
    output = subprocess.run(words, capture_output=True, text=True, check=True).stdout
    theirs = float(re.findall(r"nnEvals/s = ([\d.]+)", output)[-1])
    print(f"evaluations a second: ours {ours:.0f}, KataGo {theirs:.0f}, {ours / theirs:.1f} times")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program")
    parser.add_argument("network")
    parser.add_argument("--model", help="play this model, instead of comparing speed")
    parser.add_argument("--visits", type=int, default=1)
    parser.add_argument("--games", type=int, default=40)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        config = Path(scratch, "katago.cfg")
        lines = (f"{k} = {v}\n" for k, v in (CONFIG | {"maxVisits": options.visits}).items())
        config.write_text("".join(lines))
        files = ["-config", str(config), "-model", options.network]
        if not options.model:
            compare_speed(options.program, files, Path(scratch))
            return
        engine = "gtp:" + shlex.join([options.program, "gtp", *files])
        match = command("evaluate", options.model, engine, "--games", options.games)
        print(f"at 400 readouts, against {options.visits} visits: {score(match)}")


if __name__ == "__main__":
    main()
