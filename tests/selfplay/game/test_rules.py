"""Any game can declare rules that a user may set."""

import json
import tomllib

import pytest

import main
from dual_net import UserError
from selfplay import Predictor
from tests.helpers import QUICK_LOOP

RACE = """
import numpy as np

BOARD_SHAPE, PLANES = (3, 3), 1
RULES = {"stones": 5, "last_wins": True}


def start(height, width, stones, last_wins):
    if not 1 <= stones <= 9:
        raise ValueError("stones must be from 1 to 9")
    return {"board": np.zeros((height, width), np.int8), "left": stones, "last_wins": last_wins}


def is_legal(state, move):
    return state.board[move // 3, move % 3] == 0


def play(state, move):
    state.board[move // 3, move % 3] = state.to_play
    state.left -= 1
    state.to_play = -state.to_play


def is_over(state):
    return state.left == 0


def result(state):
    return -state.to_play if state.last_wins else state.to_play


def encode(state, planes):
    planes[:, :, 0] = state.board != 0


def write_move(state, move):
    return str(move + 1)
"""


@pytest.fixture
def race(tmp_path):
    (tmp_path / "race.py").write_text(RACE)
    return tmp_path / "race.py"


@pytest.mark.parametrize(
    ("rules", "length", "winner"),
    [
        (None, 5, "Player 1"),
        ("stones=4", 4, "Player 2"),
        ("stones=4, last_wins=false", 4, "Player 1"),
    ],
)
def test_the_rules_reach_the_game(race, rules, length, winner):
    checked = main.check_game(race, games=4, rules=rules)
    assert (checked.game_length, checked.results[winner]) == (length, 4)


@pytest.mark.parametrize(
    ("rules", "complaint"),
    [
        ("stone=4", "Its rules are: stones, last_wins"),
        ("stones=4.5", "stones must be a whole number"),
        ("stones=12", "line 10: ValueError: stones must be from 1 to 9"),
        ("stones", "NAME=VALUE"),
        ("stones=04", "NAME=VALUE"),
    ],
)
def test_a_wrong_rule_is_named(race, rules, complaint):
    with pytest.raises(UserError, match=complaint):
        main.evaluate("random", "random", game=race, rules=rules)


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ('"stones": 5', '"stones": "five"', "RULES must be a dict"),
        ("width, stones, last_wins)", "width)", r"def start\(height, width, stones, last_wins\)"),
    ],
)
def test_a_wrong_declaration_is_named(race, old, new, complaint):
    race.write_text(RACE.replace(old, new))
    with pytest.raises(UserError, match=complaint):
        main.check_game(race)


def test_komi_is_a_rule_like_any_other(tmp_path):
    main.evaluate("random", "random", board_size=5, games=2, rules="komi=-3", sgf_dir=tmp_path)
    assert all("KM[-3]" in path.read_text() for path in tmp_path.iterdir())
    for wrong, complaint in (6.3, "multiple of 0.5"), (64, "from -63.5 to 63.5"):
        with pytest.raises(UserError, match=complaint):
            main.loop(tmp_path / "run", rules={"komi": wrong})


@pytest.mark.slow
def test_a_run_keeps_its_rules_and_its_models_and_ratings_carry_them(race, tmp_path, caplog):
    run, quick = tmp_path / "run", QUICK_LOOP | {"board_size": None, "game": race}
    main.loop(run, generations=1, rules={"stones": 4}, **quick)
    main.loop(run, generations=1, rules="last_wins=false", **quick)
    assert tomllib.loads((run / "settings.toml").read_text())["rules"] == "stones=4,last_wins=False"
    header = json.loads((run / "models/000002.json").read_text())
    assert header["rules"] == {"stones": 4, "last_wins": False}
    with pytest.raises(UserError, match="The game is over"):
        Predictor(run, game=race).predict("1 2 3 4")
    how = {"game": race, "games": 4, "readouts": 2, "workers": 1}
    assert main.evaluate(run, "random", **how).as_black.wins == 2
    main.rate(run, rules="stones=3", **how)
    assert main.rate(run, **how).games == 4
    assert "give --rules stones=3,last_wins=False" in caplog.text
    assert main.report(run, game=race).report
