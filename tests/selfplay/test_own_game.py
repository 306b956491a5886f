"""A user's own game: the tutorial's file, and what happens to files with mistakes."""

import re
import shutil

import pytest

import main
from dual_net import UserError
from selfplay import Predictor
from selfplay.game import choice, contract
from tests.helpers import ROOT, python_in

TUTORIAL = python_in(ROOT / "docs/games.md")


def line_of(text, source=TUTORIAL):
    return next(number for number, line in enumerate(source.splitlines(), 1) if text in line)


@pytest.fixture(scope="module")
def snort(build_once):
    def make(root):
        root.mkdir()
        (root / "snort.py").write_bytes(TUTORIAL.replace("\n", "\r\n").encode("utf-8-sig"))
        small = {"blocks": 1, "channels": 8, "batch_size": 32, "generation_steps": 5, "workers": 1}
        main.loop(root / "run", game=root / "snort.py", generations=1, report=False, **small)

    return build_once("snort", make)


@pytest.mark.slow
def test_the_tutorials_game_is_checked_trained_and_played(snort, tmp_path):
    file, run = snort / "snort.py", snort / "run"
    checked = main.check_game(file, games=3, seed=1)
    assert (checked.game, checked.games_checked) == ("snort on 6x6", 3)
    assert 10 < checked.game_length <= checked.longest_game <= 36
    assert sum(checked.results.values()) == 3
    assert checked.positions_per_second > 0

    match = main.evaluate(
        run, "random", game=file, games=2, readouts=2, workers=1, sgf_dir=tmp_path
    )
    assert (match.games, match.sides) == (2, ["Player 1", "Player 2"])
    assert "\nmoves: " in next(tmp_path.glob("*.txt")).read_text()
    assert main.validate(run, run / "data/selfplay", game=file).examples > 0
    answer = Predictor(run, game=file).predict("a1 F6", readouts=20)
    assert re.fullmatch("[a-f][1-6]", answer.best_move)
    assert answer.policy.sum() == pytest.approx(1)
    assert answer.policy[0] == 0


def test_a_model_runs_no_file_that_was_not_named(snort, tmp_path):
    run = snort / "run"
    assert "snort.py" not in (run / "settings.toml").read_text()
    for command in (
        lambda: main.loop(run, generations=1),
        lambda: main.selfplay(run, tmp_path),
        lambda: main.evaluate(run, "random"),
        lambda: main.rate(run),
        lambda: main.report(run),
        lambda: Predictor(run),
    ):
        with pytest.raises(UserError, match=r"give it again: --game snort\.py"):
            command()
    with pytest.raises(UserError, match="plays snort, but --game asks for hex"):
        Predictor(run, game="hex")


def test_a_renamed_file_gets_advice_that_works(snort, tmp_path):
    run, renamed = snort / "run", shutil.copy(snort / "snort.py", tmp_path / "snort2.py")
    for command in (
        lambda: main.loop(run, game=renamed, generations=1),
        lambda: main.loop(tmp_path / "new", game=renamed, warm_start_from=run, generations=1),
        lambda: main.evaluate(run, "random", game=renamed),
        lambda: main.validate(run, run / "data/selfplay", game=renamed),
        lambda: Predictor(run, game=renamed),
    ):
        with pytest.raises(UserError, match=r"call it snort\.py again"):
            command()
    assert Predictor(run, game=renamed.rename(tmp_path / "snort.py")).predict().best_move


def test_an_edit_is_a_warning_unless_it_changes_the_spec(snort, tmp_path, caplog, monkeypatch):
    monkeypatch.setattr("selfplay.game.contract.check_quickly", lambda game: None)
    edited = tmp_path / "snort.py"
    edited.write_text(TUTORIAL + "# A note.\n")
    Predictor(snort / "run", game=edited)
    assert "has been edited" in caplog.text
    edited.write_text(TUTORIAL.replace("PLANES = 2", "PLANES = 3"))
    with pytest.raises(UserError, match=r"planes.* changed"):
        main.loop(snort / "run", game=edited, generations=1)


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("def result(", "def outcome(", "does not define result"),
        ("def play(state, move):", "def play(state, move)", f"line {line_of('def play')}: Syntax"),
        ("import numpy", "import nampy", "line 1: ModuleNotFoundError"),
        (
            "0 <= r < height",
            "0 <= r",
            rf"(?s)line {line_of('0 <= r')}: IndexError.*in the first position",
        ),
        ("PLANES = 2", "PLANES = 1", f"line {line_of('planes[:, :, 1]')}: IndexError"),
        ("PLANES = 2", "PLANES = 2.5", "PLANES must be a whole number"),
        ("return -state.to_play", "return 2", r"(?s)`result` must be 1, 0 or -1.*there: [a-f]\d "),
        (
            "    return True\n\n\ndef result",
            "    return False\n\n\ndef result",
            "A move must be legal",
        ),
        ("    state.board[row, column] = state.to_play\n", "", "a position has come back"),
        ("    return -state.to_play", "    return state.winner", "Add that entry to the dict"),
        ("state.to_play = -state.to_play", "state.to_play = 0", "`to_play` must be 1 or -1"),
        ("(row - 1, column), ", "", "under (mirror_top_bottom|half_turn) the legal moves differ"),
        ("planes[:, :, 1] = state.board == -state.to_play", "planes[0, 0, 1] = 1", "planes differ"),
        ("== -state.to_play\n", "* 0.5\n", "whole numbers from 0 to 255"),
        ("{row + 1}", "", "which reads as move"),
        ("{row + 1}", " {row}", "one word"),
        ('"half_turn"', '"rotate"', "but not 'rotate'"),
        ('{"board"', '{"size": 6, "board"', "cannot call a field 'size'"),
        (
            "return -state.to_play",
            "return -int(np.random.RandomState(0).rand() + state.to_play > 0) * 2 + 1",
            rf"py, line {line_of('return -state')}: Numba cannot compile this: .*RandomState",
        ),
    ],
    ids=lambda value: value.strip()[:18],
)
def test_a_mistake_is_named_with_its_rule_or_its_line(tmp_path, old, new, complaint):
    assert old in TUTORIAL
    (tmp_path / "snort.py").write_text(TUTORIAL.replace(old, new))
    with pytest.raises(UserError, match=complaint) as error:
        main.loop(tmp_path / "run", game=tmp_path / "snort.py", minutes=0.01)
    assert len(str(error.value)) < 1000
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("game", "size"), [("othello", 6), ("hex", 5), ("connect_four", None), ("go", 5)]
)
def test_the_built_in_games_keep_the_contract(game, size):
    assert contract.check(choice.new_game(game, size), 5, seconds=60, seed=0) == 5


@pytest.mark.parametrize(("name", "size"), [("gomoku.py", 7), ("breakthrough.py", 6)])
def test_an_example_is_short_and_keeps_the_contract(name, size):
    path = ROOT / "examples" / name
    assert len(path.read_text().splitlines()) < 100
    assert choice.new_game(path, size).spec.game_length > 10


def test_a_game_that_never_ends_is_stopped_and_named(tmp_path):
    endless = TUTORIAL.replace('{"board"', '{"moves": 0, "board"')
    endless = endless.replace("state.board[row, column] = state.to_play", "state.moves += 1")
    (tmp_path / "snort.py").write_text(endless.replace("SYMMETRIES =", "UNUSED ="))
    with pytest.raises(UserError, match="A game of snort was stopped after 360 moves"):
        main.check_game(tmp_path / "snort.py")
