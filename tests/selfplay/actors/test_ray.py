import contextlib
import itertools
import json
import os
import re
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil
import pytest

import main
from dual_net import RunError, UserError
from dual_net.loading.load import load_model
from dual_net.training import checkpoints
from selfplay import seeds
from selfplay.actors import messages
from selfplay.actors.machine_share import MachineShare
from selfplay.actors.through_ray import ray_cluster
from selfplay.actors.through_ray.ray_pool import RayActor
from selfplay.actors.through_ray.ray_relay import Relay
from selfplay.game.interface import Game
from selfplay.settings import PlaySettings
from tests.helpers import (
    ISOLATED,
    MAIN,
    QUICK_LOOP,
    ROOT,
    flags,
    metrics_of,
    needs_isolation,
    plain_examples,
    run,
    wait_until,
)

NO_SUCH_GPU = "99"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def kill_tree(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        for member in [*process.children(recursive=True), process]:
            with contextlib.suppress(psutil.NoSuchProcess):
                member.kill()


class Nodes:
    """Ray nodes of one core each, on which importing TensorFlow is an error.

    The head claims to have a GPU, which ONNX Runtime cannot use.
    """

    def __init__(self, home):
        self.variables = os.environ | ray_cluster.quiet_environment(Path(home))
        self.variables |= {"RAY_TMPDIR": home, "CUDA_VISIBLE_DEVICES": NO_SUCH_GPU}
        Path(home, "tensorflow.py").write_text("raise ImportError('not on a worker')")
        self.variables["PYTHONPATH"] = os.pathsep.join([home, self.variables["PYTHONPATH"]])
        self._process = None

    def start_if_stopped(self):
        if self._process is None:
            program = [sys.executable, Path(__file__).with_name("ray_nodes.py")]
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            self._process = psutil.Popen(program, env=self.variables, text=True, **pipes)
            self.head = self.add(gpus=1)

    def add(self, gpus=0):
        print(gpus, file=self._process.stdin, flush=True)
        node = json.loads(self._process.stdout.readline())
        self.address = node["address"]
        return psutil.Process(node["raylet"])

    def stop(self):
        if self._process is not None:
            kill_tree(self._process)
        self._process = None


@pytest.fixture(scope="module")
def nodes():
    with pytest.MonkeyPatch.context() as patch, ray_cluster.scratch_directory() as home:
        patch.setenv("RAY_AUTH_TOKEN", secrets.token_hex())
        nodes = Nodes(home)
        yield nodes
        nodes.stop()


@pytest.fixture
def cluster(nodes):
    """Starting a cluster is slow, so one serves the tests until one of them stops it."""
    nodes.start_if_stopped()
    return nodes


def players_on(node):
    found = []
    for process in node.children(recursive=True):
        with contextlib.suppress(psutil.Error):
            found += [process] if "ray::RayActor" in " ".join(process.cmdline()) else []
    return found


@pytest.mark.slow
def test_a_full_cluster_an_unusable_gpu_and_other_source_end_a_command_with_their_reasons(
    tiny, cluster
):
    script = Path(__file__).with_name("ray_caller.py")
    command = [sys.executable, script, cluster.address, tiny.second]
    done = subprocess.run(
        command,
        env=cluster.variables | {"PYTHONPATH": str(ROOT)},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    assert re.search("Waiting up to .* for Ray to start a worker", done.stderr)
    full, full_for_runs, unusable, *other_source = done.stdout.splitlines()[-5:]
    assert full_for_runs.startswith("RunError: Ray started no run in")
    assert all(re.search(r"node has Kosumi .*this machine has .*edited", e) for e in other_source)
    assert re.match("RunError: Ray started no worker .* no free CPU", full)
    assert unusable.startswith("UserError: ONNX Runtime cannot use the GPU of the Ray node")


@pytest.mark.slow
def test_workers_join_and_die_and_every_game_comes_once(tiny, cluster, tmp_path):
    address, head, count, log = cluster.address, cluster.head, 200, tmp_path / "log"
    words = ["selfplay", tiny.second, tmp_path / "games", "--ray", address, "--json"]
    # The games have to outlast the two seconds that pass until a worker is reported.
    words += flags({"games": count, "seed": 5, "readouts": 160})
    with log.open("w") as errors:
        driver = psutil.Popen([*MAIN, *map(str, words)], stdout=subprocess.PIPE, stderr=errors)
    try:
        wait_until(lambda: "1 at work" in log.read_text(), driver)
        (first,) = players_on(head)
        first.suspend()  # The games it holds keep the command from ending before the faults.
        second = cluster.add()
        wait_until(lambda: "2 at work" in log.read_text(), driver)
        (other,) = players_on(second)
        other.suspend()
        first.kill()
        wait_until(lambda: "worker was lost" in log.read_text(), driver)
        kill_tree(second)
        output, _ = driver.communicate(timeout=180)
    finally:
        kill_tree(driver)
    assert driver.returncode == 0, log.read_text()
    assert "cannot use the GPU of the Ray node 127.0.0.1" in log.read_text()
    assert "self-play runs on the CPU" in log.read_text()
    lost = re.findall(r"will play its (\d+) games", log.read_text())
    assert sum(int(held) > 0 for held in lost) == 2
    examples = plain_examples(tmp_path / "games")
    assert json.loads(output).items() >= {"games": count, "positions": len(examples)}.items()
    ids = {example["game"].int64_list.value[0] for example in examples}
    assert ids == {seeds.derive(5, number) for number in range(count)}


@pytest.mark.slow
def test_a_lost_head_ends_the_loop_with_its_games_and_training_saved(
    cluster, tmp_path, monkeypatch
):
    monkeypatch.setenv("RAY_gcs_rpc_server_reconnect_timeout_s", "2")  # Instead of a minute.
    receive, arrived, looks_with_games = Relay.receive, [], itertools.count()

    def receive_until_the_head_is_lost(relay, timeout):
        # The loop looks for games before each step, so some steps come before the loss.
        if len(arrived) >= 30 and next(looks_with_games) == 3:
            cluster.stop()
        for message in receive(relay, timeout):
            if isinstance(message, messages.FinishedGame):
                arrived.append(message)
            yield message

    monkeypatch.setattr(Relay, "receive", receive_until_the_head_is_lost)
    settings = QUICK_LOOP | {"generation_steps": 10_000, "device": "cpu"}
    with pytest.raises(RunError, match=f"cluster at {cluster.address} was lost"):
        main.loop(tmp_path / "run", ray=cluster.address, **settings)
    examples = plain_examples(tmp_path / "run/data")
    stored = {example["game"].int64_list.value[0] for example in examples}
    assert stored == {game.id for game in arrived}
    _, variables = checkpoints.newest(tmp_path / "run/work")
    assert variables["global_step"] > 0


@needs_isolation
@pytest.mark.skipif(not shutil.which("strace"), reason="strace is missing")
@pytest.mark.slow
def test_local_ray_takes_up_each_model_starts_again_and_calls_nobody(tmp_path):
    trace = ["strace", "-f", "--seccomp-bpf", "-qq", "-e", "trace=connect,sendto,sendmmsg,bind"]
    settings = QUICK_LOOP | {"generations": 3, "generation_steps": 30, "cores": 1}
    # Training must need more games than the first model has played when the second arrives.
    settings |= {"reuse": 0.15, "readouts": 16}
    script = f"""if True:
        import main
        main.loop({str(tmp_path / "run")!r}, ray="local", **{settings})
        again = main.selfplay({str(tmp_path / "run")!r}, "games", ray="local", games=2, cores=1)
        assert again.games == 2"""
    command = [*ISOLATED, *trace, "-o", tmp_path / "calls", sys.executable, "-c", script]
    long_temp_dir = tmp_path / ("too-long-for-a-socket" * 3)
    long_temp_dir.mkdir()
    variables = os.environ | {"PYTHONPATH": str(ROOT), "TMPDIR": str(long_temp_dir)}
    done = subprocess.run(
        command, cwd=tmp_path, env=variables, capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stderr

    pattern = r'(?:inet_addr\(|AF_INET6, )"([^"]+)"'
    reached = set(re.findall(pattern, (tmp_path / "calls").read_text()))
    assert reached
    assert reached <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
    assert len(list((tmp_path / "run/data/selfplay").iterdir())) >= 2
    last = metrics_of(tmp_path / "run")[-1]
    assert last["samples"] <= settings["reuse"] * last["positions"]
    assert "ray" not in (tmp_path / "run/settings.toml").read_text()


def test_an_actor_searches_as_deeply_as_it_is_told(tiny):
    model = load_model(tiny.first)
    assignment = messages.Assignment(Game(model.network.spec), PlaySettings(), 0, 1, max_factor=4)

    def evaluations_for_each_move(factor):
        actor = RayActor(assignment, MachineShare(parallel_games=4))
        *games, usage = actor.play(model, factor, [0, 1, 2, 3])
        while len(games) < 4:
            *more_games, more_usage = actor.play(None, factor, [])
            games, usage = games + more_games, usage + more_usage
        return usage.evaluations / sum(game.moves for game in games)

    assert evaluations_for_each_move(4) > 2 * evaluations_for_each_move(1)


def test_a_machine_without_a_short_directory_for_sockets_is_told_so(tiny, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / ("long" * 10)))
    monkeypatch.setattr(ray_cluster, "SHORT_TEMP_DIRS", ("/no/such/dir",))
    with pytest.raises(UserError, match="Set TMPDIR"):
        main.selfplay(tiny.first, tmp_path / "games", ray="local")


def test_a_wrong_address_is_refused_before_any_work(tiny, tmp_path):
    done = run("selfplay", tiny.first, tmp_path / "games", "--ray", f"127.0.0.1:{free_port()}")
    assert done.returncode == 2
    assert "No Ray head answers" in done.stderr
    for address in ("", "somewhere", "ray://127.0.0.1:1", "127.0.0.1:port"):
        with pytest.raises(UserError, match="HOST:PORT"):
            main.loop(tmp_path / "run", ray=address)
    assert not list(tmp_path.iterdir())
