"""What make does to .venv, with a Python that only notes what it is asked."""

import os
import shutil
import subprocess

import pytest

from tests.helpers import ROOT


@pytest.fixture
def make(tmp_path):
    for path in (ROOT / "Makefile", *ROOT.glob("requirements*.txt")):
        shutil.copy(path, tmp_path)
    shutil.copytree(ROOT / "scripts", tmp_path / "scripts")
    programs = tmp_path / ".venv/bin"
    programs.mkdir(parents=True)
    for name, body in ("python", 'echo "$@" >> calls'), ("uname", 'echo "$SYSTEM"'):
        (programs / name).write_text(f"#!/bin/sh\n{body}\n")
        (programs / name).chmod(0o755)

    def run(target, system="Linux x86_64"):
        (tmp_path / "calls").write_text("")
        variables = {"PATH": f"{programs}:{os.environ['PATH']}", "SYSTEM": system}
        done = subprocess.run(["make", target], cwd=tmp_path, env=variables, capture_output=True)
        return done.returncode, (tmp_path / "calls").read_text()

    return run


def test_later_targets_leave_the_gpus_libraries_in_place(make, tmp_path):
    assert make("gpu")[0] == 0
    assert "requirements.txt" not in make("test")[1]
    os.utime(tmp_path / ".venv/.runtime", (0, 0))  # As if the pins had changed since.
    assert "onnxruntime-gpu" in make("env")[1].splitlines()[-1]


def test_a_mac_keeps_its_onnx_runtime(make):
    status, calls = make("gpu", "Darwin arm64")
    assert status != 0
    assert "uninstall" not in calls
