import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import main
from dual_net import UserError
from dual_net.directories import path_kinds
from dual_net.loading.load import load_model
from dual_net.steps import export, validate
from dual_net.training import checkpoints
from kosumi_support import files
from selfplay import Predictor
from tests.helpers import ROOT, contents


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "cache_home", lambda: tmp_path / "cache")
    return tmp_path / "cache/kosumi/checkpoints"


@pytest.mark.slow
def test_a_checkpoint_is_exported_once_to_the_same_bytes_as_its_model(
    tiny, work, cache, monkeypatch
):
    before = contents(work)
    newest, first = load_model(work), load_model(work / "model.ckpt-0.index")
    assert (newest.name, first.name) == ("model.ckpt-60", "model.ckpt-0")
    assert newest.checksum == load_model(tiny.second).checksum
    assert first.checksum == load_model(tiny.first).checksum
    assert contents(work) == before
    with pytest.raises(UserError, match=r"no checkpoint model\.ckpt-7\. It has: model"):
        load_model(work / "model.ckpt-7")

    for graph in cache.glob("*.onnx"):
        graph.write_bytes(b"damaged")
    assert load_model(work) == newest
    monkeypatch.setattr(export, "Exporter", None)
    assert Predictor(work).predict("C3").value == Predictor(tiny.second).predict("C3").value
    script = f"""if True:
        import sys, pathlib
        from dual_net.loading.load import files, load_model
        files.cache_home = lambda: pathlib.Path({str(cache.parents[1])!r})
        assert load_model({str(work)!r}).step == 60 and "tensorflow" not in sys.modules"""
    subprocess.run([sys.executable, "-c", script], cwd=ROOT, check=True)


def test_other_weights_under_the_same_name_are_not_answered_from_the_cache(tiny, work, cache):
    assert load_model(work).step == 60
    for ending in (".index", checkpoints.DATA):
        shutil.copy(work / f"model.ckpt-0{ending}", work / f"model.ckpt-60{ending}")
    assert load_model(work).checksum == load_model(tiny.first).checksum


def test_validating_all_checkpoints_gives_a_table_and_curves(tiny, work, command_line):
    status, output, _ = command_line(f"validate {work} {tiny.games} --checkpoint_name all --json")
    result = json.loads(output)
    first, last = result["checkpoints"]
    assert (status, first["step"], last["step"]) == (0, 0, 60)
    assert (first["best"], last["best"], result["best"]) == (False, True, "model.ckpt-60")
    assert first["loss"] > last["loss"] == result["loss"]
    curve = EventAccumulator(str(work / "eval")).Reload().Tensors("loss")
    assert [event.step for event in curve] == [0, 60]

    (work / f"model.ckpt-0{checkpoints.DATA}").write_bytes(b"")
    _, table, errors = command_line(f"validate {work} {tiny.games} --checkpoint_name all")
    assert "model.ckpt-0 is damaged" in errors
    (row,) = (line for line in table.splitlines() if line.endswith("  best"))
    assert row.split()[:2] == ["model.ckpt-60", f"{last['loss']:.4f}"]


def test_a_runs_whole_holdout_also_gives_the_loss_on_its_newest_games(learned, monkeypatch):
    monkeypatch.setattr(validate, "RECENT_ROWS", 1)
    newest = max(path_kinds.played_files(learned / "data/holdout"), key=lambda file: file.written)
    whole, alone = (
        main.validate(learned, path) for path in (learned / "data/holdout", newest.path)
    )
    assert (whole.recent["examples"], alone.recent) == (alone.examples, None)
    assert whole.recent["loss"] == pytest.approx(alone.loss)
    assert whole.loss != pytest.approx(alone.loss)


def test_rate_puts_checkpoints_and_a_folder_of_models_on_one_curve(learned, work, cache, tmp_path):
    (folder := tmp_path / "_mine").mkdir()
    for name, source in (("gen9", "000003"), ("gen10", "000006")):
        for path in (learned / "models").glob(f"{source}.*"):
            shutil.copy(path, folder / (name + path.suffix))
    plot = tmp_path / "elo.svg"
    result = main.rate(work, folder, games=60, readouts=2, workers=1, seed=1, plot=plot)
    by_step = {rating.step: rating for rating in result.ratings}
    assert sorted(by_step) == [0, 60, 300, 600]
    assert (by_step[0].player, by_step[0].elo) == (str(work / "model.ckpt-0"), 0)
    assert np.mean([by_step[300].elo, by_step[600].elo]) > 0
    assert str(folder) in plot.read_text()
    assert main.rate(work, folder, games=0, readouts=2).games == 60
    with pytest.raises(UserError, match="under --anchors"):
        main.rate(folder / "gen9")


def test_the_newest_games_reach_no_further_back_than_the_window(tmp_path):
    paths = [tmp_path / f"{path_kinds.record_stem(10, 100)}.tfrecord.zz" for _ in range(20)]
    assert len(validate._recent(dict.fromkeys(paths, 100), window_share=0.15)) == 3
