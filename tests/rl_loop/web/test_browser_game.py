import numpy as np
import pytest

from dual_net import UserError
from dual_net.loading.load import load_model
from rl_loop.web.browser_game import BrowserGame
from selfplay.game import drawing
from selfplay.game.interface import SECOND
from selfplay.search.variations import Variation
from tests.rl_loop.web.helpers import GOMOKU, browser_game, model_for, set_up


def test_a_handicap_is_compensated_in_the_result_and_not_in_the_komi():
    game = browser_game("go", 9, colour=SECOND, handicap=9)
    game.play(81)
    game.reply()
    state = game.state()
    assert (state["komi"], state["result"]) == (0.5, f"B+{81 - 9 - 0.5}")
    assert state["count"][2:] == [("Komi", 0, 0.5), ("For the handicap", 0, 9)]
    assert "KM[0.5]" in game.transcript()


@pytest.mark.parametrize("may_resign", [False, True])
@pytest.mark.parametrize("name", ["go", "hex"])
def test_the_engine_resigns_only_if_it_is_asked_to(name, may_resign):
    game = set_up(browser_game(name, 5, may_resign=may_resign), "c3")
    if name == "go":
        game.current._engine._looks_lost = lambda: True
    else:
        game.current.search = lambda readouts: [Variation([0], 1, -1.0, 1.0)]
    game.reply()
    assert (game.state()["verdict"] == "You win by resignation.") == may_resign


def test_the_engine_does_not_answer_a_large_handicap_by_passing():
    game = BrowserGame(load_model("pretrained"), seed=1)
    game.new(readouts=1, handicap=9)
    game.reply()
    assert game.current.moves[0].text != "pass"


def test_the_hints_after_an_early_pass_are_those_of_the_board_without_it():
    passed, skipped = (BrowserGame(load_model("pretrained"), seed=1) for _ in range(2))
    for game in (passed, skipped):
        game.new(readouts=1, colour=SECOND)
    skipped.current.state.to_play = SECOND
    shown, wanted = set_up(passed, "pass").state(), skipped.state()
    for key in ("candidates", "black_wins", "ownership"):
        assert shown[key] == wanted[key]


@pytest.mark.parametrize(
    ("name", "size", "moves", "point", "message"),
    [
        ("go", 5, "B5 C5 A4 D4 B3 C3 C4 B4", 7, "The ko rule forbids C4"),
        ("go", 5, "E1 B5 E2 A4", 0, "A5 would be suicide"),
        ("hex", 5, "a1 b1", 0, "That point is taken"),
        ("othello", 6, "", 0, "no legal move"),
    ],
)
def test_an_illegal_move_is_explained(name, size, moves, point, message):
    with pytest.raises(UserError, match=message):
        set_up(browser_game(name, size), moves).play(point)


def test_the_lowest_strength_does_not_inherit_the_tree_of_the_hints():
    game = browser_game("go", 5)
    game.play(game.state()["candidates"][0]["point"])
    searches = game.current._engine.searches
    assert searches.evaluations == 0
    game.reply()
    assert searches.evaluations <= 2


def test_what_is_gos_own_is_refused_by_name():
    with pytest.raises(UserError, match="hex has no use for the setting komi"):
        BrowserGame(model_for("hex", 5), seed=0, given_rules={"komi": 6.5})
    with pytest.raises(UserError, match="handicap is for Go alone, and the game here is hex"):
        browser_game("hex", 5, handicap=2)


def test_a_users_file_has_to_be_named():
    with pytest.raises(UserError, match=r"--game gomoku\.py"):
        BrowserGame(model_for(GOMOKU, 7), seed=0)


def test_an_unfinished_game_claims_no_result():
    text = set_up(browser_game("hex", 5), "a1 b2").transcript()
    assert "moves: a1 b2\nresult: *, unfinished" in text


@pytest.mark.parametrize(
    ("hint", "value"),
    [
        ("BOARD_STYLE", ["cells"]),
        ("BOARD_COLOUR", "url(x)"),
        ("PIECE_COLOURS", ["#fff"]),
        ("COLUMN_LABELS", "ab"),
        ("ROW_NUMBERS", np.arange(7)),
        ("EDGE_OWNERS", 1),
    ],
)
def test_a_wrong_hint_gets_a_warning_and_its_default(hint, value, monkeypatch, caplog):
    game = browser_game("hex", 5).game
    monkeypatch.delattr(game.definition, hint, raising=False)
    default = drawing.look_of(game)
    monkeypatch.setattr(game.definition, hint, value, raising=False)
    assert drawing.look_of(game) == default
    assert f"{hint} of hex must be" in caplog.text
