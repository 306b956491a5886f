"""Stored files never run code that the user has not named for their directory."""

import json
import shlex
import shutil
import sys
from pathlib import Path

import pytest

import dual_net
import main
from dual_net import UserError
from dual_net.directories import named_code
from dual_net.network import residual_network
from kosumi_support import files, plugins
from selfplay import Predictor
from tests.helpers import QUICK_LOOP, ROOT, contents, flags, metrics_of, run

MODULE = "download.theirs"
CODE = {"network": f"{MODULE}:network", "extra_loss": f"{MODULE}:extra_loss"}
SOURCE = """
from dual_net.network import residual_network as network

def extra_loss(outputs, labels, planes):
    return 0 * outputs["value_logit"] + 2
"""
PLAYING_A_CHECKPOINT = [
    "evaluate download/work random",
    "evaluate random download/work/model.ckpt-0",
    "rate download/work",
    "rate download --anchors download/work",
    "selfplay download/work games",
    "gtp download/work",
    "play download/work",
    "inspect download/work/model.ckpt-5",
    "convert download/work out download/sgf",
]
TRAINING = [
    "train download/work download/data/selfplay",
    "train download download/data/selfplay",
    "validate download/work download/data/holdout",
    "validate download/work download/data/holdout --checkpoint_name all",
    "loop download --generations 1",
]
READING_WEIGHTS = [
    "validate download/models/000001 download/data/holdout",
    "export download/work model",
    "export download/work model --format saved_model",
    "export download/models/000001 model --format onnx",
    "bootstrap new model --warm_start_from download/work",
    "loop new --generations 1 --warm_start_from download",
    "experiment plan.toml out",
]


def add_setting(path, name):
    path.write_text(f'{name} = "{CODE[name]}"\n{path.read_text()}')


def as_a_new_process():
    named_code._in_this_process.clear()


@pytest.fixture
def download(tmp_path, monkeypatch):
    """Gives a stored run the settings that it is called with. Their module lies within the run."""
    folder = shutil.copytree(ROOT / "tests/fixtures/run_format_1", tmp_path / "download")
    (folder / "theirs.py").write_text(SOURCE)
    plan = "steps = 1\nwarm_start_from = 'download'\n[arms.base]\n"
    (tmp_path / "plan.toml").write_text(plan)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.setattr(files, "cache_home", lambda: tmp_path / "cache")

    def asking_for(*names):
        for name in names:
            add_setting(folder / "settings.toml", name)
            add_setting(folder / "work/estimator.toml", name)
        for header in folder.glob("models/*.json") if "network" in names else ():
            fields = json.loads(header.read_text()) | {"network": CODE["network"]}
            header.write_text(json.dumps(fields))
        return folder

    yield asking_for
    for name in (MODULE, "download"):
        sys.modules.pop(name, None)


def remedy_in(message):
    return shlex.split(str(message).rpartition("with the command: ")[2])


@pytest.mark.parametrize(
    ("setting", "line"),
    [("network", line) for line in (*PLAYING_A_CHECKPOINT, *TRAINING, *READING_WEIGHTS)]
    + [("extra_loss", line) for line in TRAINING],
)
def test_a_command_is_refused_until_the_user_does_as_it_says(
    download, command_line, monkeypatch, setting, line
):
    folder = download(setting)
    before = contents(folder)
    status, _, errors = command_line(line)
    assert (status, MODULE in sys.modules) == (2, False), errors
    assert remedy_in(errors) == ["trust", str(folder), f"--{setting}={CODE[setting]}"]
    assert errors.count("trust ") == 1
    assert contents(folder) == before

    assert command_line(" ".join(remedy_in(errors)))[0] == 0
    assert MODULE not in sys.modules
    as_a_new_process()

    def stop_at_import(name):
        raise UserError(f"It would import {name}.")

    monkeypatch.setattr(plugins, "load", stop_at_import)
    assert f"It would import {CODE[setting]}." in command_line(line)[2]


@pytest.mark.parametrize("entry", [Predictor, dual_net.make_estimator])
def test_python_is_refused_alike(download, entry):
    with pytest.raises(UserError, match="only code that you name"):
        entry(download("network") / "work")
    assert MODULE not in sys.modules


def test_a_network_that_is_added_to_a_runs_settings_is_refused(download):
    add_setting(download() / "settings.toml", "network")
    with pytest.raises(UserError, match="only code that you name"):
        main.loop("download", generations=1)
    assert MODULE not in sys.modules


@pytest.mark.parametrize("line", [f'network = "{CODE["network"]}"', 'game = "download/theirs.py"'])
def test_the_settings_of_a_run_that_has_not_begun_name_no_code(download, line):
    (download() / "theirs.py").write_text("open('ran', 'w').close()")
    Path("new").mkdir()
    Path("new/settings.toml").write_text(line)
    with pytest.raises(UserError, match="only code that you name"):
        main.loop("new", generations=1)
    assert not Path("ran").exists()


def test_what_needs_no_code_is_not_refused(download, caplog):
    folder = download("extra_loss")
    assert main.validate(folder / "models/000001", folder / "data/holdout").extra_cost is None
    assert f"trust {folder} --extra_loss=" in caplog.text
    assert main.export(folder, "mine/model").step == 5
    assert main.validate("mine/model", folder / "data/holdout").extra_cost is None
    download("network")
    assert Predictor(folder).predict().best_move
    assert main.inspect(folder / "work")["settings"]["network"] == CODE["network"]
    assert MODULE not in sys.modules


def test_a_name_holds_for_one_function_in_one_directory_for_one_user(download, monkeypatch):
    folder = download("network")
    main.trust(folder / "models/000001.onnx", network=CODE["network"])
    as_a_new_process()
    dual_net.make_estimator(folder)

    def assert_refused(directory, **flags):
        with pytest.raises(UserError, match="only code that you name"):
            dual_net.make_estimator(directory, **flags)

    assert_refused(shutil.copytree(folder, "copy"))
    with monkeypatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", "of another user")
        assert_refused(folder)
    add_setting(folder / "settings.toml", "extra_loss")
    assert_refused(folder, network=CODE["network"])
    dual_net.make_estimator(folder, extra_loss="none")
    for settings in (folder / "settings.toml", folder / "work/estimator.toml"):
        settings.write_text(settings.read_text().replace("theirs:", "others:"))
    assert_refused(folder, extra_loss="none")


def test_a_flag_names_code_for_later_commands_and_for_the_models_that_they_write(download):
    folder = download("network", "extra_loss")
    dual_net.make_estimator(folder, **CODE)
    as_a_new_process()
    main.export(folder, "mine/model")
    as_a_new_process()
    assert main.validate("mine/model", folder / "data/holdout").extra_cost == 2


def test_a_home_that_cannot_be_written_stops_only_trust(download, monkeypatch, caplog):
    folder = download("network")
    monkeypatch.setenv("XDG_STATE_HOME", str(folder / "theirs.py"))
    dual_net.make_estimator(folder, network=CODE["network"])
    dual_net.make_estimator(folder, network=CODE["network"])
    assert caplog.text.count("Set XDG_STATE_HOME") == 1
    with pytest.raises(UserError, match="Set XDG_STATE_HOME"):
        main.trust(folder, network=CODE["network"])


def test_the_remedy_is_safe_to_paste(tmp_path):
    directory, function = tmp_path / "a b", "-x;$(y):'z"
    with pytest.raises(UserError) as refusal:
        named_code.require(directory, {"network": function}, asked={})
    assert remedy_in(refusal.value) == ["trust", str(directory), f"--network={function}"]


def test_trust_takes_a_function_that_cannot_be_imported(download):
    network = lambda *arguments: residual_network(*arguments)  # noqa: E731
    settings = download() / "settings.toml"
    settings.write_text(f'network = "{__name__}:{network.__qualname__} 0"\n{settings.read_text()}')
    with pytest.raises(UserError, match="to trust"):
        main.export("download/work", "model", format="frozen")
    main.trust("download", network=network)
    assert main.export("download/work", "model", format="frozen").step == 5


@pytest.mark.parametrize(
    ("line", "complaint"),
    [("trust download", "Give --network"), ("trust nowhere --network a:b", "Check the path")],
)
def test_trust_says_what_it_lacks(download, command_line, line, complaint):
    status, _, errors = command_line(line)
    assert (status, complaint in errors) == (2, True)


@pytest.mark.slow
def test_code_that_is_named_once_serves_later_processes_and_warm_starts(download, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(download().parent))
    quick = [*flags(QUICK_LOOP), "--generations=1"]
    Path("plan.toml").write_text(
        "seeds = 1\nsteps = 2\nmin_window = 100\nreadouts = 2\nwarm_start_from = 'first'\n"
        "rating_games = 2\nrating_readouts = 2\n[arms.base]\n"
    )
    for words in (
        ["loop", "first", *quick, *flags(CODE)],
        ["loop", "first", "--generations=1"],
        ["loop", "second", *quick, "--warm_start_from=first"],
        ["evaluate", "second/work", "random", "--games=2", "--readouts=2", "--workers=1"],
        ["experiment", "plan.toml", "out"],
    ):
        done = run(*words)
        assert done.returncode == 0, done.stderr
    assert metrics_of(Path("first"))[-1]["train"]["extra_cost"] == 2
