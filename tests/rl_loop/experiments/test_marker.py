"""An experiment keeps the defaults that it began with."""

import json

import pytest

from kosumi_support.errors import UserError
from rl_loop.experiments import marker
from rl_loop.settings import EARLIER_DEFAULTS, RunSettings
from tests.helpers import read_plan

TODAYS = RunSettings.of({}).as_dict()
PLAN = {"steps": 10, "board_size": 5, "arms": {"base": {}, "other": {"momentum": 0.5}}}


def test_other_defaults_hold_for_every_arm_that_sets_none_and_move_no_run(tmp_path):
    marker.write(tmp_path, TODAYS | {"momentum": 0.7, "c_puct": 2.0})
    kept, new = read_plan(PLAN, tmp_path).arms, read_plan(PLAN).arms
    assert [arm.folder for arm in kept] == [arm.folder for arm in new]
    assert [(arm.asked["momentum"], arm.asked["c_puct"]) for arm in kept] == [(0.7, 2), (0.5, 2)]


def test_an_arm_that_asks_for_todays_default_differs_from_the_stored_baseline(tmp_path):
    marker.write(tmp_path, TODAYS | {"momentum": 0.7})

    def folder(**keys):
        return read_plan(PLAN | keys, tmp_path).arms[0].folder

    assert folder() == folder(momentum=0.7) != folder(momentum=TODAYS["momentum"])


def test_a_games_own_defaults_win_and_its_unused_settings_stay_out(tmp_path):
    marker.write(tmp_path, TODAYS | {"td_lambda": 0.5, "ownership_weight": 1.0})
    plan = {"steps": 10, "game": "connect_four", "arms": {"base": {}}}
    (kept,), (new,) = read_plan(plan, tmp_path).arms, read_plan(plan).arms
    assert (kept.folder, kept.asked) == (new.folder, new.asked)


def test_an_experiment_that_stored_no_defaults_has_the_earlier_ones(tmp_path):
    (tmp_path / marker.MARKER).write_text('{"format_version": 1}')
    assert marker.defaults_of(tmp_path) == TODAYS | EARLIER_DEFAULTS


def test_stored_defaults_name_no_code(tmp_path):
    code = dict.fromkeys(("network", "extra_loss", "targets"), "os:abort") | {"game": "mine.py"}
    marker.write(tmp_path, TODAYS | code)
    assert read_plan(PLAN, tmp_path).arms[0].asked == read_plan(PLAN).arms[0].asked


@pytest.mark.parametrize("defaults", [[1], {"reuse": "many"}])
def test_damaged_defaults_are_named(tmp_path, defaults):
    (tmp_path / marker.MARKER).write_text(json.dumps({"format_version": 1, "defaults": defaults}))
    with pytest.raises(UserError, match=r"experiment\.json: .* must be a"):
        marker.defaults_of(tmp_path)
