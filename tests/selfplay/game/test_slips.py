"""The usual slips in a game's file are named, before training or when play first reaches them."""

import os
import random
import subprocess

import numba
import numpy as np
import pytest

import main
from dual_net import RunError, UserError
from dual_net.inference.evaluator import Evaluation
from selfplay.game import choice, contract
from selfplay.game.loading import compilable, game_files
from selfplay.search.batch import SearchBatch
from tests.helpers import MAIN
from tests.small_games import TIC_TAC_TOE, written

WRITE_MOVE = "def write_move(state, move): return "
WITH_A_SWAP = [
    ("PLANES = (3, 3), 2", "PLANES, EXTRA_MOVES = (3, 3), 2, 1"),
    (
        "move): return state.board[",
        "move): return state.stones == 1 if move == 9 else state.board[",
    ),
    (WRITE_MOVE, f"{WRITE_MOVE}'swap' if move == 9 else "),
]
# Random play all but never fills the board in the order of its points.
IN_ORDER = "state.stones == 6 and (state.board.ravel()[:6] == np.array([1, -1] * 3)).all()"
MOVES_IN_ORDER = "a1 b1 c1 a2 b2 c2"


def slip(tmp_path, *edits, added=""):
    return written(tmp_path, "slip", TIC_TAC_TOE + added, *edits)


@pytest.mark.parametrize(
    ("added", "complaint"),
    [
        ("move_limit = 200", r"`move_limit` must be a function, as in: def move_limit\(height"),
        ("def move_limit(): return 9", "`move_limit` must be a function"),
        ("def move_limit(height, width): pass", "`move_limit` returns must be a whole number"),
        ("def move_limit(height, width): return -1", "`move_limit` returns must be from 1"),
        ("score = True", "`score` must be a function"),
        ("def score(state): pass", "`score` must be a finite number, not None"),
        ("def result(state): return state.board", "`result` must be 1, 0 or -1"),
        ("def result(state): pass", "`result` must be 1, 0 or -1, not None"),
        ("def ownership(state): pass", "`ownership` must give"),
        ("def pieces(state): return [['x'] * 3] * 3", "`board` of numbers"),
        ("def is_legal(state, move): return state.board", "slip.py: ValueError"),
        ("def is_over(state): return state.board == 0", "slip.py: ValueError"),
        ("def start(height, width): return {'board': [[0], [0, 0]]}", "and board is none"),
        ("def start(height, width): return {'board': [[True]]}", "an array of bool. Use np.uint8"),
        ("def start(height, width): return {1: 0}", "cannot call a field 1"),
        ("def start(height, width): return {'last': np.nan}", "`last` holds NaN"),
        ("def start(height, width): return {'to_play': [1, 1]}", "`to_play` must be 1 or -1"),
        ("PLAYERS = 'Red', 'Blue', 'Green'", "PLAYERS must be the names of the two sides"),
        ("DEFAULTS = 3", "DEFAULTS must be a dict"),
        ("SYMMETRIES = 8", "SYMMETRIES must be a list"),
        ("SYMMETRIES = [['half_turn']]", "slip.py: TypeError"),
        ("BOARD_SIZES = 3", "BOARD_SIZES must be a list"),
        ("BOARD_SHAPE = 3, (3, 3)", "must be a whole number"),
        ("raise SystemExit(3)", r"slip.py, line \d+: SystemExit"),
        ("\0", "slip.py: .*null bytes"),
        (
            "def drop_pointless_moves(state, in_selfplay, allowed): allowed[9 * in_selfplay] &= 1",
            "IndexError: index 9",
        ),
        (
            "def drop_pointless_moves(state, in_selfplay, allowed): allowed[:] = False",
            "must leave at least one move",
        ),
        (
            "def drop_pointless_moves(state, in_selfplay, allowed): allowed[:] = True",
            "must add no illegal move",
        ),
        (
            "KEYS = np.random.randint(1, 2**60, 9)\ndef result(state): return KEYS[0] % 2",
            "KEYS differs each time that the file is run",
        ),
    ],
    ids=lambda value: value[:24].replace("\0", "NUL"),
)
def test_a_slip_gets_a_message(tmp_path, added, complaint):
    with pytest.raises(UserError, match=complaint):
        main.check_game(slip(tmp_path, added=added), games=2, seed=0)


def test_an_extra_move_is_checked_while_points_are_free(tmp_path):
    with pytest.raises(UserError, match=r"(?s)IndexError.*lead there: \w\d swap$"):
        choice.new_game(slip(tmp_path, *WITH_A_SWAP))


def test_a_random_player_plays_extra_moves_but_does_not_pass_in_go(tmp_path):
    game = contract.plain_play.PlainPlay(
        choice._defined_game(slip(tmp_path, *WITH_A_SWAP), None)
    ).game
    state, go, draw = game.start(), choice.new_game("go", 5), random.Random(0)
    game.play(state, 0)
    assert {game.random_move(state, draw) for _ in range(200)} == set(range(1, 10))
    assert {go.random_move(go.start(), draw) for _ in range(500)} == set(range(25))


def test_a_function_that_never_returns_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr("selfplay.game.contract.deadline.DEADLINE_SECONDS", 0.5)
    sleeping = "import time\ndef result(state):\n    time.sleep(20)"
    with pytest.raises(UserError, match=r"(?s)`result` does not return.*time.sleep.*lead there"):
        main.check_game(slip(tmp_path, added=sleeping))


def test_a_long_check_shows_its_progress(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr("kosumi_support.progress.SECONDS", 0)
    caplog.set_level("INFO", "kosumi")
    slow = "import time\ndef result(state):\n    time.sleep(1)"
    with pytest.raises(UserError, match="`result` must be"):
        main.check_game(slip(tmp_path, added=slow))
    assert "Checking slip: game 1, move" in caplog.text


def test_an_integer_that_wraps_once_compiled_is_found(tmp_path):
    wrapping = """
def result(state):
    mask = 1
    for _ in range(70):
        mask *= 2
    return state.winner * (mask // 2**35 // 2**35)
"""
    with pytest.raises(UserError, match=r"(?s)plays differently, in `result`.*64 bits.*lead there"):
        main.check_game(slip(tmp_path, added=wrapping), seed=0)


@pytest.mark.slow
def test_planes_that_never_change_are_refused(tmp_path):
    blind = ("    for row in range(3):", "    planes = planes.copy()\n    for row in range(3):")
    with pytest.raises(UserError, match="The planes never change"):
        main.check_game(slip(tmp_path, blind))


@pytest.mark.slow
def test_a_result_from_the_movers_side_is_noticed_among_draws(tmp_path, caplog):
    from_the_mover = ("return state.winner\n", "return state.winner * state.to_play\n")
    assert main.check_game(slip(tmp_path, from_the_mover), games=40, seed=0).results["draws"]
    assert "Player 1 never won a random game" in caplog.text


@pytest.mark.parametrize(
    "access",
    [
        "a[i] = 1",
        "a.flat[i] = 1",
        "return a.flat[i]",
        "a[np.array([i])] = 1",
        "numba.njit(store)",
    ],
)
def test_every_way_to_index_is_checked(tmp_path, access):
    helper = "import numba, numpy as np\n@numba.njit\ndef store(a, i): a[i] = 1\n"
    body = "store(a, i)" if "njit" in access else access
    path = written(tmp_path, "index", f"{helper}def touch(a, i): {body}\n")
    module = game_files.load(game_files.GameFile.read(path))
    touch = compilable.copy_of(module, compilable.variant_of(module, np.dtype(int)), True).touch
    compiled, numbers = numba.njit(lambda a, i: touch(a, i)), np.zeros(12)
    for index in (4, -5):
        with pytest.raises(IndexError):
            compiled(numbers[4:8], index)
    assert not numbers.any()
    numbers[7] = "return" in access
    assert compiled(numbers[4:8], -1) in (None, 1)
    assert np.flatnonzero(numbers).tolist() == [7]


@pytest.mark.parametrize(
    ("fault", "complaint"),
    [
        ("state.board[3, 0] = 1", "IndexError"),
        pytest.param("while state.stones: pass", "`play` does not return", marks=pytest.mark.slow),
    ],
)
def test_a_fault_that_only_the_search_reaches_has_its_line_and_moves(tmp_path, fault, complaint):
    rare = f"    if {IN_ORDER} and move == 5:\n        {fault}\n    for a, b, c"
    game = choice.new_game(slip(tmp_path, ("    for a, b, c", rare)))
    searches, state = SearchBatch(game, 3, 2000), game.start()
    for move in range(3):
        game.play(state, move)
    searches.set_state(1, state, seed=0, in_selfplay=True, moves=[0, 1, 2])
    searches.begin(1, 2000)
    flat, zero = np.ones((1, 9), np.float32), np.zeros(1, np.float32)

    def search():
        while not searches.finished().all():
            searches.step(lambda _: Evaluation(flat, zero, zero))

    with pytest.raises(RunError, match=complaint) as error:
        search()
    assert fault in str(error.value)
    assert str(error.value).endswith(f"The moves that lead there: {MOVES_IN_ORDER}")
    assert not searches.states["board"][[0, 2]].any()


@pytest.mark.slow
def test_a_global_from_outside_the_file_meets_no_kernel_of_another_value(tmp_path):
    added = "import os\nSIGN = int(os.environ['SIGN'])\ndef result(state): return SIGN"
    path = slip(tmp_path, added=added)
    for sign, results in (("1", "Player 1 3, Player 2 0"), ("-1", "Player 1 0, Player 2 3")):
        command, variables = [*MAIN, "check_game", path, "--games=3"], os.environ | {"SIGN": sign}
        assert results in subprocess.check_output(command, env=variables, text=True)
