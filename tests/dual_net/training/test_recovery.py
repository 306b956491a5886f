"""Training is never lost in silence."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import main
from dual_net import RunError
from dual_net.training import checkpoints, recovery
from dual_net.training.training_hook import TrainingHook
from kosumi_support.tf import plain_errors, tf, tf1
from tests.helpers import ISOLATED, ROOT, TINY, needs_isolation


@pytest.fixture
def fail_at(monkeypatch):
    """Makes the step after each of the given ones fail once. Checkpoints are at every tenth."""
    pending, now, before_run = [], {}, TrainingHook.before_run
    run = tf1.Session._call_tf_sessionrun  # A step that was planned does not go through `run`.

    def noting(hook, context):
        if hook.step % 10 == 0:
            hook.save()
        fetches = before_run(hook, context)
        now["fails"] = pending[:1] == [hook.step]
        return fetches

    def failing(session, *arguments, **keywords):
        if now.pop("fails", False):
            kind = (tf.errors.AbortedError, tf.errors.UnavailableError)[pending.pop(0) % 2]
            raise kind(None, None, "injected")
        return run(session, *arguments, **keywords)

    monkeypatch.setattr(TrainingHook, "before_run", noting)
    monkeypatch.setattr(tf1.Session, "_call_tf_sessionrun", failing)
    return pending.extend


@pytest.mark.slow
def test_a_lost_session_goes_on_from_the_newest_checkpoint(tiny, tmp_path, fail_at, caplog):
    """The network grows at step 10, so that there is an ancestor whose weights could return."""
    work, settings = tmp_path / "work", TINY | {"blocks": 3, "growth_samples": 320}
    main.bootstrap(work, tmp_path / "model", seed=1, **settings)
    fail_at([24])
    assert main.train(work, tiny.games, steps=30, cores=1).step == 30
    assert "lost its session at step 24 (AbortedError)" in caplog.text
    assert "checkpoint, that of step 20" in caplog.text
    # Adam's count of its steps since the network grew would have started again with the weights.
    assert checkpoints.newest(work)[1]["beta2_power"] == pytest.approx(0.99**21, rel=1e-4)


@pytest.mark.slow
def test_recoveries_that_get_nowhere_end_the_training(tiny, work, fail_at, monkeypatch):
    monkeypatch.setattr(recovery, "MOST_IN_A_ROW", 1)
    before = checkpoints.newest(work)[1]
    fail_at([61, 61])
    with pytest.raises(RunError, match=r"UnavailableError\) 2 times in a row.*step 60 is intact"):
        main.train(work, tiny.games, steps=5, cores=1)
    after = checkpoints.newest(work)[1]
    assert all(np.array_equal(before[name], after[name]) for name in before)


@needs_isolation
@pytest.mark.slow
def test_a_parameter_server_that_restarts_or_stays_away_costs_no_checkpoint(tiny, work):
    program = [sys.executable, Path(__file__).with_name("flaky_cluster.py"), work, tiny.games]
    variables = os.environ | {"PYTHONPATH": str(ROOT)}
    done = subprocess.run(
        [*ISOLATED, *program], capture_output=True, text=True, timeout=280, env=variables
    )
    assert done.returncode == 0, done.stderr
    seen = json.loads(done.stdout)
    assert seen["status"] == 143
    assert 60 < seen["saved"] <= seen["resumed_from"][0] < seen["resumed_from"][1]
    assert seen["log"].count("Waiting for the parameter server") == 3


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_second_signal_ends_a_command_that_is_stuck_in_native_code(number):
    script = """if True:
        import ctypes, sys, rl_loop.inspection
        from kosumi_support import interrupts
        from rl_loop import cli
        interrupts.SAVING_SECONDS = 0.1
        def stuck(path):
            mutex, libc = ctypes.create_string_buffer(64), ctypes.CDLL(None)
            libc.pthread_mutex_lock(mutex)
            with interrupts.deferred():
                print(flush=True)
                libc.pthread_mutex_lock(mutex)
        rl_loop.inspection.describe = stuck
        sys.exit(cli.main(["inspect", "anything"]))"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", script], cwd=ROOT, **pipes) as process:
        try:
            process.stdout.readline()
            process.send_signal(number)
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(timeout=0.5)
            process.send_signal(number)
            assert process.wait(timeout=60) == 128 + number
            assert "second signal" in process.stderr.read()
        finally:
            process.kill()


def test_what_replaces_or_outlives_a_file_is_on_the_disk_first(tiny, work, tmp_path, monkeypatch):
    """A power cut keeps only what was synced, so the order of these calls is the promise."""
    synced, unsynced_folders, renamed, removed = set(), set(), [], []
    fsync, replace, unlink = os.fsync, os.replace, os.unlink

    def noting_sync(descriptor):
        synced.add(os.fstat(descriptor).st_ino)
        unsynced_folders.discard(os.fstat(descriptor).st_ino)
        fsync(descriptor)

    def checked_replace(draft, place):
        place, folder = Path(place), Path(place).parent.stat().st_ino
        synced.remove(os.stat(draft).st_ino)
        assert place.suffix not in (".index", ".json") or is_part(place) or not unsynced_folders
        renamed.append(place.name)
        unsynced_folders.add(folder)
        replace(draft, place)

    def is_part(place):
        return place.name == "model.index"

    def checked_unlink(path, **how):
        if os.path.exists(path) and "model.ckpt" in str(path):
            assert "model.ckpt-61.index" in renamed
            assert not unsynced_folders
            removed.append(Path(path).name)
        unlink(path, **how)

    monkeypatch.setattr(os, "fsync", noting_sync)
    monkeypatch.setattr(os, "replace", checked_replace)
    monkeypatch.setattr(os, "unlink", checked_unlink)
    main.train(work, tiny.games, steps=1, keep_checkpoints=2, model_save_path=tmp_path / "model")
    assert {"estimator.toml", "checkpoint", "trained_on.json", "model.json"} <= set(renamed)
    assert "model.ckpt-0.index" in removed
    assert not unsynced_folders


def test_tensorflows_cause_is_shown_and_not_its_hint():
    def fail(message):
        with plain_errors():
            raise tf.errors.ResourceExhaustedError(None, None, f"At node:\n{message}\n{tail}")

    tail = "\t [[{{node conv}}]]\nHint: If you want a list, add an option.\n"
    with pytest.raises(RunError, match=r"out of memory.*--batch_size"):
        fail("OOM when allocating tensor with shape[65536,9,9,48]")
    with pytest.raises(RunError, match=r"failed: No space left on device.$"):
        fail("No space left on device")
