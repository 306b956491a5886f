import os
import tempfile

import numba
import pytest

from kosumi_support import files, kernel_cache


def double(number):
    return 2 * number


def compilations(*numbers):
    """How often a new process would have to compile, to double these."""
    compiled = numba.njit(double)
    compiled._cache = kernel_cache.KernelCache(double, "edition")
    assert [compiled(number) for number in numbers] == [2 * number for number in numbers]
    return sum(compiled.stats.cache_misses.values())


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    kernel_cache._spare_directory.cache_clear()
    yield tmp_path / "cache"
    kernel_cache._spare_directory.cache_clear()


def make_read_only(directory, monkeypatch):
    """Permissions would not stop a test that runs as root."""

    def write(path, data, write=files.write):
        if path.is_relative_to(directory):
            raise OSError(30, "Read-only file system")
        write(path, data)

    monkeypatch.setattr(files, "write", write)


@pytest.mark.parametrize("share", [0, 0.5])
def test_a_damaged_kernel_is_compiled_again(cache, share):
    assert [compilations(1), compilations(1)] == [1, 0]
    (path,) = cache.rglob("*.kernel")
    os.truncate(path, int(share * path.stat().st_size))
    assert [compilations(1), compilations(1)] == [1, 0]


def test_a_read_only_cache_is_used_and_what_it_lacks_is_compiled_once(cache, monkeypatch):
    compilations(1)
    make_read_only(cache, monkeypatch)
    assert [compilations(1), compilations(1, 0.5), compilations(1, 0.5)] == [0, 1, 0]
    assert len(list(cache.rglob("*.kernel"))) == 1


def test_no_kernel_is_taken_from_a_directory_that_others_may_write_to(cache, monkeypatch):
    make_read_only(cache, monkeypatch)
    compilations(1)
    kernel_cache._spare_directory().chmod(0o777)
    kernel_cache._spare_directory.cache_clear()
    assert compilations(1) == 1
