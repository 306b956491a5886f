"""What the releases promised. Their fixtures were written by them, and never change.

A later release may add to what they list, and may take nothing away. This file opens what the first
release stored, and checks the names and keys of both. The folder `released` has the rest.
"""

import inspect
import json
import pkgutil
import shutil
import subprocess
import sys

import numpy as np
import pytest

import dual_net
import main
import selfplay
from dual_net.settings import NetworkSettings
from tests.helpers import ROOT, metrics_of, parsed, run
from tests.released.helpers import FIXTURES, keys_of
from tests.released.helpers import RELEASED as SECOND

RELEASED = json.loads((FIXTURES / "surface_1.json").read_text())
EXAMPLES = {"int": ("6", 6), "float": ("0.5", 0.5), "str": ("007", "007"), "bool": ("false", False)}


@pytest.fixture
def stored(tmp_path, monkeypatch):
    """The current directory, with a run and with what the step commands stored."""
    shutil.copytree(FIXTURES / "steps_format_1", tmp_path, dirs_exist_ok=True)
    shutil.copytree(FIXTURES / "run_format_1", tmp_path / "run")
    (tmp_path / "game.sgf").write_text("(;SZ[5]KM[7.5]RE[B+R];B[cc];W[bb])")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize("command", RELEASED["commands"])
def test_a_command_takes_its_arguments_and_flags_in_every_spelling(command):
    released = RELEASED["commands"][command]
    paths = [f"00{index}" for index in range(len(released["arguments"]))]
    for name, kind in released["flags"].items():
        text, value = EXAMPLES[kind]
        dashed = name.replace("_", "-")
        spellings = [[f"--{name}", text], [f"--{name}={text}"], [f"--{dashed}", text]]
        if kind == "bool":
            spellings += [[f"--no-{dashed}"]]
        for words in spellings:
            for line in ([*paths, *words], [*words, *paths], [*words, "--", *paths]):
                arguments, flags = parsed([command, *line])
                assert (arguments, flags) == (paths, {name: value})


@pytest.mark.parametrize(
    ("name", "released"), [*RELEASED["names"].items(), *SECOND["names"].items()]
)
def test_a_public_name_takes_its_parameters(name, released):
    found = pkgutil.resolve_name(name)
    package, short_name, *nested = name.split(".")
    assert nested or short_name in sys.modules[package].__all__
    if package == "rl_loop" and not nested:
        assert getattr(main, short_name) is found
    if released is None:
        assert issubclass(found, Exception)
        return
    signature = inspect.signature(found)
    positional = released["positional"]
    assert list(signature.parameters)[: len(positional)] == positional
    signature.bind(**dict.fromkeys(released["required"]))
    signature.bind(**dict.fromkeys(positional + released["keyword"]))
    signature.bind(*positional, *["more"] * released["takes_more_positional"])
    if released["takes_settings"]:
        signature.bind(*positional, seed=1, batch_size=1)


def test_a_users_network_gets_the_settings_that_it_got():
    settings = NetworkSettings(board_size=5, blocks=2, channels=8)
    assert (settings.board_size, settings.blocks, settings.channels) == (5, 2, 8)
    assert (settings.features, settings.spec.input_shape) == ("kosumi1", (5, 5, 21))


@pytest.mark.parametrize("order", ["names, modules", "modules, names"])
def test_no_module_shadows_a_public_name(order):
    script = f"""if True:
        import importlib, inspect, pkgutil, dual_net, rl_loop, selfplay
        packages = dual_net, selfplay, rl_loop
        def modules():
            for package in packages:
                for module in pkgutil.iter_modules(package.__path__):
                    if module.name in package.__all__:
                        importlib.import_module(f"{{package.__name__}}.{{module.name}}")
        def names():
            for package in (selfplay, rl_loop):
                assert all(callable(getattr(package, name)) for name in package.__all__)
        for step in ({order}, names):
            step()"""
    subprocess.run([sys.executable, "-c", script], cwd=ROOT, check=True)


@pytest.mark.slow
def test_each_result_has_its_json_keys(stored, command_line):
    for line, keys in SECOND["json_keys"].items():  # It repeats the lines of the first release.
        status, out, err = command_line(f"{line} --json")
        assert status == 0, err
        assert keys_of(json.loads(out)) >= {*keys, *RELEASED["json_keys"].get(line, ())}, line
    assert "model.ckpt-18" in main.inspect("work")["checkpoints"]
    newest = metrics_of(stored / "run")[-1]
    assert newest["step"] == 10
    # These wait for the first game that this invocation finishes.
    assert keys_of(newest) | {"black_win_rate", "game_length"} >= set(RELEASED["metrics_keys"])


def test_the_exit_statuses(stored, command_line):
    """The tests of faults hold 1 for a failure, and 130 and 143 for signals."""
    for line, status in (("--help", 0), ("", 2), ("lop", 2), ("inspect none", 2)):
        assert command_line(line)[0] == status
    assert run("loop", "--help").returncode == 0


def test_the_engine_knows_its_commands(stored):
    listed = run("gtp", "models/000001", input="list_commands\n").stdout.split()
    assert set(listed) >= {*RELEASED["gtp_commands"], *SECOND["gtp_commands"]}


def test_a_stored_model_gives_the_same_answers(stored):
    answer = selfplay.Predictor("models/000001").predict("C3 B2", komi=5.5)
    assert vars(answer).keys() >= set(RELEASED["prediction_fields"])
    for name, wanted in RELEASED["stored"]["predict"].items():
        assert getattr(answer, name) == pytest.approx(wanted, abs=1e-4)


@pytest.mark.parametrize("source", ["work", "models/000001"])
def test_stored_weights_give_the_same_costs_on_stored_records(stored, source):
    wanted = RELEASED["stored"]["validate"]
    found = vars(main.validate(source, "holdout"))
    assert {name: found[name] for name in wanted} == pytest.approx(wanted, rel=1e-4)


def test_a_stored_run_opens(stored):
    """The test of the JSON keys continues it, as it does the working directory."""
    assert main.inspect("run")["generation"] == 1
    assert main.validate("run", "run/data/holdout").examples > 0
    assert main.rate("run", games=0).games == 2


def test_a_stored_working_directory_remembers_its_records(stored):
    assert main.train("work", "games").steps == 0


def test_stored_arrays_come_back(stored):
    dataset = dual_net.read_records("arrays.tfrecord.zz", ["image", "name", "precise"])
    found = next(dataset.batch(2).as_numpy_iterator())
    assert np.array_equal(found["image"], np.arange(12, dtype=np.int16).reshape(2, 2, 3))
    assert (found["name"].tolist(), found["precise"].tolist()) == ([b"a", b"b"], [0.1, 0.2])
