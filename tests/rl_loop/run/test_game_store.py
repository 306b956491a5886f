"""Each position's score is the number of its game, which gives its age away."""

import numpy as np
import pytest

from dual_net.data import schema, serialization
from dual_net.settings import NetworkSettings, TrainSettings
from dual_net.steps.validator import RECENT_ROWS
from rl_loop.run.directory import RunDir
from rl_loop.run.game_store import GameStore
from selfplay.actors.messages import FinishedGame
from selfplay.game.interface import Game

GAME, LENGTH = Game(NetworkSettings(board_size=5).spec), 10


def store_in(directory, window):
    run, training = RunDir(directory), TrainSettings(min_window=window, max_window=window)
    return GameStore(run, GAME, training, {})


def play(store, games, holdout_every=5, outcomes=(1,)):
    for number in range(games):
        rows = schema.blank_rows(LENGTH, GAME.spec)
        rows["score"] = number
        model, outcome = f"{number // 70:06}", outcomes[number % len(outcomes)]
        holdout = number % holdout_every == 0
        records = serialization.encode_game(rows, number, GAME.spec, holdout)
        store.add(FinishedGame(number, model, holdout, LENGTH, outcome, rows, records))


@pytest.mark.parametrize("window", [400, 20_000])
def test_the_holdout_is_as_old_as_the_window(tmp_path, window):
    store = store_in(tmp_path, window)
    play(store, 5000)
    trained_on, held_out = store.window.rows()["score"], store.holdout_rows()["score"]
    assert len(held_out) == pytest.approx(min(RECENT_ROWS, window / 4), rel=0.1)
    assert held_out.min() >= trained_on.min() - 1
    assert held_out.mean() == pytest.approx(trained_on.mean(), abs=0.07 * np.ptp(trained_on))


def test_a_resumed_run_has_the_same_holdout(tmp_path):
    store = store_in(tmp_path, 400)
    play(store, 300)
    store.writer.flush()
    resumed = store_in(tmp_path, 400)
    assert resumed.holdout_rows()["score"].tolist() == store.holdout_rows()["score"].tolist()
    assert resumed.window.rows()["score"].tolist() == store.window.rows()["score"].tolist()


def test_draws_are_counted(tmp_path):
    store = store_in(tmp_path, 400)
    play(store, 40, outcomes=(0, 0, 0, 1))
    figures = store.figures()
    assert (figures["draw_rate"], figures["black_win_rate"]) == (0.75, 0.625)
