"""A Ray head and two nodes, with no shared disk and a round trip of 20 ms, play a user's game.

One node is cut off and brought back, during `selfplay` and again during `experiment`. It fails if
a game or a run is lost, or is stored twice. It needs Linux, with iproute2 and user namespaces.
"""

import argparse
import json
import os
import secrets
import shutil
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import psutil

from benchmarks.common import HERE, MAIN
from benchmarks.network import hosts
from selfplay import seeds
from selfplay.actors.through_ray import ray_cluster

ADDRESS, SEED = f"{hosts.HEAD}:6379", 1
RAY_START = [Path(sys.executable).with_name("ray"), "start", "--block"]
RAY_START += [f"--object-store-memory={ray_cluster.OBJECT_STORE_BYTES}"]
PLAN = """
game = "gomoku.py"
seeds = 1
steps = 100
min_window = 1000
rating_games = 8
rating_points = 1
[arms.base]
[arms.slower]
learning_rate = 0.002
"""
PATIENCE_SECONDS = 600


class Node:
    """A host with one core, whose Ray is started again when it ends, as by a service manager."""

    def __init__(self, number: int, hidden: Path) -> None:
        self.host = hosts.Host(number, hidden)
        self._process = None

    def keep_running(self) -> None:
        if not self.host.is_cut_off and (self._process is None or self._process.poll() is not None):
            flags = f"--address={ADDRESS}", f"--node-ip-address={self.host.address}", "--num-cpus=1"
            line = self.host.command(*RAY_START, *flags)
            self._process = psutil.Popen(line, stdout=subprocess.DEVNULL, stderr=subprocess.STDOUT)

    def runs(self, title: str) -> bool:
        try:
            children = self._process.children(recursive=True) if self._process else []
            return any(title in " ".join(child.cmdline()) for child in children)
        except psutil.Error:
            return False


class Command:
    def __init__(self, nodes: list[Node], *words: object) -> None:
        self._nodes, self._log, self._started = nodes, Path(f"{words[0]}.log"), time.monotonic()
        with self._log.open("w") as log:
            line = [*MAIN, *map(str, words), "--ray", ADDRESS, "--json"]
            self._process = subprocess.Popen(line, stdout=subprocess.PIPE, stderr=log)

    def log(self) -> str:
        return self._log.read_text()

    def wait_until(self, what: str, condition: Callable[[], object]) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            has_ended = self._process.poll() is not None
            if condition():
                break
            if has_ended or time.monotonic() > deadline:
                sys.exit(f"It never happened that {what}. The log:\n{self.log()}")
            for node in self._nodes:
                node.keep_running()
            time.sleep(0.5)
        print(f"{time.monotonic() - self._started:4.0f} s: {what}", flush=True)

    def result(self) -> dict:
        self.wait_until("the command has succeeded", lambda: self._process.poll() == 0)
        return json.loads(self._process.stdout.read())


def play(nodes: list[Node], games: int) -> None:
    import dual_net

    subprocess.run([*MAIN, "bootstrap", "model", "--game=gomoku.py"], check=True)
    flags = "--game=gomoku.py", f"--games={games}", "--readouts=200", f"--seed={SEED}"
    command = Command(nodes, "selfplay", "model", "games", *flags, "--parallel_games=8")
    command.wait_until("both nodes play", lambda: all(n.runs("RayActor.play") for n in nodes))
    nodes[1].host.is_cut_off = True
    command.wait_until("the node that is cut off is given up", lambda: "lost" in command.log())
    nodes[1].host.is_cut_off = False
    command.wait_until("it is back", lambda: "2 at work" in command.log().partition("lost")[2])
    result = command.result()

    examples = dual_net.read_records("games", ["game", "x"]).as_numpy_iterator()
    positions = Counter((int(example["game"]), example["x"].tobytes()) for example in examples)
    assert {game for game, _ in positions} == {seeds.derive(SEED, n) for n in range(games)}
    assert (max(positions.values()), len(positions)) == (1, result["positions"])
    print(f"Each of the {games} games is stored once.")


def experiment(nodes: list[Node]) -> None:
    Path("plan.toml").write_text(PLAN)
    command = Command(nodes, "experiment", "plan.toml", "out")
    command.wait_until("both nodes train", lambda: all(n.runs("Trainer.train") for n in nodes))
    nodes[1].host.is_cut_off = True
    command.wait_until("the run that is cut off is given up", lambda: "lost" in command.log())
    nodes[1].host.is_cut_off = False
    arms = command.result()["arms"]
    assert [arm["seeds"] for arm in arms] == [1, 1], arms
    assert command.log().count("is trained") == len(list(Path("out").glob("runs/*/*"))) == 2
    print("Each of the 2 runs is stored once.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", type=int, default=1000, help="enough to outlast the outage")
    parser.add_argument("--only", choices=["selfplay", "experiment"])
    parser.add_argument("--isolated", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if not options.isolated:
        # Its own namespace of processes ends all of Ray together with this program.
        again = [sys.executable, "-m", __spec__.name, "--isolated", *sys.argv[1:]]
        os.execvp("unshare", ["unshare", "-rnmpf", "--mount-proc", "--kill-child", *again])
    hosts.set_up_head()
    with ray_cluster.scratch_directory() as home:
        os.environ.update(ray_cluster.quiet_environment(Path(home)), RAY_TMPDIR=home)
        os.environ.update(
            {ray_cluster.BEYOND_LOOPBACK: "1", ray_cluster.TOKEN: secrets.token_hex()}
        )
        (desk := Path(home, "desk")).mkdir()
        shutil.copy(HERE / "examples/gomoku.py", desk)
        flags = "--head", f"--node-ip-address={hosts.HEAD}", "--num-cpus=0"
        subprocess.Popen(
            [*RAY_START, *flags, "--include-dashboard=false"], stdout=subprocess.DEVNULL
        )
        os.chdir(desk)
        nodes = [Node(number, hidden=desk) for number in (1, 2)]
        if options.only != "experiment":
            play(nodes, options.games)
        if options.only != "selfplay":
            experiment(nodes)


if __name__ == "__main__":
    main()
