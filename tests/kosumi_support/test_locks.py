"""One writer at a time, on file systems with and without `flock`."""

import contextlib
import errno
import fcntl
import os
import signal
import subprocess
import sys

import pytest

from dual_net import UserError
from kosumi_support import files, locks
from tests.helpers import ROOT

LEASE_SECONDS = 2.0
HOLDER = f"""if True:
    import errno, fcntl, pathlib, socket, sys
    from kosumi_support import files, locks
    directory, host = sys.argv[1:]
    def unsupported(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")
    fcntl.flock, locks.LEASE_SECONDS = unsupported, {LEASE_SECONDS}
    if host == "another host":
        socket.gethostname = lambda: "node-2"
    with files.sole_writer(pathlib.Path(directory)):
        print("holding", flush=True)
        sys.stdin.read()"""


@pytest.fixture
def without_flock(monkeypatch):
    def unsupported(*_):
        raise OSError(errno.ENOSYS, os.strerror(errno.ENOSYS))

    monkeypatch.setattr(fcntl, "flock", unsupported)
    monkeypatch.setattr(locks, "LEASE_SECONDS", LEASE_SECONDS)


@contextlib.contextmanager
def holder(directory, host):
    command = [sys.executable, "-c", HOLDER, directory, host]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, cwd=ROOT, text=True, **pipes) as process:
        try:
            assert process.stdout.readline() == "holding\n"
            yield process
        finally:
            process.kill()


def assert_refused(directory):
    with pytest.raises(UserError, match="Another process"), files.sole_writer(directory):
        pass


def test_a_writer_of_the_last_release_and_one_of_this_keep_each_other_out(tmp_path):
    with (tmp_path / ".lock").open("a") as theirs:
        with files.sole_writer(tmp_path), pytest.raises(BlockingIOError):
            fcntl.flock(theirs, fcntl.LOCK_EX | fcntl.LOCK_NB)
        fcntl.flock(theirs, fcntl.LOCK_EX | fcntl.LOCK_NB)
        assert_refused(tmp_path)


def test_without_flock_a_directory_that_had_a_writer_takes_the_next(tmp_path, without_flock):
    (tmp_path / ".lock").touch()
    for _ in range(2):
        with files.sole_writer(tmp_path):
            assert (tmp_path / locks.LEASE_NAME).exists()
    assert [path.name for path in tmp_path.iterdir()] == [".lock"]


@pytest.mark.parametrize("host", ["this host", "another host"])
@pytest.mark.slow
def test_without_flock_a_writer_keeps_others_out_until_it_is_killed(tmp_path, without_flock, host):
    with holder(tmp_path, host):
        draft = tmp_path / f"{files.TEMPORARY_PREFIX}draft"
        draft.touch()
        assert_refused(tmp_path)
        assert draft.exists()
    with files.sole_writer(tmp_path):
        assert not draft.exists()


def test_without_flock_a_suspended_writer_stops_if_another_took_its_place(tmp_path, without_flock):
    with holder(tmp_path, "another host") as suspended:
        suspended.send_signal(signal.SIGSTOP)
        with files.sole_writer(tmp_path):
            suspended.send_signal(signal.SIGCONT)
            assert suspended.wait(timeout=60) == -signal.SIGTERM
            assert "lost its lock" in suspended.stderr.read()
