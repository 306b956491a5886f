"""A warm start of the loop goes on in the schedules where its source stopped."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

import main
from dual_net import optimizer
from dual_net.data.replay_buffer import window_size
from dual_net.directories.working_dir import WorkingDir
from dual_net.loading.load import load_model
from dual_net.settings import TrainSettings
from kosumi_support.tf import tf
from selfplay import Predictor
from selfplay.game import choice
from tests.helpers import planned


def training_of(source, **flags):
    return planned(source, **flags).training


@pytest.mark.parametrize("size", [7, 9, 19])
def test_on_any_board_it_rises_slowly_to_the_rate_that_its_source_had_reached(size):
    source, heir = load_model("pretrained-9x9"), training_of("pretrained-9x9", board_size=size)
    reached = float(optimizer.learning_rate(source.step, source.samples, TrainSettings()))
    assert float(optimizer.learning_rate(heir.warm_up_steps, 0, heir)) == pytest.approx(
        reached, rel=1e-4
    )
    assert float(optimizer.learning_rate(100, 0, heir)) < reached / 10
    assert heir.warm_up_steps <= 2000


def test_its_window_keeps_every_position_until_it_is_as_large_as_the_sources():
    usual, heir = TrainSettings(), training_of("pretrained")
    sources = window_size(int(load_model("pretrained").samples / usual.reuse), usual)
    assert window_size(sources, heir) == sources > 2 * window_size(sources, usual)


@pytest.mark.parametrize(("inherited_steps", "share"), [(0, 1 / 4), (2400, 1 / 50)])
def test_the_average_spans_the_inherited_steps_too(inherited_steps, share):
    settings = TrainSettings(inherited_samples=128 * inherited_steps)
    average = tf.Variable(0.0)
    optimizer.follow({"w": average}, {"w": tf.Variable(1.0)}, 100, 12_800, 128, settings)
    assert float(average) == pytest.approx(share)


def test_what_the_user_sets_holds_and_an_untrained_source_changes_nothing(tiny):
    afresh = training_of("pretrained", inherited_samples=0)
    for training in (afresh, training_of(tiny.first)):
        assert training.inherited_samples == 0
        assert training.warm_up_steps == TrainSettings().warm_up_steps
    assert training_of("pretrained", warm_up_steps=3).warm_up_steps == 3


def test_bootstrap_starts_the_schedules_afresh(tiny, tmp_path):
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
    del header["inherited_samples"], header["counts_area"]
    (tmp_path / "old.json").write_text(json.dumps(header))
    assert load_model(tmp_path / "old").all_samples == header["samples"]
    assert not load_model(tmp_path / "old").counts_area


def test_it_counts_by_ownership_at_first_only_on_another_go_board():
    assert training_of("pretrained").area_count_samples == 0
    assert training_of("pretrained", board_size=19).area_count_samples == 0
    small, large = (training_of("pretrained-9x9", board_size=size) for size in (13, 19))
    assert 0 < small.area_count_samples < large.area_count_samples
    assert training_of("pretrained", board_size=13, area_count_samples=0).area_count_samples == 0


@pytest.mark.slow
def test_its_first_model_judges_as_the_resized_source_and_later_ones_by_their_own_heads(tmp_path):
    run = tmp_path / "run"
    quick = {"readouts": 2, "batch_size": 16, "min_window": 64, "report": False, "seed": 1}
    main.loop(
        run, warm_start_from="pretrained", board_size=5, area_count_samples=64, steps=4, **quick
    )
    first = min((run / "models").glob("*.json"))
    assert main.inspect(first)["counts_area"]
    assert not load_model(run).counts_area

    source = replace(load_model("pretrained"), int8_ranges=None)
    planes = Predictor(first).predict("C3").planes[None]
    game = choice.new_game("go", 5)
    wanted = game.evaluator(choice.on_board(source, 5))(planes)
    found = game.evaluator(load_model(first))(planes)
    np.testing.assert_allclose([found.value, found.score], [wanted.value, wanted.score], atol=1e-4)


def test_a_checkpoint_counts_as_its_working_directory_says_even_when_cached(work):
    settings, counts = work / "estimator.toml", []
    stored = settings.read_text()
    for samples in (10**6, 0, 10**6):
        settings.write_text(
            stored.replace("area_count_samples = 0", f"area_count_samples = {samples}")
        )
        counts.append(load_model(work).counts_area)
    assert counts == [True, False, True]


@pytest.mark.parametrize(("blocks", "channels", "full"), [(3, 32, (10, 48)), (1, 16, (1, 16))])
def test_a_stage_of_9x9_grows_on_after_it_has_moved_to_another_board(
    tmp_path, blocks, channels, full
):
    main.bootstrap(tmp_path / "work", board_size=11, blocks=blocks, channels=channels)
    heir = planned(tmp_path / "work").network
    assert (heir.blocks, heir.channels) == full
