import logging
import os
import pty
import shutil
import subprocess
import tomllib
from types import SimpleNamespace

import pytest

import main
from dual_net import UserError
from dual_net.directories.working_dir import WorkingDir
from dual_net.inference.model import read
from dual_net.loading.load import load_model
from dual_net.settings import TrainSettings
from dual_net.training.backlog import Backlog
from dual_net.training.training_hook import TrainingHook
from rl_loop.learner.pacing import Pace
from rl_loop.run import metrics, thinning, timing
from rl_loop.run.directory import RunDir
from rl_loop.run.game_store import GameStore
from rl_loop.settings import LoopSettings, RunSettings
from selfplay.game.choice import new_game
from tests.helpers import (
    MAIN,
    QUICK_LOOP,
    ROOT,
    contents,
    flags,
    metrics_of,
    plain_examples,
)


def test_a_seeded_loop_learns_to_beat_random(learned):
    def wins(model):
        return main.evaluate(model, "random", games=100, readouts=1, seed=1, workers=1).wins

    assert wins(learned) >= 85
    assert wins(learned / "models" / "000000-bootstrap") < 70


def test_a_run_keeps_every_game_and_holds_whole_games_out(learned):
    training, holdout = (
        plain_examples(learned / "data" / kind) for kind in ("selfplay", "holdout")
    )
    ids = [{e["game"].int64_list.value[0] for e in part} for part in (training, holdout)]
    sgfs = "".join(path.read_text() for path in learned.glob("sgf/*/*.sgf"))
    last = metrics_of(learned)[-1]
    assert not ids[0] & ids[1]
    assert len(ids[0] | ids[1]) == sgfs.count("(;") == last["games"]
    assert last["positions"] == len(training)
    assert last["samples"] <= TrainSettings().reuse * last["positions"]
    assert any(line["holdout"] for line in metrics_of(learned))
    assert len(list((learned / "data" / "selfplay").iterdir())) > 1


def test_every_key_of_the_metrics_is_documented(learned):
    page = (ROOT / "docs" / "formats.md").read_text()
    last = metrics_of(learned)[-1]
    assert [
        key for key in [*last, *last["seconds"], *last["train"]] if f"`{key}`" not in page
    ] == []


@pytest.mark.slow
def test_a_copy_resumes_with_edited_settings_and_leaves_the_original(learned, tmp_path, caplog):
    before = contents(learned)
    copy = shutil.copytree(learned, tmp_path / "围棋 run [1]")
    text = (copy / "settings.toml").read_text().replace("steps = 100", "steps = 3") + "# Mine.\n"
    (copy / "settings.toml").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert main.loop(copy, generations=1, generation_growth=0.0).step == 603
    (tmp_path / "more.toml").write_text("generation_steps = 4\nreuse = 9\nreadouts = 3")
    with caplog.at_level(logging.INFO, "kosumi"):
        result = main.loop(copy, generations=1, settings=tmp_path / "more.toml", readouts=2)
    assert (result.generation, result.step, result.model) == (8, 607, str(copy / "models/000008"))
    assert "readouts changes from 16 to 2" in caplog.text
    assert tomllib.loads((copy / "settings.toml").read_text())["reuse"] == 9
    old, new = metrics_of(copy)[6:8]
    assert new["window"] >= old["window"]
    assert new["run_seconds"] > old["run_seconds"]
    assert main.validate(copy / "work", copy / "data" / "holdout").step == 607
    assert contents(learned) == before


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("board_size = 5", "board_size = 7", "board_size 5, which cannot change to 7"),
        ("readouts = 16", "resue = 16", "Unknown setting 'resue'"),
        ("format_version = 2", "format_version = 3", "format version 3"),
    ],
)
def test_stored_settings_that_do_not_fit_are_refused(learned, tmp_path, old, new, complaint):
    copy = shutil.copytree(learned, tmp_path / "run")
    (copy / "settings.toml").write_text((copy / "settings.toml").read_text().replace(old, new))
    before = contents(copy)
    with pytest.raises(UserError, match=complaint):
        main.loop(copy, generations=1)
    assert contents(copy) == before


@pytest.mark.slow
def test_the_gate_keeps_a_loser_out_and_lets_a_winner_in(tmp_path):
    """With this komi White always wins, so every match is level."""
    gate = {"gate": True, "gate_games": 20, "gate_readouts": 1, "komi": 60}
    result = main.loop(tmp_path, generations=1, **gate, **QUICK_LOOP)
    assert (result.generation, load_model(tmp_path).name) == (1, "000000-bootstrap")
    assert read(tmp_path / "models" / "000001").rejected
    result = main.loop(tmp_path, generations=1, gate_score=0.5)
    assert result.model == str(load_model(tmp_path).path) == str(tmp_path / "models" / "000002")
    assert result.step == 10
    assert not (tmp_path / "sgf" / "000001").exists()
    assert [line["gate_score"] for line in metrics_of(tmp_path)[1:]] == [0.5, 0.5]


@pytest.mark.slow
def test_a_terminal_gets_a_live_display_and_a_warm_start_keeps_its_network(tiny, tmp_path):
    ours, theirs = pty.openpty()
    settings = QUICK_LOOP | {"blocks": 2, "generations": 2, "warm_start_from": tiny.second}
    command = [*MAIN, "loop", tmp_path, *flags(settings)]
    env = os.environ | {"TERM": "xterm"}
    with subprocess.Popen(command, stderr=theirs, stdout=subprocess.DEVNULL, env=env) as process:
        os.close(theirs)
        shown = b""
        try:
            while chunk := os.read(ours, 4096):
                shown += chunk
        except OSError:
            os.close(ours)
    assert process.returncode == 0
    for part in (b"\x1b[", b"generation", b"games", b"evaluations", b"train loss", b"time left"):
        assert part in shown
    assert b"2 (step 10," in shown  # The last table is drawn, however soon after the one before.
    first, source = (
        main.validate(m, tiny.holdout) for m in (tmp_path / "models/000000-bootstrap", tiny.second)
    )
    assert first.loss == pytest.approx(source.loss)


def test_minutes_end_a_run_with_its_newest_weights(tmp_path, monkeypatch):
    """Each training step takes a second on this clock."""
    steps, after_run = [], TrainingHook.after_run
    monkeypatch.setattr(TrainingHook, "after_run", lambda *step: steps.append(after_run(*step)))
    monkeypatch.setattr(timing.Clock, "seconds", lambda _: len(steps) + 0.5)
    result = main.loop(tmp_path, minutes=0.1, **QUICK_LOOP | {"generation_steps": 10**6})
    assert (result.generation, result.step, load_model(tmp_path).step) == (1, 6, 6)


@pytest.fixture
def state(tmp_path):
    """What `Pace` reads of a loop that has yet to play."""
    settings = RunSettings.of({"reuse": 2, "batch_size": 100, "min_window": 400})
    return SimpleNamespace(
        work=WorkingDir(tmp_path, settings, tmp_path / "settings.toml"),
        settings=settings,
        batch_size=100,
        training=SimpleNamespace(step=0, samples=0),
        store=SimpleNamespace(positions=0, window=range(0)),
        spare=SimpleNamespace(reuse=2),
        stopwatch=timing.Stopwatch(),
    )


def test_the_pace_holds_back_whichever_side_is_ahead(state):
    pace = Pace(state)

    def allowed(positions, samples):
        state.store.positions, state.store.window = positions, range(positions)
        state.training.samples = samples
        return pace.may_train(), pace.may_play()

    assert allowed(99, 0) == (False, True)
    assert allowed(1000, 1900) == (True, True)
    assert allowed(1000, 1901) == (False, True)
    assert allowed(9000, 2000) == (True, False)
    state.stopwatch.note_actors(are_paused=True)
    assert allowed(9000, 4000) == (True, False)
    assert allowed(9000, 7000) == (True, True)


def test_the_stored_backlog_is_the_loops_own_whatever_reuse_spare_play_chose(learned, tmp_path):
    work = WorkingDir.open(shutil.copytree(learned, tmp_path / "run"))
    last = metrics_of(learned)[-1]
    step, played = last["step"], main.inspect(learned)["positions"]

    def opened(samples):
        backlog = Backlog(work, step, samples)
        backlog.start_loop(played)
        return backlog

    (work.path / "trained_on.json").unlink()
    live = opened(0)
    before = live.untrained(played)
    live.note_training(400, reuse=4)
    live.note_training(700, reuse=1.5)
    live.store()
    assert before - 300 == live.untrained(played) == pytest.approx(opened(700).untrained(played))


def test_the_side_that_the_other_waits_for_is_the_bottleneck():
    for wait, paused, side in ((4, 1, "selfplay"), (0, 3, "training"), (0.5, 0.5, "neither")):
        assert timing.bottleneck({"total": 10, "wait": wait, "paused": paused})[0] == side


def test_a_pause_is_split_between_the_generations_that_it_spans(monkeypatch):
    monkeypatch.setattr(timing, "time", SimpleNamespace(monotonic=iter([0, 1, 5, 6, 9]).__next__))
    watch = timing.Stopwatch()
    watch.note_actors(are_paused=True)
    assert watch.lap()["paused"] == 4
    watch.note_actors(are_paused=False)
    assert watch.lap()["paused"] == 1


@pytest.mark.slow
def test_players_who_outrun_the_trainer_wait_and_the_run_says_so(tmp_path):
    settings = QUICK_LOOP | {"reuse": 1000, "generation_steps": 150}
    main.loop(tmp_path, generations=3, **settings)
    last = metrics_of(tmp_path)[-1]
    assert last["bottleneck"] == "training"
    assert last["positions"] == metrics_of(tmp_path)[-2]["positions"]


def test_a_night_leaves_hundreds_of_generations():
    step = generations = 0
    while step < 2_000_000:
        step, generations = (
            step + LoopSettings().steps_in_generation(128 * step, 128),
            generations + 1,
        )
    assert 100 < generations < 500


def test_thinning_spares_the_new_the_tenth_the_playing_and_the_rated(tmp_path):
    run = RunDir(tmp_path)
    run.models.mkdir()
    for generation in range(131):
        for ending in ("json", "onnx", "index"):
            run.model_prefix(generation).with_suffix(f".{ending}").touch()
    names = ["elsewhere/models/000007", "gnugo"]
    match = {"seed": 1, "players": ["a", "b"], "readouts": 1, "komi": 0, "games": 2, "points": 1}
    metrics.append(run.path / "ratings.jsonl", match | {"names": names})
    thinning.thin(run, playing=run.model_prefix(13))
    assert list(run.generations()) == [0, 7, 10, 13, 20, *range(30, 131)]
    assert len(list(run.models.iterdir())) == 3 * 106


def test_deleting_old_games_neither_shrinks_the_totals_nor_stops_them(learned, tmp_path):
    run = RunDir(shutil.copytree(learned, tmp_path / "run"))
    *_, earlier, last = metrics_of(run.path)
    shutil.rmtree(run.path / "data/selfplay" / "000000-bootstrap")
    store = GameStore(run, new_game("go", 5), run.settings().training, recorded=earlier)
    assert (store.games, store.positions) == (last["games"], last["positions"])
