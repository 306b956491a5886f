"""Small networks and runs, built once and shared by the test processes. Tests only read them."""

import fcntl
import logging
import os
import shutil
import signal
from types import SimpleNamespace

import hypothesis
import pytest

import main
from kosumi_support import machine
from rl_loop import cli
from tests.helpers import TINY

machine.collect_garbage_seldom()  # As the command line does. Graphs are built a third sooner.

hypothesis.settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def state_home(tmp_path_factory):
    """Keeps the record of the code that tests name out of the user's home."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        yield


@pytest.fixture(scope="session")
def build_once(tmp_path_factory):
    root = tmp_path_factory.getbasetemp()
    root = root.parent if os.environ.get("PYTEST_XDIST_WORKER") else root

    def build(name, make):
        with (root / f"{name}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not (root / f"{name}.done").exists():
                shutil.rmtree(root / name, ignore_errors=True)
                make(root / name)
                (root / f"{name}.done").touch()
        return root / name

    return build


@pytest.fixture(scope="session")
def tiny(build_once):
    """One generation on 5x5, made by the step commands."""

    def paths(root):
        names = ("work", "first", "second", "games", "holdout", "sgf")
        return SimpleNamespace(**{name: root / name for name in names})

    def make(root):
        p = paths(root)
        main.bootstrap(p.work, p.first, seed=1, **TINY)
        main.selfplay(
            p.first,
            p.games,
            games=40,
            readouts=8,
            holdout_dir=p.holdout,
            holdout_pct=0.2,
            sgf_dir=p.sgf,
            seed=1,
            workers=1,
        )
        main.train(p.work, p.games, steps=60, model_save_path=p.second, seed=1, cores=1)

    return paths(build_once("tiny", make))


@pytest.fixture
def work(tiny, tmp_path):
    """A working directory that the test may change."""
    return shutil.copytree(tiny.work, tmp_path / "work")


@pytest.fixture(scope="session")
def agz(build_once):
    """An untrained 5x5 network with Minigo's planes."""

    def make(root):
        main.bootstrap(root / "work", root / "model", seed=1, features="agz", **TINY)

    root = build_once("agz", make)
    return SimpleNamespace(work=root / "work", model=root / "model")


@pytest.fixture(scope="session")
def learned(build_once):
    """A 5x5 run that has learned to play."""

    def make(root):
        settings = TINY | {"channels": 16, "batch_size": 64, "min_window": 2000, "report": False}
        main.loop(root, generations=6, readouts=16, holdout_pct=0.1, seed=1, **settings)

    return build_once("learned", make)


@pytest.fixture(scope="session")
def connect_four(build_once):
    """A run that has learned a little Connect Four."""

    def make(root):
        settings = {"blocks": 2, "channels": 16, "batch_size": 64, "report": False, "seed": 1}
        main.loop(root, game="connect_four", generations=3, holdout_pct=0.1, **settings)

    return build_once("connect_four", make)


@pytest.fixture(scope="session")
def chess_model(build_once):
    """An untrained network, with which only the search plays."""

    def make(root):
        main.bootstrap(root / "work", root / "model", game="chess", blocks=1, channels=8, seed=1)

    return build_once("chess", make) / "model"


@pytest.fixture
def command_line(capsys, tmp_path, monkeypatch):
    """Runs the command line in this process, and then puts back what it sets up."""
    log, handler = logging.getLogger("kosumi"), signal.getsignal(signal.SIGTERM)
    monkeypatch.chdir(tmp_path)
    for name in ("handlers", "propagate", "level"):
        monkeypatch.setattr(log, name, getattr(log, name))
    yield lambda line: (cli.main(line.split()), *capsys.readouterr())
    signal.signal(signal.SIGTERM, handler)
