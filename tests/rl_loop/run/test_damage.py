"""Each kind of stored file is emptied, cut and deleted: it is rebuilt, or named with a way out."""

import logging
import os
import shutil

import pytest

import dual_net
import main
from dual_net import UserError
from dual_net.directories.working_dir import WorkingDir
from dual_net.loading.load import load_model
from dual_net.settings import TrainSettings
from dual_net.steps import stored_weights
from dual_net.training.backlog import Backlog
from rl_loop.reports.history import RunHistory
from rl_loop.run.directory import RunDir
from rl_loop.run.game_store import GameStore
from selfplay.game.interface import Game
from selfplay.games.go.spec import go_spec
from tests.helpers import ROOT


def cut_at_a_line(path):
    data = path.read_bytes()
    half = data[: len(data) // 2]
    path.write_bytes(half[: half.rfind(b"\n") + 1] or half)


DAMAGE = {
    "emptied": lambda path: path.write_bytes(b""),
    "cut": lambda path: os.truncate(path, path.stat().st_size // 2),
    "cut at a line": cut_at_a_line,
    "deleted": os.unlink,
}


def board_size(root):
    return WorkingDir.open(root / "run").network.board_size


def newest_step(root):
    return stored_weights.read(root / "work").snapshot.step


def restored_step(root):
    return dual_net.make_estimator(root / "work").get_variable_value("global_step")


def untrained(root):
    backlog = Backlog(WorkingDir.open(root / "work"), step=17, samples=17 * 32)
    return backlog.choose_files(list((root / "games").iterdir()), windowed=True)[1]


def window(root):
    return len(GameStore(RunDir(root / "run"), Game(go_spec(5)), TrainSettings(), {}).window)


def games(root):
    return main.inspect(root / "run")["games"]


def reported(root):
    history = RunHistory.of(RunDir(root / "run"))
    return history.sample_games() is not None and len(history.openings())


def resume(root):
    main.loop(root / "run", generations=1)


def model_weights(root):
    stored_weights.read(root / "models/000001")


def model_files(root):
    load_model(root / "models/000001")


# The file, what meets it, and either the way out that the error gives or the value that is rebuilt.
# The last column says whether a warning has to name the file.
KINDS = [
    ("run/settings.toml", resume, "start a new run with the flags", False),
    ("run/work/estimator.toml", board_size, 5, False),
    ("work/estimator.toml", newest_step, "Or bootstrap a new directory with the flags", False),
    ("work/checkpoint", restored_step, 17, False),
    ("work/model.ckpt-17.index", newest_step, 0, True),
    ("work/model.ckpt-17.data-00000-of-00001", newest_step, 0, True),
    ("work/trained_on.json", untrained, 130, True),
    ("work/events.out.*", newest_step, 17, False),
    ("models/000001.json", model_files, "Export it again", False),
    ("models/000001.onnx", model_files, "Export it again", False),
    ("models/000001.index", model_weights, "Export it again", False),
    ("models/000001.data-00000-of-00001", model_weights, "Export it again", False),
    ("models/000001.meta", model_weights, None, False),
    ("run/models/000001.onnx", lambda root: load_model(root / "run").step, 0, True),
    ("run/models/000001.json", lambda root: load_model(root / "run").step, 0, False),
    ("run/data/selfplay/*/*.zz", window, 0, False),
    ("run/metrics.jsonl", games, 97, False),
    ("run/ratings.jsonl", reported, 2, False),
    ("run/sgf/*/*68games*.sgf", reported, 2, False),
]


@pytest.fixture
def root(tmp_path):
    shutil.copytree(ROOT / "tests/fixtures/steps_format_1", tmp_path, dirs_exist_ok=True)
    shutil.copytree(ROOT / "tests/fixtures/run_format_1", tmp_path / "run")
    return tmp_path


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize(("pattern", "use", "outcome", "warns"), KINDS, ids=[k[0] for k in KINDS])
def test_a_damaged_file_is_rebuilt_or_named(root, caplog, pattern, use, outcome, warns, damage):
    (path,) = root.glob(pattern)
    DAMAGE[damage](path)
    if isinstance(outcome, str):
        with pytest.raises(UserError, match=outcome) as error:
            use(root)
        assert path.stem in str(error.value)
    else:
        with caplog.at_level(logging.WARNING, "kosumi"):
            assert use(root) == outcome
        assert not warns or path.stem in caplog.text


def test_the_ways_out_for_a_runs_settings_work(root, learned):
    (root / "run/settings.toml").write_text("")
    shutil.copy(learned / "settings.toml", root / "run")
    assert main.train(root / "run", root / "games", steps=1, reuse=3).step == 6
    assert RunDir(root / "run").settings().given.items() >= {"reuse": 3, "readouts": 16}.items()
    alone = shutil.move(root / "run/work", root / "alone")
    with pytest.raises(UserError, match="copy that run's settings"):
        WorkingDir.open(alone)
    shutil.copy(root / "run/settings.toml", root / "alone/estimator.toml")
    assert WorkingDir.open(alone).training.reuse == 3


def test_a_slip_in_a_working_directorys_settings_is_named(root):
    with (root / "work/estimator.toml").open("a") as file:
        file.write("resue = 2")
    with pytest.raises(UserError, match="Did you mean reuse"):
        WorkingDir.open(root / "work")


def test_the_report_names_a_damaged_model_and_a_board_that_differs(root):
    (root / "run/models/000001.onnx").write_bytes(b"")
    (trouble,) = main.report(root / "run").troubles
    assert "000001 is damaged" in trouble
    settings = root / "run/settings.toml"
    settings.write_text(settings.read_text().replace("board_size = 5", "board_size = 19"))
    with pytest.raises(UserError, match=r"has board_size 5, which cannot change to 19"):
        main.report(root / "run")
