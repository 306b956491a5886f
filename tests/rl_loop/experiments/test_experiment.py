import csv
import json
import os
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import pytest

import main
from dual_net import RunError, UserError, gpus
from kosumi_support import source
from kosumi_support.settings import stored
from rl_loop.experiments import cost, scheduling, trials
from tests.helpers import ISOLATED, ROOT, contents, metrics_of, needs_isolation, read_plan

NAME = "=<b>_x"
PLAN = """
seeds = 1
steps = 10
rating_games = 8
rating_readouts = 2
board_size = 5
blocks = 1
channels = 8
generation_steps = 3
min_window = 200
readouts = 2
batch_size = 16
[arms.base]
"""


def plan_of(directory, text):
    (directory / "plan.toml").write_text(text)
    return directory / "plan.toml"


@pytest.mark.slow
def test_an_experiment_survives_a_failing_arm_and_then_does_only_what_is_new(tmp_path, monkeypatch):
    out = tmp_path / "out"
    plan = plan_of(tmp_path, f'{PLAN}[arms."{NAME}"]\nvalue_weight = 1e39\n')
    first = main.experiment(plan, out)
    assert [(arm.verdict, arm.seeds) for arm in first.arms] == [("baseline", 1), ("failed", 0)]
    assert "diverged" in first.arms[1].summary
    (base,) = out.glob("runs/base-*/seed-1")
    assert json.loads((base / "trial.json").read_text())["device"] == "cpu"
    before, games = contents(base), (out / "ratings.jsonl").read_text()

    def copy_the_first_run(due, *_):
        """Real training is tried above. Each further run ends at an earlier model of that one."""
        for number, trial in enumerate(due, 2):
            shutil.copytree(base, trial.directory)
            for path in trial.directory.glob(f"models/00000[{number}-9].*"):
                path.unlink()
            yield trial, None

    monkeypatch.setattr(scheduling, "train_here", copy_the_first_run)
    plan = plan_of(tmp_path, f'{PLAN}[arms."{NAME}"]\n'.replace("seeds = 1", "seeds = 2"))
    second = main.experiment(plan, out, cores=1)
    assert (second.runs, second.new_runs, second.notes) == (4, 3, [])
    assert contents(base) == before
    assert (out / "ratings.jsonl").read_text().startswith(games)
    arm = second.arms[1]
    assert arm.elo_low < arm.elo < arm.elo_high
    assert arm.summary.startswith("Cannot tell")
    rows = list(csv.DictReader((out / "results.csv").open()))
    assert [row["arm"] for row in rows] == ["base", f"'{NAME}"]
    assert float(rows[1]["elo"]) == pytest.approx(arm.elo, abs=1e-3)
    assert NAME in "".join(ElementTree.parse(out / "strength.svg").getroot().itertext())
    page = (out / "report.html").read_text()
    assert NAME not in page
    assert all(words in page for words in ("rating_games = 8", "0.1.0", "cores", "=&lt;b&gt;_x"))

    games = (out / "ratings.jsonl").read_text()
    monkeypatch.setattr(source, "digest", lambda: "edited")
    (base / "trial.json").write_text('{"format_version": 1, "processor": "Another"}')
    third = main.experiment(plan, out)
    assert (third.new_runs, third.arms) == (0, second.arms)
    assert (out / "ratings.jsonl").read_text() == games
    assert "source has changed" in third.notes[0]
    assert "different processors" in third.notes[1]
    assert 'spare_play = "none"' in (base / "settings.toml").read_text()


@pytest.mark.slow
@needs_isolation
def test_on_ray_a_run_finds_the_callers_loss_and_sends_its_models_back(tmp_path):
    study = tmp_path / "study"
    study.mkdir()
    (study / "mine.py").write_text("def loss(outputs, *_): return outputs['value_logit'] ** 2")
    plan = plan_of(tmp_path, f"{PLAN}[arms.mine]\nextra_loss = 'mine:loss'\n")
    script = f"import main; main.experiment({str(plan)!r}, 'out', ray='local')"
    (study / "run.py").write_text(script)
    command = [*ISOLATED, sys.executable, study / "run.py"]
    variables = os.environ | {"PYTHONPATH": str(ROOT)}
    subprocess.run(command, cwd=tmp_path, env=variables, check=True, timeout=300)
    rows = csv.DictReader((tmp_path / "out/results.csv").open())
    assert [(row["arm"], row["seeds"]) for row in rows] == [("base", "1"), ("mine", "1")]
    (run,) = tmp_path.glob("out/runs/mine-*/seed-1")
    assert metrics_of(run)[-1]["train"]["extra_cost"] > 0


@pytest.mark.parametrize(
    ("cards", "cores", "key", "devices"),
    [
        ("", 2, "", [None, None]),
        ("3,5,6", 2, "", ["3", "5"]),
        ("3,5,6", 2, "device = 'cpu'", [None, None]),
        ("3", 2, "", [None, None]),
        ("3", 2, "device = 'gpu'", ["3"]),
        ("3", 2, "cores = 2", ["3"]),
    ],
)
def test_each_run_has_a_device_of_its_own(tmp_path, monkeypatch, cards, cores, key, devices):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", cards)
    monkeypatch.setattr(gpus, "cuda_devices", lambda: len(cards.split(",")) if cards else 0)
    monkeypatch.setattr(gpus, "for_training", lambda _: False)
    due = trials.in_turns(read_plan(plan_of(tmp_path, PLAN + key)), tmp_path)
    assert scheduling.devices_for(due, cores) == devices


def test_an_arm_changes_with_its_settings_and_files_but_not_with_their_spelling(tmp_path):
    def folder(text, of_file="reuse = 2"):
        (tmp_path / "mine.toml").write_text(of_file)
        return read_plan(plan_of(tmp_path, PLAN + text)).arms[0].folder

    same = [
        "reuse = 2.0",
        "reuse = 2\nseed = 7\ntd-lambda = 0.92\n[arms.b]",
        "settings = 'mine.toml'",
    ]
    assert len({folder(text) for text in same}) == 1
    # A reuse that is given, even at its default, is kept from spare play.
    changed = ["", "reuse = 2", "reuse = 4", "steps = 11", "deterministic = true"]
    assert len({*map(folder, changed), folder("settings = 'mine.toml'", "reuse = 3")}) == 6


@pytest.mark.parametrize("edit", ['spare_play = "both"', "report = true", "thin_models = true"])
def test_an_arm_that_takes_up_a_default_of_loop_gets_runs_of_its_own(tmp_path, edit):
    usual, edited = (read_plan(plan_of(tmp_path, PLAN + text)) for text in ("", edit))

    def directories():
        return [trials.in_turns(plan, tmp_path)[0].directory for plan in (usual, edited)]

    first, second = directories()
    assert first != second
    (first / "work").mkdir(parents=True)
    stored.write(
        usual.arms[0].settings.with_derived(usual.arms[0].own_defaults), first / "settings.toml", ()
    )
    assert directories() == [first, second]

    # An earlier release stored the edited arm's runs under the other one's fingerprint.
    stored.write(
        edited.arms[0].settings.with_derived(edited.arms[0].own_defaults),
        first / "settings.toml",
        (),
    )
    of_usual, of_edited = directories()
    assert of_edited == first
    assert of_usual not in (first, second)


def test_runs_that_took_no_step_get_no_verdict(learned, tmp_path, monkeypatch, caplog):
    def end_at_the_bootstrap(due, *_):
        for trial in due:
            shutil.copytree(learned, trial.directory, ignore=shutil.ignore_patterns("00000[1-9]*"))
            (trial.directory / "metrics.jsonl").write_text(json.dumps(metrics_of(learned)[0]))
            (trial.directory / "trial.json").write_text('{"format_version": 1}')
            yield trial, None

    monkeypatch.setattr(scheduling, "train_here", end_at_the_bootstrap)
    caplog.set_level("INFO", "kosumi")
    with pytest.raises(RunError, match="before the first training step, which needs 50 positions"):
        main.experiment(plan_of(tmp_path, PLAN + "[arms.b]"), tmp_path / "out")
    rows = csv.DictReader((tmp_path / "out/results.csv").read_text().splitlines())
    assert [(row["verdict"], row["seeds"], row["elo"]) for row in rows] == [("failed", "0", "")] * 2
    assert "is trained" not in caplog.text


def test_a_gated_run_is_rated_by_the_models_that_played(learned, tmp_path):
    run = shutil.copytree(learned, tmp_path / "run")
    lines = [line | {"playing": "000002"} for line in metrics_of(run)]
    (run / "metrics.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    assert {point.model.name for point in trials.Trial(None, 1, run).points(2)} == {"000002"}


def test_the_forecast_for_a_warm_start_begins_at_its_sources_size(tmp_path):
    text = "steps = 10\n[arms.cold]\n[arms.warm]\nwarm_start_from = 'pretrained'"
    cold, warm = (cost.run_of(arm)[1] for arm in read_plan(plan_of(tmp_path, text)).arms)
    assert (cold.channels, warm.channels) == (16, 48)


def test_the_arms_take_turns(tmp_path):
    plan = read_plan(plan_of(tmp_path, PLAN.replace("seeds = 1", "seeds = 2") + "[arms.b]"))
    order = [(trial.arm.name, trial.seed) for trial in trials.in_turns(plan, tmp_path)]
    assert order == [("base", 1), ("b", 1), ("b", 2), ("base", 2)]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("seeds = 3", "has no arms"),
        ("[arms.base]", "would never end"),
        ("steps = 1\n[arms]\nbase = 1", "An arm is a table"),
        ("seeds = 0\n" + PLAN.replace("seeds = 1", ""), "seeds must be"),
        ("sedes = 2" + PLAN, "Did you mean seed"),
        (PLAN + "[arms.b]\noptimiser = 'adam'", "arm 'b'.*Did you mean optimizer"),
        (PLAN + "[arms.b]\nreuse = -1", "arm 'b'.*reuse must be"),
        (PLAN + "[arms.b]\nseeds = 2", "holds for all arms"),
        (PLAN + "[arms.b]\nboard_size = 7", "one board"),
        (PLAN + "[arms.b]\nsettings = 'gone.toml'", "Cannot read"),
        (PLAN + "[arms.b]\nextra_loss = 'gone:loss'", "Cannot load"),
        (PLAN + "[arms.b]\nwarm_start_from = 'gone'", "no model"),
        (PLAN + "[arms.b]\nmax_window = 1_000_000_000", "memory"),
        (PLAN + "[arms.b]\nminutes = 1\ndeterministic = true", "by the clock"),
        (PLAN + "[arms.lr0.0.1]\nreuse = 2", r'in quotes: \[arms."lr0.0.1"\]'),
        (PLAN + "[arms.base]", "not valid TOML"),
    ],
    ids=lambda text: text[-20:],
)
def test_a_bad_plan_is_refused_before_any_work(tmp_path, text, complaint):
    with pytest.raises(UserError, match=complaint):
        main.experiment(plan_of(tmp_path, text), tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_dry_run_gives_the_time_and_another_report_is_never_overwritten(tmp_path):
    plan = ROOT / "examples/against_alphazero.toml"
    result = main.experiment(plan, tmp_path, cores=1, dry_run=True)
    assert result.estimated_minutes > 2 * result.new_runs == 12
    assert not list(tmp_path.iterdir())
    (tmp_path / "report.html").touch()
    with pytest.raises(UserError, match="would be overwritten"):
        main.experiment(plan, tmp_path)
