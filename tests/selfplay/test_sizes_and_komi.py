"""A model's board size and komi have one value, wherever it plays."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from sgfmill import sgf

import main
from dual_net import UserError
from dual_net.inference.evaluator import Evaluation, Evaluator
from dual_net.loading.load import load_model
from dual_net.settings import NetworkSettings
from rl_loop.web.browser_game import BrowserGame
from selfplay import Predictor
from selfplay.game import choice
from selfplay.game.interface import Game
from selfplay.games.go import history, rules
from selfplay.games.go.planes import planes_of
from selfplay.protocols.gtp.engine import Engine
from selfplay.search.batch import SearchBatch
from selfplay.settings import EngineSettings
from tests.helpers import ROOT, TINY


def komis_in(directory):
    return {sgf.Sgf_game.from_bytes(path.read_bytes()).get_komi() for path in directory.iterdir()}


def test_arrays_of_the_wrong_size_never_reach_a_kernel(tiny):
    network, board = NetworkSettings(board_size=5), rules.new_board(9, 7.5)
    searches = SearchBatch(Game(network.spec), 1, 4)
    searches.set_state(0, rules.new_board(5, 7.5), 0)
    searches.begin(0, 4)
    short = Evaluation(np.ones((1, 3), np.float32), *np.zeros((2, 1), np.float32))
    for misuse in (
        lambda: rules.new_board(20, 7.5),
        lambda: planes_of(board, network.spec),
        lambda: history.set_up(board, np.zeros(25)),
        lambda: history.check_move(board, 82),
        lambda: searches.set_state(0, board, 0),
        lambda: searches.play(0, 26),
        lambda: searches.begin(0, 5),
        lambda: searches.step(lambda _: short),
    ):
        with pytest.raises(ValueError, match=r"board|slot|shapes"):
            misuse()
    with pytest.raises(UserError, match="where its board needs"):
        Evaluator(replace(load_model(tiny.first), network=NetworkSettings(board_size=7)))


@pytest.mark.parametrize(
    ("flags", "outputs"),
    [
        ({}, ("policy", "value", "score", "ownership")),
        pytest.param(
            {"features": "agz"}, ("policy", "value", "score", "ownership"), marks=pytest.mark.slow
        ),
        pytest.param({"extra_heads": False}, ("policy", "value"), marks=pytest.mark.slow),
    ],
)
def test_a_resized_model_answers_as_the_same_weights_exported_for_that_board(
    tmp_path, flags, outputs
):
    """With as many channels as points, a shape's numbers do not say which is which."""
    main.bootstrap(tmp_path / "five", board_size=5, blocks=2, channels=25, seed=1, **flags)
    main.bootstrap(tmp_path / "seven", warm_start_from=tmp_path / "five", board_size=7)
    resized = Predictor(tmp_path / "five", board_size=7).predict("G7 B2")
    exported = Predictor(tmp_path / "seven").predict("G7 B2")
    for output in outputs:
        np.testing.assert_allclose(getattr(resized, output), getattr(exported, output), atol=1e-6)


@pytest.mark.parametrize(("moves", "side"), [("D4 Q16", 1), ("D4 Q16 Q4", -1)])
def test_on_another_board_the_score_is_the_ownership_less_the_komi(moves, side):
    predictor = Predictor("pretrained", board_size=17)
    for komi in (-60, 60.5):
        answer = predictor.predict(moves, komi)
        assert answer.score == pytest.approx(answer.ownership.sum() - side * komi, abs=1e-3)
        assert -side * np.sign(komi) * answer.value > 0.3
        assert (answer.ownership == predictor.predict(moves).ownership).all()


@pytest.mark.parametrize("own_komi", [7.5, -2.0])
def test_on_another_board_the_network_sees_the_komi_of_its_run(tiny, tmp_path, own_komi):
    main.bootstrap(tmp_path / "seven", warm_start_from=tiny.second, board_size=7)
    model = replace(load_model(tiny.second), rules={"komi": own_komi}, int8_ranges=None)
    exported = Predictor(tmp_path / "seven")
    planes = exported.predict("G7", komi=30).planes[None]
    ownership = choice.new_game("go", 7).evaluator(choice.on_board(model, 7)).ownership(planes)
    wanted = exported.predict("G7", komi=own_komi).ownership
    np.testing.assert_allclose(ownership.reshape(7, 7), wanted, atol=1e-7)


def counts_by_ownership(model):
    planes = Predictor("pretrained", board_size=7).predict(komi=0).planes[None]
    evaluator = choice.new_game("go", 7).evaluator(choice.on_board(model, 7))
    area = evaluator.ownership(planes).sum()
    return evaluator(planes).score[0] == pytest.approx(area, abs=1e-3)


def test_only_a_model_that_has_learned_ownership_counts_by_it(tiny, tmp_path):
    learned = load_model(tiny.second)
    assert counts_by_ownership(learned)
    released = ROOT / "tests/fixtures/run_format_1/models"
    assert counts_by_ownership(load_model(released / "000001"))
    assert not counts_by_ownership(load_model(released / "000000-bootstrap"))
    assert not counts_by_ownership(replace(learned, loss={"ownership_weight": 0}))

    main.convert(tiny.first, tmp_path / "records", tiny.sgf)
    main.bootstrap(tmp_path / "work", tmp_path / "untrained", seed=1, **TINY)
    main.train(tmp_path / "work", tmp_path / "records", steps=5, model_save_path=tmp_path / "sgf")
    assert not counts_by_ownership(load_model(tmp_path / "sgf"))


def test_the_pretrained_model_plays_every_size_and_other_networks_say_why_not(tiny):
    for size in range(5, 20):
        assert Predictor("pretrained", board_size=size).predict().policy.shape == (size**2 + 1,)
    match = main.evaluate("pretrained", tiny.second, board_size=7, games=4, readouts=2, workers=1)
    assert match.wins == 4
    model = load_model("pretrained")
    own = replace(model, network=replace(model.network, network="mine:net"))
    for other, reason in ((replace(model, step=-1), "Minigo's heads"), (own, "mine:net")):
        with pytest.raises(UserError, match=reason):
            choice.on_board(other, 13)
    with pytest.raises(UserError, match="from 5 to 19"):
        Predictor("pretrained", board_size=20)


def test_a_runs_komi_reaches_every_player_of_its_models(tmp_path, caplog):
    """The stored models name no komi, and take their run's. A new one carries it along."""
    run = shutil.copytree(ROOT / "tests/fixtures/run_format_1", tmp_path / "run")
    settings = run / "settings.toml"
    settings.write_text(settings.read_text().replace("komi = 7.5", "komi = 2.5"))
    quick = {"games": 2, "readouts": 1, "workers": 1}
    main.evaluate(run, "random", sgf_dir=tmp_path / "match", **quick)
    main.rate(run, **quick | {"komi": 7.5})
    main.rate(run, **quick)
    assert "To use the other stored games, give --komi 7.5." in caplog.text
    assert json.loads((run / "ratings.jsonl").read_text().splitlines()[-1])["komi"] == 2.5

    model = main.export(run, tmp_path / "moved").model
    main.selfplay(model, tmp_path / "games", sgf_dir=tmp_path / "own", komi_share=0, **quick)
    assert komis_in(tmp_path / "match") == komis_in(tmp_path / "own") == {2.5}
    for given, komi in ({}, 2.5), ({"komi": 4}, 4):
        assert BrowserGame(load_model(model), 0, given).state()["komi"] == komi
    assert Engine(load_model(model), EngineSettings(), 0).komi == 2.5
    assert Predictor(model).predict().planes[0, 0, 19] == 128 + 5
    assert Predictor(model).predict(komi=0).planes[0, 0, 19] == 128


def test_the_loops_models_carry_its_komi(learned):
    header = json.loads((learned / "models/000006.json").read_text())
    assert header["rules"] == {"komi": 7.5}


def test_a_network_that_cannot_see_the_komi_gets_no_random_one(agz, tmp_path):
    how = {"games": 6, "readouts": 1, "workers": 1, "komi_share": 1}
    main.selfplay(agz.model, tmp_path / "games", sgf_dir=tmp_path / "sgf", **how)
    assert komis_in(tmp_path / "sgf") == {7.5}
