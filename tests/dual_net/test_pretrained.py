import shutil

import pytest

import main
from dual_net.directories.path_kinds import PRETRAINED, PRETRAINED_DIR
from dual_net.loading.load import load_model
from kosumi_support.errors import UserError
from rl_loop.run import creation
from rl_loop.settings import RunSettings
from selfplay import Predictor
from selfplay.game.choice import on_board
from tests.helpers import planned


@pytest.mark.parametrize("word", PRETRAINED)
def test_each_model_is_small_and_its_word_wins_over_a_path(word, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / word).mkdir()
    files = list(PRETRAINED_DIR.glob(f"{PRETRAINED[word].name}.*"))
    assert 0 < sum(path.stat().st_size for path in files) < 5_000_000
    assert main.inspect(word)["int8"]
    assert load_model(word).label == word
    assert load_model(PRETRAINED[word]).label == str(PRETRAINED[word])


def test_a_refusal_calls_a_model_by_its_word():
    with pytest.raises(UserError, match=r"^pretrained has --channels 48, and cannot start"):
        planned("pretrained", channels=16)


def test_the_model_of_go_plays_well():
    assert main.inspect("pretrained")["board_size"] == 9
    match = main.evaluate("pretrained", "random", games=6, readouts=1, seed=1, workers=1)
    assert (match.player_a, match.wins) == ("pretrained", 6)


def test_the_model_for_19x19_sees_an_even_start_and_the_cost_of_wasted_moves():
    assert main.inspect("pretrained-19x19")["board_size"] == 19
    predictor = Predictor("pretrained", board_size=19)
    assert abs(predictor.predict().value) < 0.3
    black_in_the_corners = "A1 Q16 T1 D4 A19 Q4 T19 D16 B1 R10 S1 C10 B19 K17 S19 K3 A2 K10 T2 O17"
    assert predictor.predict(black_in_the_corners).value < -0.5
    for early_pass in ("pass", "D4 pass", "Q16 D4 Q4 D16 pass"):
        assert abs(predictor.predict(early_pass).score) < 19 * 19


@pytest.mark.parametrize("size", [5, 9, 13, 14, 19])
def test_the_word_pretrained_chooses_a_model_by_the_board(size):
    nine = PRETRAINED["pretrained-9x9"]
    wanted = PRETRAINED["pretrained-19x19"] if size > 13 else nine
    assert on_board(load_model("pretrained"), size).path == wanted
    assert on_board(on_board(load_model("pretrained"), 19), size).path == wanted
    assert creation.plan(RunSettings.of({"board_size": size}), "pretrained").source.prefix == wanted
    for name in ("pretrained-9x9", nine):
        assert on_board(load_model(name), size).path == nine


def test_the_word_pretrained_takes_the_board_of_the_models_that_it_meets(tiny, tmp_path):
    quick = {"games": 4, "readouts": 2, "workers": 1, "seed": 1}
    assert main.evaluate(tiny.second, "pretrained", **quick).losses == 4
    models = shutil.copytree(tiny.second.parent, tmp_path / "models")
    assert main.rate(models, anchors="pretrained", **quick).ratings[0].player == "pretrained"
    with pytest.raises(UserError, match="plays 5x5, but pretrained-9x9 plays 9x9"):
        main.evaluate(tiny.second, "pretrained-9x9")


def test_it_starts_a_larger_board():
    heir, source = planned("pretrained", board_size=13).network, load_model("pretrained").network
    assert (heir.board_size, heir.channels) == (13, source.channels)
    assert heir.blocks > source.blocks  # It grows on, as a new network for that board would.


@pytest.mark.parametrize(
    ("moves", "best"),
    [("f3 e5 g4", "d8h4"), ("e4 e5 Qh5 Nf6 a3", "f6h5"), ("e4 d5 exd5 Qxd5 Nc3 a6", "c3d5")],
)
def test_the_model_of_chess_mates_and_takes_a_queen_without_a_search(moves, best):
    assert Predictor("pretrained-chess").predict(moves).best_move == best
