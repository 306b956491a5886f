import os
import signal
import subprocess
import sys
from collections import defaultdict

import numpy as np
import psutil
import pytest
from sgfmill import boards, sgf

import main
from selfplay.actors.training_targets import lambda_returns
from tests.helpers import MAIN, plain_examples, run_json, wait_until


def by_game(directory):
    games = defaultdict(list)
    for example in plain_examples(directory):
        games[example["game"].int64_list.value[0]].append(example)
    return games


def test_records_tell_the_game_in_their_sgf(tiny):
    """Plain TensorFlow reads them, and sgfmill replays the games."""
    training, holdout = by_game(tiny.games), by_game(tiny.holdout)
    assert len(training) + len(holdout) == 40
    assert not training.keys() & holdout.keys()
    winners, komis = set(), set()
    for path in tiny.sgf.iterdir():
        game, board, positions = sgf.Sgf_game.from_bytes(path.read_bytes()), boards.Board(5), []
        for node in game.get_main_sequence()[1:]:
            colour, point = node.get_move()
            positions.append((colour, np.array(board.board[::-1])))
            if point:
                board.play(*point, colour)
        lead, game_id = board.area_score() - game.get_komi(), int(game.root.get("GN"))
        winners.add(game.get_winner())
        komis.add(game.get_komi())
        assert game.get_winner() == {1: "b", -1: "w", 0: None}[np.sign(lead)]
        for example in training.get(game_id) or holdout[game_id]:
            assert example["outcome"].float_list.value == [np.sign(lead)]
            assert example["score"].float_list.value == [lead]
            ownership = np.frombuffer(example["ownership"].bytes_list.value[0], np.int8)
            assert ownership.sum() == board.area_score()
            assert example["holdout"].int64_list.value == [game_id in holdout]
        if game_id in holdout:
            for (colour, stones), example in zip(positions, holdout[game_id], strict=True):
                x = np.frombuffer(example["x"].bytes_list.value[0], np.uint8).reshape(5, 5, 21)
                pi = np.frombuffer(example["pi"].bytes_list.value[0], np.float32)
                assert (x[..., 0] == (stones == colour)).all()
                assert x[0, 0, 20] == (colour == "b")
                assert pi.sum() == pytest.approx(1, abs=1e-5)
                assert not pi[:25][x[..., 8].ravel() == 0].any()
    assert {"b", "w"} <= winners
    assert len(komis) > 2


def test_lambda_returns_end_in_the_outcome():
    values = np.array([0.5, 0.0], np.float32)
    lambda_returns(values, np.zeros_like(values), -1.0, 0.92)
    last = -0.92
    assert values == pytest.approx([(1 - 0.92) * 0.5 + 0.92 * last, last])


def test_a_seed_repeats_exactly_and_no_seed_does_not(tiny, tmp_path):
    def play(name, **seed):
        result = main.selfplay(tiny.second, tmp_path / name, games=12, workers=1, **seed)
        examples = plain_examples(tmp_path / name)
        assert (result.games, result.positions) == (12, len(examples))
        return result.seed, [{k: v.SerializeToString() for k, v in e.items()} for e in examples]

    seed, first = play("first")
    assert play("again", seed=seed)[1] == first
    assert play("other")[1] != first


def test_jobs_share_a_directory(tiny, tmp_path):
    main.selfplay(tiny.first, tmp_path, games=3, readouts=2, workers=2)
    result = run_json("selfplay", f"{tiny.first}.onnx", tmp_path, "--games=4", "--readouts", 2)
    assert result.keys() >= {"games", "positions", "evaluations", "seconds"}
    assert len(by_game(tmp_path)) == 7


def test_a_script_needs_no_main_guard_and_workers_get_no_tensorflow(tiny, tmp_path):
    script = f"""
import sys, main, selfplay.actors.self_play, selfplay.matches.referee, selfplay.protocols.gtp.server
assert main.evaluate({str(tiny.second)!r}, "random", games=2, readouts=2).games == 2
assert "tensorflow" not in sys.modules
"""
    (tmp_path / "script.py").write_text(script)
    env = os.environ | {"PYTHONPATH": os.path.dirname(MAIN[1])}
    assert subprocess.run([sys.executable, tmp_path / "script.py"], env=env).returncode == 0


def test_an_interrupt_keeps_the_finished_games(tiny, tmp_path):
    out, sgfs = tmp_path / "out", tmp_path / "sgf"
    words = ["selfplay", tiny.first, out, "--games=1000000", "--workers=1", f"--sgf_dir={sgfs}"]
    process = subprocess.Popen([*MAIN, *words], stderr=subprocess.PIPE, text=True)
    wait_until(lambda: list(out.glob("*.zz")), process)
    workers = psutil.Process(process.pid).children()
    process.send_signal(signal.SIGTERM)
    assert "Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode == 143
    assert workers
    assert not any(worker.is_running() for worker in workers)
    assert len(by_game(out)) == len(list(sgfs.iterdir())) > 0
