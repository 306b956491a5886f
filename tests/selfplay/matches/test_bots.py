"""Python functions as players, and the length of a match's openings."""

import shutil

import pytest

import main
from dual_net import RunError, UserError

C4 = {"game": "connect_four", "games": 20, "seed": 1}
BOTS = """import helper_of_the_bot

def greedy(position):
    moves = position.legal_moves()
    wins = [move for move in moves if position.play(move).result() == position.to_play]
    return min(wins or moves, key=helper_of_the_bot.from_the_middle)

def slipping(position):
    return position.legal_moves()[0] if len(position.moves) < 4 else 1 / 0

def stubborn(position):
    return "1"
"""


@pytest.fixture
def bots(tmp_path):
    (tmp_path / "helper_of_the_bot.py").write_text("def from_the_middle(m): return abs(int(m) - 4)")
    (tmp_path / "bots.py").write_text(BOTS)
    return f"python:{tmp_path}/bots.py"


def test_a_function_in_a_file_is_a_player_and_an_anchor(bots, connect_four, tmp_path):
    assert main.evaluate(f"{bots}:greedy", "random", **C4).wins > 15
    run = shutil.copytree(connect_four, tmp_path / "run")
    rated = main.rate(run, anchors=f"{bots}:greedy", models=2, games=16, readouts=2, workers=1)
    assert f"{bots}:greedy" in [rating.player for rating in rated.ratings]


@pytest.mark.parametrize("length", [0, 1, 5])
def test_any_function_plays_from_openings_of_the_length_asked_for(length, caplog):
    seen = []

    def first_move(position):
        seen.append(len(position.moves))
        move = position.legal_moves()[0]
        position.state.board[:] = 1  # That is its own copy.
        return move

    match = main.evaluate(first_move, first_move, opening_moves=length, **C4)
    assert sum(match.pairs) in {0: [1], 1: range(4, 8), 5: [10]}[length]
    assert min(seen) == length
    assert ("games differ from one another" in caplog.text) == (length < 5)


@pytest.mark.parametrize(
    ("bot", "error", "message"),
    [
        (
            ":slipping",
            RunError,
            r"bots.py, line 9: ZeroDivisionError.*\n.*1 / 0\nThe moves so far: ",
        ),
        (":stubborn", RunError, r"returned '1', which cannot.*bots.py, line 11.\nThe moves so far"),
        (":missing", UserError, "defines no function called 'missing'"),
        ("", UserError, "needs a file and a function"),
    ],
)
def test_a_fault_ends_the_match_with_its_line_and_the_moves(bots, bot, error, message):
    with pytest.raises(error, match=message):
        main.evaluate(bots + bot, "random", **C4)


def test_what_is_no_move_and_too_long_an_opening_are_refused():
    with pytest.raises(RunError, match="returned 4, which cannot be played: a move is a text"):
        main.evaluate(lambda position: 4, "random", **C4)
    with pytest.raises(RunError, match=r"failed. TypeError: .* 'depth'"):
        main.evaluate(lambda position, depth: "4", "random", **C4)
    with pytest.raises(UserError, match="Lower --opening_moves"):
        main.evaluate(lambda position: "1", "random", opening_moves=50, **C4)
