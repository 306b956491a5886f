"""The cache that lets the built-in network be exported without TensorFlow."""

import dataclasses
import subprocess
import sys

import pytest

import main
from dual_net.directories.path_kinds import file_of
from dual_net.settings import NetworkSettings
from dual_net.steps import export
from dual_net.steps.exporting import template_cache
from dual_net.steps.exporting.model_template import ModelTemplate
from tests.helpers import ROOT

NETWORK = NetworkSettings(board_size=5, blocks=1, channels=4)
TEMPLATE = ModelTemplate({"kernel": [2, 3]}, b"meta" * 99, b"onnx" * 99)


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache" / "kosumi" / "templates"


@pytest.fixture
def converted(cache, monkeypatch):
    """The networks that have been converted, by a quick stand-in."""
    networks = []
    monkeypatch.setattr(template_cache, "_convert", lambda n: networks.append(n) or TEMPLATE)
    return networks


@pytest.mark.slow
def test_a_second_export_needs_no_conversion_and_writes_the_same_files(tiny, cache, tmp_path):
    main.export(tiny.work, tmp_path / "first")
    script = """if True:
        import sys, main
        main.export(sys.argv[1], sys.argv[2])
        assert not {"tf2onnx", "numba"} & sys.modules.keys()"""
    subprocess.run(
        [sys.executable, "-c", script, tiny.work, tmp_path / "second"], cwd=ROOT, check=True
    )
    for ending in export.ENDINGS:
        first, second = (file_of(tmp_path / name, ending) for name in ("first", "second"))
        assert first.read_bytes() == second.read_bytes()


def test_a_template_depends_on_the_network_the_sources_and_the_libraries(converted, monkeypatch):
    for _ in range(2):
        assert template_cache.template_of(NETWORK) == TEMPLATE
    assert len(converted) == 1
    template_cache.template_of(dataclasses.replace(NETWORK, extra_heads=False))
    monkeypatch.setattr(template_cache, "_SOURCE_DIGEST", "edited")
    template_cache.template_of(NETWORK)
    monkeypatch.setattr(template_cache, "_versions", lambda: ["upgraded"])
    template_cache.template_of(NETWORK)
    assert len(converted) == 4


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[:-30],
        lambda data: data.replace(b"onnxonnx", b"onnxonyx"),
    ],
)
def test_a_damaged_template_is_made_again_and_replaced(cache, converted, damage):
    template_cache.template_of(NETWORK)
    (path,) = cache.iterdir()
    path.write_bytes(damage(path.read_bytes()))
    for _ in range(2):
        assert template_cache.template_of(NETWORK) == TEMPLATE
    assert len(converted) == 2


def test_a_cache_that_cannot_be_written_is_done_without(converted, tmp_path):
    (tmp_path / "cache").write_text("A file is in the way, which stops root too.")
    assert template_cache.template_of(NETWORK) == TEMPLATE


def test_a_users_own_network_is_never_cached(cache, converted):
    own = dataclasses.replace(NETWORK, network="mine:network")
    for _ in range(2):
        template_cache.template_of(own)
    assert converted == [own, own]
    assert not cache.exists()


def test_the_cache_is_bounded(cache, converted, monkeypatch):
    monkeypatch.setattr(template_cache, "MOST_CACHED", 2)
    for blocks in range(1, 5):
        template_cache.template_of(dataclasses.replace(NETWORK, blocks=blocks))
    assert len(list(cache.iterdir())) == 2
