import shutil

import numpy as np
import pytest

import main
from rl_loop.pages import rendering
from rl_loop.reports import answers, sample_games, sections
from rl_loop.reports.history import RunHistory, strength_curves
from rl_loop.run import rating_games
from rl_loop.run.directory import RunDir
from selfplay.game.drawing import look_of
from selfplay.game.transcripts import Transcript


@pytest.fixture
def history(learned, tmp_path):
    return RunHistory.of(RunDir(shutil.copytree(learned, tmp_path / "run")))


def play(history, newer, older, points, readouts=2, games=64):
    lines = [history.lines[newer], history.lines[older]]
    players = [line["onnx_sha256"][: rating_games.IDENTITY_DIGITS] for line in lines]
    result = rating_games.Result(
        hash((newer, older, readouts)), players, ["a", "b"], readouts, 7.5, games, points
    )
    rating_games.store(result, [history.run.path])


def answers_of(history):
    curves = [curve for curves in strength_curves([history]).values() for curve in curves]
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
    assert "From minute 3.0 to minute 6.0, its newest model," in strength
    if verdict == "Yes.":  # Drawing the page takes seconds, and this note is the same for all.
        page = " ".join(sections.page_of([history], strength_curves([history]), []).split())
        assert "scored 0 of 64 games. The curve rests on a sweep" in page


@pytest.mark.parametrize(("ratio", "verdict"), [(1.05, "No."), (1.3, "Yes.")])
def test_overfitting_and_the_bottleneck_come_with_what_to_change(history, ratio, verdict):
    for line in history.lines[1:]:
        line |= {"games": 5000, "black_win_rate": 0.5, "holdout_positions": 500}
        line["holdout"] = {"loss": ratio * line["train"]["loss"]}
        line["seconds"] |= {"total": 10, "wait": 0, "paused": 4}
    _, overfitting, speed, advice = answers_of(history)
    assert overfitting.startswith(verdict)
    assert speed.startswith("Training.")
    assert f"{'--reuse below' if ratio > 1.15 else '--readouts above'} the current" in advice


def test_the_closing_match_decides_though_nothing_links_it_to_an_earlier_one(history):
    for number, line in enumerate(history.lines):
        line["run_seconds"] = 60 * number
    for newer, older in ((3, 1), (5, 3)):
        play(history, newer, older, 33)
    play(history, 2, 1, 60, readouts=32, games=200)
    assert answers_of(history)[0].endswith("would rate the rest of the run, up to minute 6.0.")
    play(history, 6, 5, 30)
    assert f"`kosumi rate {history.run.path} --readouts 2` would narrow" in answers_of(history)[0]
    play(history, 6, 3, 140, readouts=32, games=200)
    strength = answers_of(history)[0]
    assert strength.startswith("Yes. From minute 3.0 to minute 6.0, its newest model,")
    assert "at 32 readouts changed by +146" in strength


def validate_all(history, holdout_losses, **more):
    for line, loss in zip(history.lines[1:], holdout_losses, strict=True):
        line |= {"games": 5000, "holdout_positions": 100, "train": line["train"] | {"loss": 1.0}}
        line["holdout"] = {"loss": loss, **more}


def test_the_holdout_is_compared_with_the_same_weights_on_the_window(history):
    validate_all(history, [2.0] * 6, window_loss=2.0)
    assert answers_of(history)[1].startswith("No. On games of the same age, the holdout loss is 0%")


def test_a_stored_holdout_that_reached_back_to_older_games_proves_nothing(history):
    validate_all(history, [3.0] * 6)
    for line in history.lines[1:]:
        del line["holdout_positions"]
    assert answers_of(history)[1].startswith("Cannot tell")
    for line in history.lines:
        line["window"] = 100_000
    assert answers_of(history)[1].startswith("Yes.")


def test_the_noise_of_a_small_holdout_is_seldom_called_overfitting(history):
    random, verdicts = np.random.default_rng(0), []
    for _ in range(200):
        validate_all(history, random.normal(1, 0.4, 6))
        verdicts.append(answers._overfitting(history))
    assert sum(verdict.startswith("Yes") for verdict in verdicts) <= 10


@pytest.mark.parametrize(
    ("score", "draws", "words"),
    [
        (0.5, 0.98, "Nearly all games are drawn (98%)"),
        (0.95, 0.02, "Black wins 94%"),
        (0.87, 0.26, "none of the common troubles"),
    ],
)
def test_draws_are_named_and_are_no_wins(history, score, draws, words):
    history.lines = history.lines[-1:]
    history.lines[0] |= {"games": 5000, "black_win_rate": score, "draw_rate": draws}
    assert words in answers_of(history)[3]


def test_the_sample_game_has_the_usual_result_and_length():
    games = [(3, 1), (5, -1), (6, 1), (7, 0), (9, 0), (12, 0)]
    typical = sample_games.typical([Transcript([0] * length, result) for length, result in games])
    assert (len(typical.moves), typical.outcome) == (9, 0)


def test_a_sample_game_says_how_much_of_it_was_random(history):
    sample = history.sample_games()[-1]
    sample = sample._replace(transcript=sample.transcript._replace(opening=3))
    figure = rendering.render(
        "replay.html", game=sections._game(sample, history.game, look_of(history.game))
    )
    assert "with 3 random moves at the start" in figure


def test_runs_of_one_name_are_told_apart_by_their_parents(learned, tmp_path):
    runs = [shutil.copytree(learned, tmp_path / arm / "seed-1") for arm in ("base", "adam")]
    assert [answers.run for answers in main.report(*runs).answers] == ["base/seed-1", "adam/seed-1"]
