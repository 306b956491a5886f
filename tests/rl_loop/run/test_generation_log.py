import json
import logging
import shutil

import pytest

import main
from dual_net.steps.export import Exporter
from rl_loop.experiments.trials import Trial
from rl_loop.run import generation_log, metrics
from rl_loop.run.directory import RunDir
from tests.helpers import metrics_of


class Killed(BaseException):
    """Nothing that writes a model or a line runs on its way up, just as after SIGKILL."""


@pytest.fixture
def run(learned, tmp_path):
    return RunDir(shutil.copytree(learned, tmp_path / "run"))


def keep_lines(run, count):
    lines = metrics_of(run.path)
    run.metrics.write_text("".join(json.dumps(line) + "\n" for line in lines[:count]))
    return lines


def test_a_kill_right_after_a_model_is_stored_loses_no_figure(run, monkeypatch, caplog):
    write = Exporter.write

    def write_and_die(exporter, built):
        write(exporter, built)
        raise Killed

    monkeypatch.setattr(Exporter, "write", write_and_die)
    with pytest.raises(Killed):
        main.loop(run.path, steps=603, workers=1)
    assert (max(run.generations()), metrics.last(run.metrics)["generation"]) == (7, 6)
    assert Trial(None, 1, run.path).points(1)[-1].model.name == "000007"

    with caplog.at_level(logging.WARNING, "kosumi"):
        restored = generation_log.repair(run, metrics.last(run.metrics))
    *_, before, last = metrics_of(run.path)
    assert last == restored
    assert (last["generation"], last["step"]) == (7, 603)
    assert min(last["train"]["loss"], last["holdout"]["loss"]) > 0
    assert last["cpu_seconds"] > before["cpu_seconds"]
    assert "000007. It was restored" in caplog.text
    assert generation_log.repair(run, metrics.last(run.metrics)) is None


def test_a_line_whose_model_was_never_stored_is_dropped(run):
    lines = metrics_of(run.path)
    generation_log.put_aside(run, lines[-1] | {"generation": 7})
    assert generation_log.repair(run, metrics.last(run.metrics)) is None
    assert generation_log.read(run) == metrics_of(run.path) == lines


@pytest.mark.parametrize("lines_kept", [1, 6])
def test_a_lost_line_is_rebuilt_and_the_newest_model_is_rated(run, lines_kept):
    lines = keep_lines(run, lines_kept)
    rebuilt, lost = generation_log.read(run)[-1], lines[-1]
    for key in ("generation", "model", "playing", "onnx_sha256", "step", "samples", "games"):
        assert rebuilt[key] == lost[key]
    assert rebuilt["cpu_seconds"] > lines[lines_kept - 1]["cpu_seconds"]
    last = Trial(None, 1, run.path).points(2)[-1]
    assert (last.model.name, last.steps) == ("000006", 600)


@pytest.mark.slow
def test_a_resumed_loop_appends_the_lost_line_and_says_so(run, caplog):
    keep_lines(run, 6)
    with caplog.at_level(logging.WARNING, "kosumi"):
        main.loop(run.path, steps=600, workers=1)
    assert [line["generation"] for line in metrics_of(run.path)] == list(range(7))
    assert "000006. It was rebuilt" in caplog.text
