import csv
import dataclasses
import shutil

import numpy as np
import pytest

import main
from dual_net import UserError
from rl_loop.cli import summaries
from rl_loop.experiments import marker, plan, scheduling
from rl_loop.experiments.sweeps.sweep import Sweep
from rl_loop.settings import RunSettings
from tests.helpers import ROOT

FIXED = {"steps": 10, "board_size": 5, "rating_games": 40, "rating_readouts": 1, "rating_points": 1}
VARY = {"learning_rate": [0.0004, 0.008], "optimizer": ["muon", "adam"]}


def rows_of(path):
    return list(csv.DictReader(path.read_text().splitlines()))


@pytest.mark.slow
def test_a_sweep_finds_the_better_value_confirms_it_and_extends(learned, tmp_path, monkeypatch):
    trained = []

    def copy_a_run(due, *_):
        """Real training is tried with arms. Here the higher rate ends at a far later model."""
        for trial in due:
            trained.append(trial)
            if (trial.arm.name, len(trained)) == ("run 1", 1):
                yield trial, "The disk is full."
                continue
            is_better = trial.arm.settings.training.learning_rate > 0.001
            later = "00000[6-9]*" if trial.seed % 2 else "00000[5-9]*"
            ignored = shutil.ignore_patterns(
                later if is_better else "00000[2-9]*", "work", "*.toml"
            )
            shutil.copytree(learned, trial.directory, ignore=ignored)
            (trial.directory / "trial.json").write_text('{"format_version": 1}')
            yield trial, None

    monkeypatch.setattr(scheduling, "train_here", copy_a_run)
    sweep = FIXED | {"runs": 8, "seeds": 2, "vary": VARY, "rating_games": 80}
    result = main.experiment(sweep, tmp_path)
    assert (result.runs, result.new_runs, result.best["learning_rate"]) == (12, 12, 0.008)
    assert len({trial.seed for trial in trained[:8]} | {t.seed for t in trained[8:]}) == 8 + 2
    assert "Run 1 failed, and is left out: The disk is full." in result.notes
    assert [arm.arm for arm in result.arms] == ["baseline", "best"]
    assert result.arms[1].elo > 0

    effects = rows_of(tmp_path / "effects.csv")
    assert list(effects[0]) == ["setting", "value", "elo", "elo_low", "elo_high"]
    assert [row["value"] for row in effects] == ["0.0004", "0.008", "muon", "adam"]
    assert 0 == float(effects[0]["elo"]) < float(effects[1]["elo_low"])
    best = RunSettings.from_user(tmp_path / "best.toml", {}).given
    assert best == {"board_size": 5, **result.best}
    page = (tmp_path / "report.html").read_text()
    assert all(words in page for words in ("Each value", "fresh seeds", "interact", "[vary]"))
    shown = summaries.of("experiment", dataclasses.asdict(result))
    assert "the baseline  learning_rate 0.0004" in shown

    before, done = rows_of(tmp_path / "runs.csv"), len(trained)
    main.experiment(sweep | {"runs": 10}, tmp_path)
    assert [trial.arm.name for trial in trained[done : done + 3]] == ["run 1", "run 9", "run 10"]
    assert all(trial.arm.name == "best" for trial in trained[done + 3 :])
    after = rows_of(tmp_path / "runs.csv")
    assert [row | {"elo": ""} for row in after[:8]] == [row | {"elo": ""} for row in before]


def test_a_dict_gives_the_runs_that_its_file_would(tmp_path):
    (tmp_path / "mine.toml").write_text("reuse = 2")
    (tmp_path / "plan.toml").write_text(
        "steps = 10\nruns = 4\nsettings = 'mine.toml'\n"
        "[vary]\nrandom-moves = [0, 4]\nreadouts = ['none', 8]"
    )
    vary = {"random_moves": np.arange(0, 8, 4), "readouts": (None, np.int64(8))}
    as_dict = {"steps": 10, "runs": 4, "settings": tmp_path / "mine.toml", "vary": vary}
    written = (
        plan.read(p, marker.defaults_of(tmp_path)) for p in (tmp_path / "plan.toml", as_dict)
    )
    one, other = (Sweep(each, tmp_path).search for each in written)
    assert [arm.folder for arm in one.arms] == [arm.folder for arm in other.arms]
    assert [(arm.first_seed, arm.settings.play.readouts) for arm in one.arms] == [
        *((1, None), (2, 8), (3, None), (4, 8))
    ]


def test_the_example_is_forecast_with_its_confirmation(tmp_path):
    result = main.experiment(ROOT / "examples/sweep.toml", tmp_path, cores=1, dry_run=True)
    assert result.estimated_minutes > 2 * (result.new_runs + 6) == 44
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("keys", "complaint"),
    [
        ({"vary": {}}, "1 to 32 lines"),
        ({"vary": [1]}, "1 to 32 lines"),
        ({"vary": {"resue": [1, 2]}}, "Did you mean reuse"),
        ({"vary": {"reuse": [2, 4], "runs": 8}}, "move it above"),
        ({"vary": {"reuse": [2]}}, "2 to 8 values"),
        ({"vary": {"reuse": [2, 2.0]}}, "a value twice"),
        ({"vary": {"reuse": [2, -1]}}, "the run with reuse -1.*reuse must be"),
        ({"vary": {"seed": [1, 2]}}, "a seed of its own"),
        ({"vary": {"steps": [1, 2]}}, "both fixed and in"),
        ({"vary": {"reuse": {2, 4}}}, "cannot hold a set"),
        ({"vary": VARY, "arms": {"base": {}}}, "not both"),
        ({"vary": VARY, "runs": 3}, "4 runs at least"),
        ({"vary": VARY, "runs": 10**9}, "runs must be"),
        ({"vary": {"game": ["go", "hex"]}}, "one game"),
        ({"arms": {"base": {}}, "runs": 8}, "Unknown setting 'runs'"),
    ],
    ids=str,
)
def test_a_bad_sweep_is_refused_before_any_work(tmp_path, keys, complaint):
    with pytest.raises(UserError, match=complaint):
        main.experiment(FIXED | keys, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_users_own_best_toml_is_never_overwritten(tmp_path):
    (tmp_path / "best.toml").touch()
    with pytest.raises(UserError, match=r"best\.toml would be overwritten"):
        main.experiment(FIXED | {"vary": VARY}, tmp_path)
