"""Games count only for the version of the game's file that they were played under."""

import logging
from types import SimpleNamespace

import pytest

import main
from dual_net import UserError
from rl_loop.reports.history import RunHistory, strength_curves
from rl_loop.run import metrics, rating_games
from rl_loop.run.directory import RunDir
from tests.helpers import QUICK_LOOP

CHOMP = """
import numpy as np

BOARD_SHAPE, PLANES = (4, 7), 1
def start(height, width): return {"board": np.zeros((height, width), np.int8)}
def is_legal(state, move): return state.board[move // 7, move % 7] == 0
def play(state, move):
    state.board[move // 7 :, move % 7 :] = state.to_play
    state.to_play = -state.to_play
def is_over(state): return state.board[0, 0] != 0
def result(state): return -state.board[0, 0]
def encode(state, planes): planes[:, :, 0] = state.board == 0
def write_move(state, move): return f"{'abcdefg'[move % 7]}{move // 7 + 1}"
"""


@pytest.mark.parametrize(("version", "seeds"), [("first", [1, 2]), ("edited", [3]), ("third", [])])
def test_a_match_without_a_version_counts_for_that_of_the_models(tmp_path, version, seeds):
    match = {"players": ["a", "b"], "names": ["a", "b"], "readouts": 1, "komi": 0}
    stored = [
        {"seed": 1},
        {"seed": 2, "game_sha256": "first"},
        {"seed": 3, "game_sha256": "edited"},
    ]
    for line in stored:
        metrics.append(tmp_path / "ratings.jsonl", match | line | {"games": 2, "points": 1})
    game = SimpleNamespace(
        file=SimpleNamespace(sha256=version), spec=SimpleNamespace(source_sha256="first")
    )
    assert [result.seed for result in rating_games.stored_for(game, tmp_path)] == seeds


@pytest.mark.slow
def test_rate_and_the_report_count_no_game_under_other_rules(tmp_path, caplog):
    run, game = tmp_path / "run", tmp_path / "chomp.py"
    game.write_text(CHOMP)
    settings = {name: value for name, value in QUICK_LOOP.items() if name != "board_size"}
    main.loop(run, game=game, generations=1, **settings)
    quick = {"game": game, "readouts": 2, "workers": 1}

    game.write_text(CHOMP.replace("return -state.board", "return state.board"))
    assert main.rate(run, games=6, **quick).games == 6
    game.write_text(CHOMP)
    assert not strength_curves([RunHistory.of(RunDir(run), game)])
    with pytest.raises(UserError, match="with this version of the game's file"):
        main.rate(run, games=0, **quick)
    with caplog.at_level(logging.WARNING, "kosumi"):
        assert main.rate(run, games=4, **quick).games == 4
    assert "6 stored games do not count" in caplog.text
