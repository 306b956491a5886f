"""A run sizes itself to the machine: its batch, and the split of the cores."""

import logging
import shutil
import threading
import tomllib

import pytest

import main
from dual_net import memory
from dual_net.steps.export import Exporter
from dual_net.training import checkpoints
from dual_net.training.training_hook import TrainingHook
from rl_loop.learner import actors, batch_growth
from rl_loop.learner.batch_growth import BatchSchedule, with_largest_batch
from rl_loop.learner.call import Budget, Call
from rl_loop.learner.core_split import CoreSplit
from rl_loop.run.directory import RunDir
from rl_loop.settings import RunSettings
from selfplay.actors import pool
from selfplay.actors.messages import ActiveActors
from tests.helpers import QUICK_LOOP, ROOT, metrics_of


def sized(gpus=0, **given):
    return with_largest_batch(RunSettings.of(given), gpus)


@pytest.fixture
def gigabytes(monkeypatch):
    return lambda count: monkeypatch.setattr(memory, "limit", lambda: count << 30)


@pytest.mark.parametrize(
    ("flags", "largest"),
    [
        ({"cores": 1}, 128),
        ({"cores": 2}, 128),
        ({"cores": 8}, 512),
        ({"cores": 32}, 2048),
        ({"cores": 2, "gpus": 1}, 2048),
        ({"cores": 16, "board_size": 19}, 256),
        ({"cores": 32, "batch_size": 128}, 128),
        ({"cores": 32, "batch_size": 64, "max_batch_size": 200}, 200),
        ({"cores": 2, "max_batch_size": 512}, 512),
        ({"cores": 32, "max_batch_size": 16}, 128),
    ],
)
def test_the_batch_grows_to_what_the_machine_can_use_or_the_user_says(flags, largest, gigabytes):
    gigabytes(64)
    assert BatchSchedule(sized(**flags)).last.training.batch_size == largest


def test_a_default_batch_fits_the_memory(gigabytes):
    gigabytes(2)
    assert sized(cores=32).loop.max_batch_size == 1024


def test_the_rate_follows_the_batch_and_what_is_counted_in_steps_keeps_its_length():
    schedule = BatchSchedule(sized(max_batch_size=2048))
    sizes = [schedule.at(n).training.batch_size for n in (0, 149_999, 150_000, 600_000, 10**9)]
    assert sizes == [128, 128, 256, 512, 2048]
    later = schedule.at(600_000)
    assert later.training.learning_rate == 0.014
    assert later.training.momentum == pytest.approx(0.86, abs=0.01)
    assert (later.training.warm_up_steps, later.training.max_average_steps) == (5, 500)
    assert later.loop.steps_in_generation(600_000, 512) == 25


def test_a_value_that_the_user_set_does_not_follow():
    given = {"learning_rate": 0.004, "momentum": 0.9, "generation_steps": 100}
    assert BatchSchedule(sized(max_batch_size=512, **given)).last.as_dict().items() >= given.items()


def test_a_warm_start_goes_on_with_the_batch_of_its_source():
    schedule = BatchSchedule(sized(max_batch_size=2048, inherited_samples=700_000))
    assert schedule.at(0).training.batch_size == 512


@pytest.mark.parametrize("stored", ["run_format_1", "release_2/runs/c4"])
def test_a_released_run_keeps_its_batch(stored, tmp_path):
    run = RunDir(shutil.copytree(ROOT / "tests/fixtures" / stored, tmp_path / "run"))
    settings = run.settings().with_given({"cores": 32}, run.path)
    assert BatchSchedule(settings).last is settings


def settled(learning, playing, batch_size=2048, call=None, **given):
    """The learner's cores, if a sample costs so many core-seconds on each side."""
    split = CoreSplit(RunSettings.of(given), call or Call(Budget()), gpus=0)
    for _ in range(5):
        seconds = {"total": 2 + 1000 * learning / split.hardware.cores, "wait": 2}
        split.measure(1000, 500, seconds | {"selfplay": 500 * playing})
        split.divide(batch_size)
    return split.hardware.cores


def test_the_cores_are_split_by_the_measured_costs():
    assert [settled(cost, 1, cores=16) for cost in (0.001, 0.3, 2.9, 1000)] == [1, 4, 12, 15]
    assert settled(9, 1, batch_size=128, cores=16) == 4
    assert settled(1, 9, cores=16, workers=2) == 14
    assert settled(1, 9, cores=16, call=Call(Budget(), ray="head:6379")) == 16
    assert settled(9, 1, cores=16, call=Call(Budget(steps=1), deterministic=True)) == 1
    assert settled(9, 1, cores=16, precision="bfloat16") == 8


@pytest.mark.slow
def test_a_loop_grows_its_batch_says_so_and_resumes_with_it(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(batch_growth, "FIRST_DOUBLING", 256 * 81 / 25)
    flags = {name: value for name, value in QUICK_LOOP.items() if name != "batch_size"}
    with caplog.at_level(logging.INFO, "kosumi"):
        main.loop(tmp_path, generations=2, cores=4, **flags | {"generation_steps": 2})
    assert "batches of 128 (growing to 256), on 3 cores" in caplog.text
    assert "batches of 256, on 3 cores" in caplog.text
    main.loop(tmp_path, generations=1, cores=1)
    lines = metrics_of(tmp_path)[1:]
    found = [(line["samples"], line["batch_size"], line["learner_cores"]) for line in lines]
    assert found == [(512, 256, 3), (1024, 256, 3), (1536, 256, 1)]
    stored = tomllib.loads((tmp_path / "settings.toml").read_text())["derived"]
    assert (stored["batch_size"], stored["max_batch_size"]) == (128, 256)
    # The optimiser's state has outlived the change of the batch.
    assert checkpoints.newest(tmp_path / "work")[1]["beta2_power"] == pytest.approx(0.99**8, 1e-4)


def test_training_goes_on_while_a_checkpoint_and_a_model_are_written(tmp_path, monkeypatch):
    """Generation 1 ends at step 5. Its checkpoint is held up until step 8, and its model too."""
    step_8, order = threading.Event(), []
    after_run, write, store = TrainingHook.after_run, TrainingHook._write, Exporter.write

    def count(hook, *more):
        after_run(hook, *more)
        if hook.step == 8:
            step_8.set()

    def write_late(hook, values, step):
        assert step != 5 or step_8.wait(60)
        write(hook, values, step)
        order.append(f"checkpoint {step}")

    monkeypatch.setattr(TrainingHook, "after_run", count)
    monkeypatch.setattr(TrainingHook, "_write", write_late)
    monkeypatch.setattr(
        Exporter, "write", lambda e, m: (order.append(f"model {m.step}"), store(e, m))
    )
    main.loop(tmp_path, generations=2, **QUICK_LOOP)
    assert order[-4:] == ["checkpoint 5", "model 5", "checkpoint 10", "model 10"]
    assert [line["step"] for line in metrics_of(tmp_path)] == [0, 5, 10]


@pytest.mark.slow
def test_further_actors_join_in_turn_and_still_play_all_their_games(tmp_path, monkeypatch):
    """The budget is too small for any but the first actor to join by the games so far."""
    sent, broadcast = [], pool.Pool.broadcast
    monkeypatch.setattr(pool.Pool, "broadcast", lambda p, m: (sent.append(m), broadcast(p, m)))
    monkeypatch.setattr(actors, "FIRST_ACTORS", 1)
    assert main.loop(tmp_path, games=10, **QUICK_LOOP | {"workers": 3}).games == 10
    assert next(m for m in sent if isinstance(m, ActiveActors)) == ActiveActors(1)
