"""Each fault is injected into a real run."""

import contextlib
import logging
import os
import resource
import shutil
import signal
import subprocess
from collections import Counter

import psutil
import pytest

import main
from dual_net import RunError, UserError, memory
from dual_net.directories import path_kinds
from dual_net.loading.load import load_model
from dual_net.training import checkpoints
from rl_loop.learner.pacing import Pace
from rl_loop.run import metrics
from rl_loop.run.directory import RunDir
from selfplay.actors import pool
from selfplay.actors.launch import start_local
from selfplay.actors.machine_share import MachineShare
from selfplay.actors.messages import Assignment
from selfplay.game.interface import Game
from selfplay.games.go.spec import go_spec
from selfplay.settings import PlaySettings
from tests.helpers import (
    MAIN,
    QUICK_LOOP,
    contents,
    flags,
    plain_examples,
    run,
    wait_until,
)


@contextlib.contextmanager
def looping(run_dir):
    command = [*MAIN, "loop", run_dir, "--seed=1", *flags(QUICK_LOOP)]
    log = run_dir.with_suffix(".log")
    with log.open("w") as file, subprocess.Popen(command, stderr=file, stdout=file) as process:
        process.log = log
        try:
            yield process
        finally:
            process.kill()


def generation(run_dir):
    return max(RunDir(run_dir).generations(), default=-1)


def wait_for_a_generation(run_dir, process):
    first = max(generation(run_dir), 0)
    wait_until(lambda: generation(run_dir) > first, process)


def has_ended(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def published(run_dir):
    """The games, and the models that exist."""
    found = contents(run_dir)
    return {
        name: data
        for name, data in found.items()
        if ".tmp-" not in name
        and (name.startswith(("data/", "sgf/")) or f"{name.partition('.')[0]}.json" in found)
        and not name.startswith("work/")
    }


@pytest.mark.slow
def test_a_run_killed_at_awkward_moments_loses_nothing(tmp_path):
    run_dir, kept = tmp_path / "run", {}

    def is_writing(folder):
        return generation(run_dir) > 1 and any((run_dir / folder).glob(".tmp-*"))

    for moment in (
        lambda: any(run_dir.glob(".tmp-*")) or (run_dir / "work").exists(),
        lambda: is_writing("models") or generation(run_dir) > 30,
        lambda: is_writing("work") or generation(run_dir) > 60,
    ):
        with looping(run_dir) as process:
            wait_until(moment, process)
            workers = psutil.Process(process.pid).children()
        wait_until(lambda workers=workers: all(map(has_ended, workers)))
        assert published(run_dir).items() >= kept.items()
        kept = published(run_dir)
        (run_dir / ("work" if kept else "") / ".tmp-left").mkdir(exist_ok=True)

    step, last = (
        path_kinds.step_of(path_kinds.checkpoints_in(run_dir / "work")[-1]),
        generation(run_dir),
    )
    result = main.loop(run_dir, generations=2, seed=1)
    assert result.generation == last + 2
    assert step < result.step <= step + 12
    assert published(run_dir).items() >= kept.items()
    assert not list(run_dir.rglob(".tmp-*"))
    assert checkpoints.newest(run_dir / "work")[1]["beta2_power"] == pytest.approx(
        0.99 ** (result.step + 1), rel=1e-3
    )
    first_moves = Counter(
        example["game"].int64_list.value[0]
        for example in plain_examples(run_dir / "data")
        if example["x"].bytes_list.value[0][8::21] == b"\1" * 25
    )
    assert set(first_moves.values()) == {1}


@pytest.mark.slow
def test_a_live_run_refuses_writers_serves_readers_sleeps_and_stops(tiny, tmp_path):
    run_dir = tmp_path / "run"
    with looping(run_dir) as process:
        wait_for_a_generation(run_dir, process)
        with pytest.raises(UserError, match="Another process"):
            main.loop(run_dir, generations=1)
        with pytest.raises(UserError, match="Another process"):
            main.train(run_dir / "work", tiny.games, steps=1)
        assert main.evaluate(run_dir, "random", games=2, readouts=1, workers=1).games == 2
        assert main.export(run_dir, tmp_path / "beside").step > 0
        assert main.report(run_dir).report == str(run_dir / "report.html")

        family = [driver := psutil.Process(process.pid), *driver.children()]
        for member in family:
            member.suspend()
        assert run("gtp", run_dir, input="name\n").stdout == "= Kosumi\n\n"
        for member in family:
            member.resume()
        wait_for_a_generation(run_dir, process)
        process.send_signal(signal.SIGINT)
        assert process.wait(timeout=60) == 130
    assert all(map(has_ended, family))
    assert "Traceback" not in process.log.read_text()
    assert main.inspect(run_dir)["games"] >= metrics.last(run_dir / "metrics.jsonl")["games"]


@pytest.mark.slow
def test_a_worker_that_dies_ends_the_run(tmp_path, command_line, monkeypatch):
    def kill_a_worker(workers, message):
        workers._workers[0].process.kill()

    monkeypatch.setattr(pool.Pool, "broadcast", kill_a_worker)
    status, _, errors = command_line(" ".join(["loop run", *flags(QUICK_LOOP)]))
    assert status == 1
    assert "killed by signal 9" in errors


def test_a_workers_error_comes_to_the_driver():
    with start_local(
        [MachineShare(1)], Assignment(Game(go_spec(5)), PlaySettings(), 0, 0), range(1)
    ) as workers:
        workers.broadcast("not a model")
        with pytest.raises(RunError, match="AttributeError"):
            wait_until(lambda: list(workers.receive(0.1)))


def test_silence_ends_a_pool_but_a_sleep_does_not(monkeypatch):
    clock = iter([0, 10**6, *range(10**6, 10**7)])
    monkeypatch.setattr(pool, "time", type("Clock", (), {"monotonic": lambda: next(clock)}))
    with start_local(
        [MachineShare(1)], Assignment(Game(go_spec(5)), PlaySettings(), 0, 0), range(1)
    ) as workers:
        assert not list(workers.receive(0))
        with pytest.raises(RunError, match="stopped answering"):
            [list(workers.receive(0)) for _ in range(1000)]


@pytest.mark.slow
def test_damaged_files_are_named_and_the_run_goes_on(learned, tmp_path, caplog):
    run_dir = shutil.copytree(learned, tmp_path / "run")
    records = RunDir(run_dir).record_files(holdout=False)[-1].path
    damaged = [records, run_dir / "models/000006.onnx", *run_dir.glob("work/model.ckpt-600.data*")]
    for path in damaged:
        data = bytearray(path.read_bytes())
        for index in range(len(data) // 2, len(data) // 2 + 16):  # One bit may decompress the same.
            data[index] ^= 0xFF
        path.write_bytes(data)
    with (run_dir / "metrics.jsonl").open("a") as file:
        file.write('{"format_version": 1, "gener')
    (run_dir / "work" / "checkpoint").write_text("")
    assert load_model(run_dir).name == "000005"
    caplog.clear()
    with caplog.at_level(logging.WARNING, "kosumi"):
        result = main.loop(run_dir, generations=1, generation_steps=10)
    assert (result.generation, result.step) == (7, 510)
    for name in (records.name, "000006", "model.ckpt-600", "metrics.jsonl"):
        assert caplog.text.count(name) == 1
    assert metrics.last(run_dir / "metrics.jsonl")["generation"] == 7


@pytest.mark.slow
def test_a_run_that_diverges_keeps_its_last_good_state(learned, tmp_path):
    run_dir = shutil.copytree(learned, tmp_path / "run")
    with pytest.raises(RunError, match="diverged"):
        main.loop(run_dir, generations=1, value_weight=1e39)
    assert generation(run_dir) == 6
    assert main.loop(run_dir, generations=1, generation_steps=12).step == 612


@pytest.mark.slow
def test_a_full_disk_is_named_and_the_run_resumes_with_space(learned, tmp_path):
    """No file may grow beyond 20 kB, which fails writes as a full disk does, even for root."""
    run_dir = shutil.copytree(learned, tmp_path / "run")
    kept = published(run_dir)
    limit = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))  # noqa: E731
    done = run("loop", run_dir, "--generations=1", "--generation_steps=12", preexec_fn=limit)
    assert done.returncode == 1
    assert "Make room on the disk" in done.stderr
    assert "Traceback" not in done.stderr
    assert main.loop(run_dir, generations=1, generation_steps=12).step == 612
    assert published(run_dir).items() >= kept.items()
    assert not main.inspect(run_dir / "data")["damaged_files"]


@pytest.mark.skipif(not os.path.isdir("/proc/self"), reason="needs a directory that none may write")
def test_a_place_that_cannot_be_written_is_named(tiny):
    done = run("selfplay", tiny.first, "/proc/self/games", "--games=1")
    assert done.returncode == 1
    assert done.stderr.splitlines()[-1].startswith("Error: ")
    assert "/proc/self/games" in done.stderr


def test_too_little_memory_is_refused_and_stores_nothing(tiny, work, monkeypatch):
    monkeypatch.setattr(memory, "limit", lambda: 1 << 28)
    before = contents(work)
    with pytest.raises(UserError, match=r"there are 0\.3 GB.*Lower --batch_size"):
        main.train(work, tiny.games, batch_size=65536)
    with pytest.raises(UserError, match="Lower --workers"):
        main.selfplay(tiny.first, work / "games", workers=50)
    assert contents(work) == before


def test_the_learner_says_what_it_waits_for(learned, tmp_path, caplog):
    run_dir = shutil.copytree(learned, tmp_path / "run")
    settings = (run_dir / "settings.toml").read_text()
    with caplog.at_level(logging.INFO, "kosumi"), pytest.MonkeyPatch.context() as patch:
        patch.setattr(Pace, "may_play", lambda *_: signal.raise_signal(signal.SIGINT))
        patch.setattr("rl_loop.learner.actors.Actors.collect_games", lambda *_: None)
        with pytest.raises(KeyboardInterrupt):
            main.loop(run_dir, min_window=400_000)
    assert "training waits for 100,000 positions, a quarter of --min_window" in caplog.text
    assert "the actors are starting" in caplog.text
    assert (run_dir / "settings.toml").read_text() == settings
