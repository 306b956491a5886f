"""A run is created whole or not at all, and from then on is resumed."""

import shutil
import tomllib
from unittest.mock import patch

import pytest

import main
from dual_net import UserError
from dual_net.steps import bootstrap, stored_weights
from rl_loop.learner import start
from rl_loop.learner.call import Budget, Call
from rl_loop.learner.spare_play import SparePlay
from rl_loop.run import creation, resuming
from rl_loop.run.directory import RunDir
from rl_loop.settings import RunSettings
from tests.helpers import QUICK_LOOP, ROOT, contents


def asked(**flags):
    return RunSettings.from_user(None, flags)


def spends_on(settings):
    """Whether spare play lowers the reuse, and whether it deepens the search."""
    spare = SparePlay.of(settings, Call(Budget()))
    spare.surplus = 4
    return spare.reuse < settings.training.reuse, spare.readout_factor > 1


@pytest.mark.parametrize("is_warm", [True, False])
def test_a_start_that_is_cut_off_leaves_nothing_for_the_next(tiny, tmp_path, is_warm):
    with (
        patch.object(bootstrap, "run_training", side_effect=KeyboardInterrupt),
        pytest.raises(KeyboardInterrupt),
    ):
        main.loop(tmp_path, warm_start_from=tiny.second if is_warm else None, board_size=5)
    assert contents(tmp_path).keys() == {".lock"}
    after = creation.plan_in(RunDir(tmp_path), asked(board_size=5), tiny.first)
    assert after.settings == creation.plan(asked(board_size=5), tiny.first).settings


def test_a_start_that_is_killed_after_its_rename_is_resumed_as_it_was_made(tiny, tmp_path):
    run, settings = RunDir(tmp_path), QUICK_LOOP | {"blocks": 2}
    run.settings_file.write_text("momentum = 0.8")
    new = creation.plan_in(run, asked(**settings), tiny.second)
    with patch.object(RunDir, "finish_creation"):
        creation.create(run, new, seed=1)
    with (
        patch.object(start, "_run_learner", side_effect=KeyboardInterrupt),
        pytest.raises(KeyboardInterrupt),
    ):
        main.loop(tmp_path)
    inherited, source = (stored_weights.read(path).snapshot for path in (run.work, tiny.second))
    assert (inherited.weights["stem/kernel"] == source.weights["stem/kernel"]).all()
    assert run.settings().as_dict() == new.settings.as_dict()
    assert (new.settings.training.momentum, new.settings.training.inherited_samples) == (0.8, 1920)
    assert run.warm_start.read_text() == f"{tiny.second}\n"
    assert not list(run.work.glob("*.toml"))


@pytest.mark.parametrize("lost", ["work", "work/model.ckpt-*"])
def test_a_run_without_weights_never_begins_again_from_random_ones(learned, tmp_path, lost):
    run = shutil.copytree(learned, tmp_path / "run")
    for path in run.glob(lost):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    with pytest.raises(UserError, match=f"no checkpoint.* --warm_start_from {run}"):
        main.loop(run, generations=1)


@pytest.mark.parametrize(("name", "game"), [("c4", None), ("snort", "snort.py")])
def test_a_released_run_resumes_with_its_values(name, game):
    released = ROOT / "tests/fixtures/release_2"
    run = RunDir(released / "runs" / name)
    _, settings = resuming.game_and_settings(run, asked(game=game and released / game))
    stored = tomllib.loads(run.settings_file.read_text())
    del stored["format_version"]
    assert settings.as_dict().items() >= stored.items()
    assert spends_on(settings) == (True, False)


def test_a_games_own_schedule_in_a_released_run_is_not_taken_for_the_users():
    run = RunDir(ROOT / "tests/fixtures/release_2/runs/c4")
    _, settings = resuming.game_and_settings(run, asked(readouts="none"))
    assert spends_on(settings) == (True, True)


def test_a_resumed_run_keeps_what_is_not_given_again(learned):
    game, settings = resuming.game_and_settings(RunDir(learned), asked(reuse=4, rules="komi=5"))
    assert (game.rules, settings.rules.komi, settings.play.readouts) == ({"komi": 5}, 5, 16)
    assert (settings.loop.spare_play, spends_on(settings)) == ("both", (False, False))
    with pytest.raises(UserError, match="has blocks 2, which cannot change to 3"):
        resuming.game_and_settings(RunDir(learned), asked(blocks=3))


@pytest.mark.parametrize(
    ("line", "flags", "komi"),
    [
        ("komi = 6.5", {}, 6.5),
        ("komi = 6.5", {"komi": "none"}, 7.5),
        ("komi = 6.5", {"rules": "komi=2"}, 2),
        ('komi = 7.5\nrules = "komi=3"', {}, 3),
        ('komi = 7.5\nrules = "komi=3"', {"komi": 1}, 1),
        ('komi = 7.5\nrules = "komi=3"', {"rules": "none"}, 7.5),
    ],
)
def test_a_run_plays_by_the_komi_that_it_stores(learned, tmp_path, line, flags, komi):
    run = RunDir(shutil.copytree(learned, tmp_path / "run", ignore=shutil.ignore_patterns("sgf")))
    run.settings_file.write_text(run.settings_file.read_text().replace("komi = 7.5", line))
    game, settings = resuming.game_and_settings(run, asked(**flags))
    assert game.rules == settings.rules.by_name() == {"komi": komi}
