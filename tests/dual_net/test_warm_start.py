"""A warm start of the loop goes on in the schedules where its source stopped."""

import json
import shutil

import pytest

import main
from dual_net import optimizer
from dual_net.data.replay_buffer import window_size
from dual_net.load import load_model
from dual_net.settings import TrainSettings
from dual_net.steps.new_network import initial_settings
from dual_net.steps.working_dir import WorkingDir
from dual_net.support.tf import tf


def training_of(source, **flags):
    return TrainSettings.pick(initial_settings(flags, source, continues_schedules=True)[0])


@pytest.mark.parametrize("size", [7, 9, 19])
def test_on_any_board_it_rises_slowly_to_the_rate_that_its_source_had_reached(size):
    source, heir = load_model("pretrained"), training_of("pretrained", board_size=size)
    reached = float(optimizer.learning_rate(source.step, source.samples, TrainSettings()))
    assert float(optimizer.learning_rate(heir.warm_up_steps, 0, heir)) == pytest.approx(
        reached, rel=1e-4
    )
    assert float(optimizer.learning_rate(100, 0, heir)) < reached / 10


def test_its_window_keeps_every_position_until_it_is_as_large_as_the_sources():
    usual, heir = TrainSettings(), training_of("pretrained")
    sources = window_size(int(load_model("pretrained").samples / usual.reuse), usual)
    assert window_size(sources, heir) == sources > 2 * window_size(sources, usual)


@pytest.mark.parametrize(("inherited_steps", "share"), [(0, 1 / 4), (2400, 1 / 50)])
def test_the_average_spans_the_inherited_steps_too(inherited_steps, share):
    settings = TrainSettings(inherited_samples=128 * inherited_steps)
    average = tf.Variable(0.0)
    optimizer.follow({"w": average}, {"w": tf.Variable(1.0)}, 100, settings)
    assert float(average) == pytest.approx(share)


def test_what_the_user_sets_holds_and_an_untrained_source_changes_nothing(tiny):
    afresh = training_of("pretrained", inherited_samples=0)
    for training in (afresh, training_of(tiny.first)):
        assert training.inherited_samples == 0
        assert training.warm_up_steps == TrainSettings().warm_up_steps
    assert training_of("pretrained", warm_up_steps=3).warm_up_steps == 3


def test_bootstrap_starts_the_schedules_afresh_as_in_the_first_release(tiny, tmp_path):
    main.bootstrap(tmp_path / "work", tmp_path / "model", warm_start_from=tiny.second)
    assert training_of(tiny.second).inherited_samples > 0
    assert WorkingDir.open(tmp_path / "work").training.inherited_samples == 0


def test_the_count_reaches_self_play_and_the_next_warm_start(tiny, tmp_path, caplog):
    work, model = tmp_path / "work", tmp_path / "model"
    main.bootstrap(work, model, warm_start_from=tiny.second, inherited_samples=200_000)
    assert main.inspect(model).items() >= {"samples": 0, "inherited_samples": 200_000}.items()
    with caplog.at_level("INFO", "kosumi"):
        main.selfplay(model, tmp_path / "games", games=1, workers=1)
    assert "at 24 readouts" in caplog.text
    for source in (work, model):
        assert training_of(source).inherited_samples == 200_000


def test_a_model_without_the_count_has_inherited_nothing(tiny, tmp_path):
    shutil.copy(tiny.second.with_suffix(".onnx"), tmp_path / "old.onnx")
    header = json.loads(tiny.second.with_suffix(".json").read_text())
    del header["inherited_samples"]
    (tmp_path / "old.json").write_text(json.dumps(header))
    assert load_model(tmp_path / "old").all_samples == header["samples"]
