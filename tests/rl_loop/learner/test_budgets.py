import shutil

import pytest

import main
from dual_net import UserError
from dual_net.inference.evaluator import Evaluator
from dual_net.loading.load import load_model
from rl_loop.learner.call import Budget, Spent
from rl_loop.run import metrics
from tests.helpers import QUICK_LOOP, ROOT, metrics_of


@pytest.mark.slow
def test_a_deterministic_run_repeats_to_the_bit_for_any_number_of_workers(tmp_path):
    """It is plain AlphaZero too, so that one pair of runs tries both."""
    settings = QUICK_LOOP | {"settings": ROOT / "examples/alphazero.toml", "seed": 5, "games": 24}
    for workers in (1, 2):
        result = main.loop(
            tmp_path / str(workers), deterministic=True, **settings | {"workers": workers}
        )
    one, two = ([line["onnx_sha256"] for line in metrics_of(tmp_path / w)] for w in "12")
    assert one == two
    assert len(set(one)) == len(one) > 4
    assert (result.games, result.step) == (24, 4 * result.positions // 32)
    assert metrics_of(tmp_path / "2")[-1]["holdout"]["loss"] > 0
    outputs = Evaluator(load_model(tmp_path / "2")).session.get_outputs()
    assert {output.name for output in outputs} == {"policy_output", "value_output"}


@pytest.mark.slow
def test_budgets_are_totals_so_a_second_call_adds_only_what_is_missing(learned, tmp_path):
    run = shutil.copytree(learned, tmp_path / "run")
    before, last = metrics_of(run), metrics_of(run)[-1]
    assert main.loop(run, cpu_minutes=last["cpu_seconds"] / 61).generation == 6
    assert metrics_of(run) == before
    result = main.loop(run, games=main.inspect(run)["games"] + 3, workers=1)
    assert result.games == last["games"] + 3 == main.inspect(run)["games"]
    assert metrics.last(run / "metrics.jsonl")["cpu_seconds"] > last["cpu_seconds"]


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        ({"games": 0}, "games must be at least 1"),
        ({"steps": 1.5}, "whole number"),
        ({"steps": 10**30}, "too large"),
        ({"minutes": 1e30}, "Leave it out"),
        ({"deterministic": True, "steps": 5}, "needs a --seed"),
        ({"deterministic": True, "seed": 1}, "--games or --steps"),
        ({"deterministic": True, "seed": 1, "steps": 5, "cpu_minutes": 1}, "by the clock"),
        ({"deterministic": True, "seed": 1, "steps": 5, "ray": "local"}, "one machine"),
    ],
)
def test_a_bad_budget_is_refused_before_any_work(tmp_path, flags, complaint):
    with pytest.raises(UserError, match=complaint):
        main.loop(tmp_path / "run", **flags)
    assert not list(tmp_path.iterdir())


def test_the_time_left_is_that_of_the_nearest_limit():
    start, now = Spent(0, 0, 100, 0, 10), Spent(2, 4, 300, 0, 14)
    assert Budget(minutes=10, games=600, cpu_minutes=30).minutes_left(start, now) == 3
    assert Budget(steps=5).minutes_left(start, now) is None


def test_a_run_that_ends_before_its_first_step_says_so(tmp_path, caplog):
    assert main.loop(tmp_path, games=1, **QUICK_LOOP | {"min_window": 6000}).step == 0
    assert "before its first training step, which needs 1,500 positions" in caplog.text
