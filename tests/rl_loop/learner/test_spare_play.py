import shutil
import tomllib

import pytest

import main
from dual_net.inference.evaluator import Evaluator
from dual_net.loading.load import load_model
from rl_loop.learner.call import Budget, Call
from rl_loop.learner.spare_play import SparePlay
from rl_loop.run import metrics
from rl_loop.run.directory import RunDir
from rl_loop.settings import RunSettings
from selfplay.actors.messages import Assignment
from selfplay.actors.self_play import SelfPlay
from selfplay.game.interface import Game
from selfplay.settings import PlaySettings
from tests.helpers import QUICK_LOOP, ROOT, metrics_of


def settled(spent_on, capacity):
    """Runs generations of 1,000 samples on a machine that can play `capacity` times too much."""
    spare = SparePlay.of(RunSettings.of({"spare_play": spent_on}), Call(Budget()))
    for _ in range(60):
        positions = 1000 / spare.reuse
        playing = positions * spare.readout_factor / (250 * capacity)
        total = max(playing, 1)
        spare.adjust(
            positions, 1000, {"total": total, "wait": total - 1, "paused": total - playing}
        )
    return spare.reuse, spare.readout_factor


@pytest.mark.parametrize(
    ("spent_on", "capacity", "reuse", "factor"),
    [
        ("both", 0.5, 4, 1),
        ("both", 4, 2, 2),
        ("both", 1000, 1, 8),
        ("reuse", 3, 4 / 3, 1),
        ("reuse", 7, 1, 1),
        ("search", 7, 4, 7),
        ("none", 7, 4, 1),
    ],
)
def test_it_spends_what_the_actors_have_to_spare(spent_on, capacity, reuse, factor):
    assert settled(spent_on, capacity) == pytest.approx((reuse, factor), rel=0.01)


def test_a_generation_that_the_actors_sat_out_changes_nothing():
    spare = SparePlay(4, True, True)
    spare.surplus = 4
    spare.adjust(0, 1000, {"total": 1.001, "wait": 0, "paused": 1.0})
    assert spare.surplus == 4


@pytest.mark.parametrize(
    ("given", "games_own", "reuse", "factor"),
    [
        ({"seed": 1}, {}, 2, 2),
        ({"reuse": 4}, {}, 4, 4),
        ({"readouts": 128}, {}, 1, 1),
        ({"readouts": None}, {}, 2, 2),
        ({"readout_schedule": "0:8"}, {}, 1, 1),
        ({"spare_play": "search", "readouts": 8}, {}, 4, 1),
        ({}, {"reuse": 8, "readout_schedule": "0:8"}, 4, 2),
        ({}, {"readouts": 8}, 1, 1),
    ],
)
def test_what_the_user_has_set_is_left_alone(given, games_own, reuse, factor):
    spare = SparePlay.of(RunSettings.of(given, games_own), Call(Budget()))
    spare.surplus = 4
    assert (spare.reuse, spare.readout_factor) == (reuse, factor)


@pytest.mark.parametrize(
    ("before", "now", "surplus"),
    [(32, 32, 20), (32, 64, 20), (32, 2, 1), (None, 2, 1), (32, None, 1), (None, None, 1)],
)
def test_a_surplus_is_not_taken_to_a_smaller_machine(before, now, surplus):
    spare = SparePlay(4, True, True, actor_cores=now)
    spare.resume({"surplus": 20, "actor_cores": before})
    assert spare.surplus == surplus


def test_a_loop_deepens_its_search_and_keeps_the_users_reuse(tmp_path, caplog):
    """With this reuse a single game feeds the learner for many generations."""
    settings = QUICK_LOOP | {"readouts": None, "reuse": 1000, "generation_steps": 40}
    with caplog.at_level("INFO", "kosumi"):
        main.loop(tmp_path, generations=4, **settings)
    lines = metrics_of(tmp_path)
    assert {line["reuse"] for line in lines} == {1000}
    assert max(line["readouts"] for line in lines) > 8
    assert "times what training needs" in caplog.text
    assert "can play 1.0 times" not in caplog.text
    assert tomllib.loads((tmp_path / "settings.toml").read_text())["spare_play"] == "both"
    assert {line["actor_cores"] for line in lines} == {1}


@pytest.mark.slow
@pytest.mark.parametrize(("changed", "surplus"), [({}, 3), ({"readouts": 5}, 1)])
def test_a_resumed_run_keeps_its_surplus_unless_a_setting_changes(tmp_path, changed, surplus):
    main.loop(tmp_path, generations=1, **QUICK_LOOP)
    metrics.append(RunDir(tmp_path).metrics, metrics_of(tmp_path)[-1] | {"surplus": 3})
    main.loop(tmp_path, generations=1, **QUICK_LOOP | changed)
    assert metrics_of(tmp_path)[-1]["surplus"] == surplus


def test_a_run_of_the_first_release_spends_nothing(tmp_path):
    run = shutil.copytree(ROOT / "tests/fixtures/run_format_1", tmp_path / "run")
    assert RunDir(run).settings().loop.spare_play == "none"


def test_room_for_a_deeper_search_costs_no_parallel_games(tiny):
    model = load_model(tiny.first)
    game, settings = Game(model.network.spec), PlaySettings(readout_schedule="0:2000")

    def slots(max_factor):
        assignment = Assignment(game, settings, 0, 1, max_factor)
        return SelfPlay(assignment, Evaluator(model), 100, lambda: None).searches.slots

    assert slots(8) == slots(1) == 100
