"""Local paths and URLs behave alike."""

import errno
import fcntl
import os
import subprocess
import sys

import pytest

from dual_net import UserError
from kosumi_support import file_system, files

NAMES = ["games-held/c.zz", "games/.hidden.zz", "games/a.zz", "games/deep/b.zz", "games/notes"]


@pytest.fixture(params=["local", "ram"])
def root(request, tmp_path):
    root = tmp_path if request.param == "local" else files.path_of(f"ram://{files.unique_name()}")
    for name in NAMES:
        files.write(root / name, name.encode())
    return root


@pytest.mark.parametrize(
    ("pattern", "names"),
    [
        ("games", ["games/a.zz", "games/deep/b.zz"]),
        ("games/notes", ["games/notes"]),
        ("gam*/*.zz", ["games/a.zz", "games-held/c.zz"]),
        ("*/deep/[ab].z?", ["games/deep/b.zz"]),
        ("**/*.zz", ["games/a.zz", "games/deep/b.zz", "games-held/c.zz"]),
    ],
)
def test_find_takes_directories_files_and_globs(root, pattern, names):
    found = files.find(f"{root}/{pattern}", lambda path: path.suffix == ".zz")
    assert found == [root / name for name in names]
    assert [files.read_text(path, limit=100) for path in found] == names


def test_the_start_of_a_name_does_not_exist(root):
    assert not file_system.exists(root / "games/a")
    with pytest.raises(UserError, match=f"Cannot read {root}/games/a:"):
        files.read_bytes(root / "games/a", limit=100)


def test_a_file_cannot_hold_an_output_directory(root):
    assert files.output_dir(root / "new/deep") == root / "new/deep"
    with pytest.raises(UserError, match="notes is a file"):
        files.output_dir(root / "games/notes/deep")


def test_a_directory_is_moved_and_removed_with_its_contents(root):
    file_system.rename(root / "games/deep", root / "moved")
    assert list(files.walk(root / "moved")) == [root / "moved/b.zz"]
    assert not file_system.exists(root / "games/deep/b.zz")
    file_system.remove_tree(root / "moved")
    assert not file_system.exists(root / "moved")


def test_a_local_path_may_have_any_characters_and_needs_no_tensorflow(tmp_path):
    script = """if True:
        import sys
        from dual_net.directories import path_kinds as paths
        from kosumi_support import files
        folder = files.output_dir(sys.argv[1])
        with files.sole_writer(folder):
            files.write(folder / "a", b"")
        assert files.find(folder, bool) == [folder / "a"]
        assert paths.kind_of(folder) is paths.Kind.OTHER
        assert "tensorflow" not in sys.modules"""
    subprocess.run([sys.executable, "-c", script, tmp_path / "ram:" / "é [1]*?\\#%"], check=True)


@pytest.mark.parametrize("can_flush", [True, False])
def test_on_macos_the_drive_is_asked_to_flush_a_file_and_its_name(tmp_path, monkeypatch, can_flush):
    requests = []

    def control(descriptor, command):
        requests.append((os.fstat(descriptor).st_ino, command))
        if not can_flush:
            raise OSError(errno.ENOTSUP, "A network share has no drive to flush.")

    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", control)
    files.write(tmp_path / "a", b"kept")
    assert requests == [(path.stat().st_ino, 51) for path in (tmp_path / "a", tmp_path)]
    assert (tmp_path / "a").read_bytes() == b"kept"
