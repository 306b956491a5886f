"""The parts of the benchmarks that can run on a tiny network. No time is measured."""

import json
import shutil
from xml.etree import ElementTree

import pytest

from benchmarks import strength
from tests.helpers import metrics_of


@pytest.mark.slow
def test_the_strength_curve_is_drawn(learned, tmp_path, monkeypatch):
    run = shutil.copytree(learned, tmp_path / "run")
    aged = [line | {"run_seconds": 60 * line["generation"]} for line in metrics_of(run)]
    (run / "metrics.jsonl").write_text("".join(json.dumps(line) + "\n" for line in aged))
    monkeypatch.setattr(strength, "CURVE_GAMES", 60)
    monkeypatch.setattr(strength, "CURVE_READOUTS", 3)
    strength.plot_curve(run, tmp_path / "curve.svg")
    assert ElementTree.parse(tmp_path / "curve.svg").getroot().tag.endswith("svg")
