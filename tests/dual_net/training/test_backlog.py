"""The account of positions owed. Most of it needs no training, only a count of samples."""

import itertools
import json
import shutil

import pytest

import main
from dual_net import RunError, UserError
from dual_net.directories import path_kinds
from dual_net.directories.working_dir import WorkingDir
from dual_net.training.backlog import MOST_STEPS_BEHIND, Backlog
from tests.helpers import metrics_of, write_minigo_records


@pytest.fixture
def train(agz, tmp_path):
    """Opens the account after `samples` in all, and takes up files as a call of `train` does."""
    work = shutil.copytree(agz.work, tmp_path / "work")

    def train(paths, samples, **settings):
        backlog = Backlog(WorkingDir.open(work, settings), samples // 32, samples)
        chosen, owed = backlog.choose_files(paths, windowed=True)
        backlog.store()
        return sorted(path.stem for path in chosen), owed

    train.work = work
    return train


@pytest.fixture
def records(tmp_path):
    return [write_minigo_records(tmp_path / f"{count}.zz", count) for count in (100, 60, 40)]


def test_samples_pay_at_the_reuse_that_they_were_taken_with(train, records):
    assert train(records[:1], samples=0, reuse=1000)[1] == 100
    assert train(records[:1], samples=0, reuse=2)[1] == 100
    assert train(records[:2], samples=80, reuse=4)[1] == 100 - 40 + 60
    assert train(records[:2], samples=10_000)[1] == 0
    assert train(records, samples=10_000)[1] == 40


def test_a_files_debt_is_paid_on_that_file_alone(train, records):
    train(records[:1], samples=0)
    assert train(records[1:], samples=40)[1] == 100
    assert train(records, samples=10_000)[1] == 90


def test_a_copy_counts_once_under_any_name(train, records, tmp_path):
    copy = shutil.copy(records[0], tmp_path / "copy.zz")
    assert train([records[0], copy], samples=0) == (["100"], 100)
    assert train([shutil.copy(copy, tmp_path / "later.zz")], samples=400)[1] == 0


def test_files_that_are_paid_for_only_fill_the_window(train, records):
    for count in (1, 2):
        train(records[:count], samples=1000 * count)
    assert train(records, samples=3000, max_window=50) == (["40", "60"], 40)


def test_the_first_formats_plan_is_read_as_positions(train, records):
    names = {f"{path.name} {path.read_bytes()[-4:].hex()}": int(path.stem) for path in records}
    for planned_step, owed in ((0, 0), (15, 40), (297_000, 200)):
        stored = {"format_version": 1, "planned_step": planned_step, "examples": names}
        (train.work / "trained_on.json").write_text(json.dumps(stored))
        assert train(records, samples=320)[1] == owed
    (train.work / "trained_on.json").write_text('{"format_version": 3}')
    with pytest.raises(UserError, match="Upgrade"):
        train(records, samples=320)


@pytest.mark.slow
def test_failed_and_short_calls_leave_the_rest_owed(train, records):
    """200 positions at a reuse of 4 are 25 steps of 32."""
    with pytest.raises(RunError, match="diverged"):
        main.train(train.work, records, batch_size=1, reuse=1000, value_weight=1e39)
    assert main.train(train.work, records, steps=1).step == 1
    assert main.train(train.work, records, max_steps=1).steps == 0
    assert main.train(train.work, records).step == 25


@pytest.mark.slow
def test_train_and_the_loop_share_a_runs_account_and_settings(learned, tmp_path):
    run = shutil.copytree(learned, tmp_path / "run")
    last, work = metrics_of(run)[-1], WorkingDir.open(run)
    positions = sum(file.rows for file in path_kinds.played_files(run / "data/selfplay"))
    # Spare play may have lowered the reuse, so that a sample stood for more positions.
    generations = itertools.pairwise(metrics_of(run))
    trained_on = sum((new["samples"] - old["samples"]) / new["reuse"] for old, new in generations)
    due = min(4 * (positions - trained_on) / 64, MOST_STEPS_BEHIND)
    small = WorkingDir.open(run, {"max_window": 100})
    played = sorted(run.glob("data/selfplay/*/*.zz"))
    assert len(Backlog(small, 600, last["samples"]).choose_files(played, True)[0]) < len(played)

    trained = main.train(run, run / "data/selfplay", weight_decay=0.5, cores=1)
    assert trained.steps == pytest.approx(due, abs=1.5)
    backlog = Backlog(work, trained.step, 64 * trained.step)
    backlog.start_loop(positions)
    assert backlog.untrained(positions) == 0
    main.loop(
        run, generations=1, generation_steps=trained.steps + 1, generation_growth=0, readouts="none"
    )
    assert WorkingDir.open(run).training.weight_decay == 0.5
    assert main.inspect(run)["settings"]["weight_decay"] == 0.5
    assert "readouts" not in main.inspect(run)["settings"]
