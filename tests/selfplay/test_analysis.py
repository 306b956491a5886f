"""What a model says of a position, and of its game's balance."""

import functools
import json

import numpy as np
import pytest

import main
from dual_net import UserError
from selfplay import Predictor, load_game
from tests.small_games import written

# Each takes one to three stones, and whoever takes the last one wins.
NIM = """
COMPILE = False
MOVES, NUMBERS = 3, 1
RULES = {"heap": 9}
def start(heap): return {"heap": heap}
def is_legal(state, move): return move < state.heap
def play(state, move): state.heap, state.to_play = state.heap - move - 1, -state.to_play
def is_over(state): return state.heap == 0
def result(state): return -state.to_play
def encode_numbers(state, numbers): numbers[0] = state.heap
def write_move(state, move): return str(move + 1)
def read_state(state, text): state.heap = int(text)
"""


@pytest.fixture(scope="module")
def ask_nim(tmp_path_factory):
    root = tmp_path_factory.mktemp("nim")
    game = written(root, "nim", NIM)
    main.bootstrap(root / "work", root / "model", game=game, blocks=1, channels=4, seed=1)
    return functools.partial(main.analyze, root / "model", game=game, seed=1)


def test_the_best_move_has_its_side_its_proof_and_its_line(connect_four, command_line):
    status, printed, _ = command_line(f"analyze {connect_four} --moves 4455 --json --seed 1")
    result = json.loads(printed)
    best = result["moves"][0]
    assert (status, result["side"], best["proved"], best["value"]) == (0, "Red", "win", 1)
    assert best["move"] == best["variation"][0] in ("3", "6")
    printed = command_line(f"analyze {connect_four} --moves 44553 --top 2")[1]
    assert "Yellow is to move" in printed
    assert printed.count(" loss  ") == 2


def test_a_position_is_read_in_the_games_own_text(ask_nim, chess_model):
    assert [ask_nim(position=str(heap)).moves[0].move for heap in (5, 6, 7)] == ["1", "2", "3"]
    assert ask_nim(position="10", moves="2").moves[0].proved == "loss"
    with pytest.raises(UserError, match="The position 'x' cannot be read: invalid literal"):
        ask_nim(position="x")
    fen = "r3k3/8/8/8/8/8/5PPP/6K1 b - - 0 1"
    result = main.analyze(chess_model, position=fen, readouts=8)
    assert (result.side, result.moves[0].move, result.moves[0].proved) == ("Black", "a8a1", "win")


@pytest.mark.parametrize(("heap", "first_wins"), [(9, 1), (8, 0)])
def test_the_balance_is_that_of_the_true_start(ask_nim, heap, first_wins):
    result = ask_nim(balance=True, games=40, readouts=200, rules={"heap": heap})
    strongest = result.balance[-1]
    assert [each.readouts for each in result.balance] == [12, 50, 200]
    assert (strongest.first_wins.share, strongest.second_wins.share) == (first_wins, 1 - first_wins)
    # The loser has three moves in each of two turns, and a game that repeats counts once.
    assert 3 <= strongest.games <= 9
    assert strongest.first_wins.high - strongest.first_wins.low > 0.25
    assert [move.proved for move in result.moves].count("win") == first_wins
    assert len(result.moves) == 3


def test_mirrored_openings_are_listed_once_and_the_games_differ(connect_four):
    result = main.analyze(connect_four, balance=True, games=20, readouts=16, top=9, seed=1)
    assert len(result.moves) == 4
    assert result.balance[-1].games >= 18


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"moves": "1212121"}, "The game is over"),
        ({"balance": True, "moves": "4"}, "for the true start"),
        ({"games": 5}, "is for --balance"),
        ({"position": "4453"}, "has no text for a position"),
    ],
)
def test_mistakes_are_named(connect_four, flags, message):
    with pytest.raises(UserError, match=message):
        main.analyze(connect_four, **flags)


def test_a_prediction_names_the_mover_and_lacks_what_the_game_lacks(connect_four, chess_model):
    predictor = Predictor(connect_four)
    answer = predictor.predict("445")
    assert (answer.to_play, answer.player, answer.score, answer.ownership) == (
        -1,
        "Yellow",
        None,
        None,
    )
    position = load_game("connect_four").start().play("445")
    assert np.array_equal(predictor.predict(position).policy, answer.policy)
    with pytest.raises(UserError, match="the model plays chess"):
        Predictor(chess_model).predict(position)
    answer = Predictor(chess_model).predict("e4 e7e5 Nf3")
    assert answer.best_move in answer.position.legal_moves()
    assert (np.count_nonzero(answer.policy), answer.policy.sum()) == (29, pytest.approx(1))
