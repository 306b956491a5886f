import shutil

import pytest

import main
from rl_loop.reports import answers, sections
from rl_loop.reports.history import RunHistory, elo_curves
from rl_loop.run import rating_games
from rl_loop.run.directory import RunDir


@pytest.fixture
def history(learned, tmp_path):
    return RunHistory.of(RunDir(shutil.copytree(learned, tmp_path / "run")))


def play(history, newer, older, points):
    lines = [history.lines[newer], history.lines[older]]
    players = [line["onnx_sha256"][: rating_games.IDENTITY_DIGITS] for line in lines]
    result = rating_games.Result(newer, players, ["a", "b"], 2, 7.5, 64, points)
    rating_games.store(result, [history.run.path])


def answers_of(history):
    curves = [curve for curves in elo_curves([history]).values() for curve in curves]
    return [answer.answer for answer in answers.answers_for(history, curves).answers]


def test_too_little_data_gives_cannot_tell_throughout(history):
    history.lines = history.lines[:1]
    assert [answer[:11] for answer in answers_of(history)] == ["Cannot tell"] * 4


@pytest.mark.parametrize(("points", "verdict"), [(50, "Yes."), (34, "Cannot tell."), (10, "No,")])
def test_strength_is_judged_on_the_second_half_of_the_run(history, points, verdict):
    for number, line in enumerate(history.lines):
        line["run_seconds"] = 60 * number
    play(history, 3, 0, 64)
    play(history, 6, 3, points)
    strength = answers_of(history)[0]
    assert strength.startswith(verdict)
    assert "From minute 3.0 to minute 6.0" in strength
    page = "".join(sections._strength([history], elo_curves([history])))
    assert "scored 0 of 64 games. The curve rests on a sweep" in page


@pytest.mark.parametrize(("ratio", "verdict"), [(1.05, "No."), (1.3, "Yes.")])
def test_overfitting_and_the_bottleneck_come_with_what_to_change(history, ratio, verdict):
    for line in history.lines[1:]:
        line |= {"games": 5000, "black_win_rate": 0.5}
        line["holdout"] = {"loss": ratio * line["train"]["loss"]}
        line["seconds"] |= {"total": 10, "wait": 0, "paused": 4}
    _, overfitting, speed, advice = answers_of(history)
    assert overfitting.startswith(verdict)
    assert speed.startswith("Training.")
    assert f"{'--reuse below' if ratio > 1.15 else '--readouts above'} the current" in advice


def test_runs_of_one_name_are_told_apart_by_their_parents(learned, tmp_path):
    runs = [shutil.copytree(learned, tmp_path / arm / "seed-1") for arm in ("base", "adam")]
    assert [answers.run for answers in main.report(*runs).answers] == ["base/seed-1", "adam/seed-1"]
