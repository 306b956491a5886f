import contextlib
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
from dual_net import UserError
from selfplay import games, ray_cluster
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


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def kill_tree(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        for member in [*process.children(recursive=True), process]:
            with contextlib.suppress(psutil.NoSuchProcess):
                member.kill()


@pytest.fixture
def add_node(monkeypatch):
    """Starts nodes of one core each, on which importing TensorFlow is an error."""
    monkeypatch.setenv("RAY_AUTH_TOKEN", secrets.token_hex())
    with tempfile.TemporaryDirectory(prefix="ray-", ignore_cleanup_errors=True) as home:
        variables = os.environ | ray_cluster.quiet_environment(Path(home)) | {"RAY_TMPDIR": home}
        Path(home, "tensorflow.py").write_text("raise ImportError('not on a worker')")
        variables["PYTHONPATH"] = os.pathsep.join([home, variables["PYTHONPATH"]])
        program = [sys.executable, Path(__file__).with_name("ray_nodes.py")]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        nodes = psutil.Popen(program, env=variables, text=True, **pipes)

        def add():
            print(file=nodes.stdin, flush=True)
            node = json.loads(nodes.stdout.readline())
            return node["address"], psutil.Process(node["raylet"])

        try:
            yield add
        finally:
            kill_tree(nodes)


def players_on(node):
    found = []
    for process in node.children(recursive=True):
        with contextlib.suppress(psutil.Error):
            found += [process] if "ray::Player" in " ".join(process.cmdline()) else []
    return found


def test_workers_join_and_die_and_every_game_comes_once(tiny, add_node, tmp_path):
    (address, head), count, log = add_node(), 200, tmp_path / "log"
    words = ["selfplay", tiny.second, tmp_path / "games", "--ray", address, "--json"]
    words += flags({"games": count, "seed": 5, "readouts": 16})
    with log.open("w") as errors:
        driver = psutil.Popen([*MAIN, *map(str, words)], stdout=subprocess.PIPE, stderr=errors)
    try:
        wait_until(lambda: "1 at work" in log.read_text(), driver)
        (first,) = players_on(head)
        first.suspend()  # The games it holds keep the command from ending before the faults.
        _, second = add_node()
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
    lost = re.findall(r"will play its (\d+) games", log.read_text())
    assert sum(int(held) > 0 for held in lost) == 2
    examples = plain_examples(tmp_path / "games")
    assert json.loads(output).items() >= {"games": count, "positions": len(examples)}.items()
    ids = {example["game"].int64_list.value[0] for example in examples}
    assert ids == {games.derive(5, number) for number in range(count)}


@needs_isolation
@pytest.mark.skipif(not shutil.which("strace"), reason="strace is missing")
def test_local_ray_takes_up_each_model_starts_again_and_calls_nobody(tmp_path):
    trace = ["strace", "-f", "--seccomp-bpf", "-qq", "-e", "trace=connect,sendto,sendmmsg,bind"]
    settings = QUICK_LOOP | {"generations": 3, "generation_steps": 120, "cores": 1}
    settings["reuse"] = 0.5  # So low that the first model's games cannot last to the end.
    script = f"""if True:
        import main
        main.loop({str(tmp_path / "run")!r}, ray="local", **{settings})
        again = main.selfplay({str(tmp_path / "run")!r}, "games", ray="local", games=2, cores=1)
        assert again.games == 2"""
    command = [*ISOLATED, *trace, "-o", tmp_path / "calls", sys.executable, "-c", script]
    variables = os.environ | {"PYTHONPATH": str(ROOT)}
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


def test_a_wrong_address_is_refused_before_any_work(tiny, tmp_path):
    done = run("selfplay", tiny.first, tmp_path / "games", "--ray", f"127.0.0.1:{free_port()}")
    assert done.returncode == 2
    assert "No Ray head answers" in done.stderr
    for address in ("", "somewhere", "ray://127.0.0.1:1", "127.0.0.1:port"):
        with pytest.raises(UserError, match="HOST:PORT"):
            main.loop(tmp_path / "run", ray=address)
    assert not list(tmp_path.iterdir())
