"""These tests use only the command line and public names, so that no move of a module edits one."""

import json
import shutil

import pytest

from tests.released.helpers import FIXTURES


@pytest.fixture
def kosumi(command_line, tmp_path):
    """Runs a command in a copy of what the second release stored, and returns its JSON."""
    shutil.copytree(FIXTURES / "release_2", tmp_path, dirs_exist_ok=True)
    shutil.copytree(FIXTURES / "run_format_1", tmp_path / "runs/5x5")

    def run(line):
        status, out, err = command_line(f"{line} --json")
        assert status == 0, err
        return json.loads(out)

    return run
