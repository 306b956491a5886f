"""The public game object, and moves as their players write them."""

import random

import pyspiel
import pytest

from dual_net import UserError
from selfplay import load_game
from tests.selfplay.wider.games import KALAH, file_of


def test_a_script_needs_no_rules_of_its_own():
    draw, game = random.Random(0), load_game("connect_four")
    for _ in range(10):
        position, other = game.start(), pyspiel.load_game("connect_four").new_initial_state()
        while not other.is_terminal():
            assert set(position.legal_moves()) == {
                str(1 + action) for action in other.legal_actions()
            }
            assert (position.result(), position.player) == (
                None,
                game.players[other.current_player()],
            )
            position = position.play(move := draw.choice(position.legal_moves()))
            other.apply_action(int(move) - 1)
        assert (position.result(), position.legal_moves()) == (other.returns()[0], [])
    assert not game.start().board.any()


@pytest.mark.parametrize(
    ("game", "size", "written", "meant"),
    [
        ("connect_four", None, "4453", "4 4 5 3"),
        ("connect_four", None, "4, 4, 5,3", None),
        ("connect_four", None, "1. 4 4, 2. 5", "4 4 5"),
        ("othello", None, "F5d6C3", "f5 d6 c3"),
        ("othello", None, "d3c3b3b2f5a3a1c1e3", "d3 c3 b3 b2 f5 a3 a1 c1 pass e3"),
        ("othello", None, "d3 c3 b3 b2 f5 a3 a1 c1 pass e3", "d3 c3 b3 b2 f5 a3 a1 c1 pass e3"),
        ("hex", 11, "a11a1b10", "a11 a1 b10"),
        ("go", 5, "C3 pass pass B2", "C3 pass pass B2"),
    ],
)
def test_moves_read_as_players_write_them(game, size, written, meant):
    start = load_game(game, size).start()
    if meant:
        assert start.play(written).moves == meant.split()
    else:
        with pytest.raises(UserError, match="Move 3, 5,3, cannot be played"):
            start.play(written)


@pytest.mark.parametrize(
    ("game", "size", "written", "fault"),
    [
        ("connect_four", None, "1111111", "Move 7, 1,"),
        ("connect_four", None, "12121213", "Move 8, 3, cannot be played: the game is over"),
        ("othello", None, "f5a1", "Move 2, a1,"),
        ("hex", 11, "a11a11", "Move 2, a11,"),
        ("othello", None, 5, "must be text or a list"),
    ],
)
def test_a_bad_move_is_named(game, size, written, fault):
    with pytest.raises(UserError, match=fault):
        load_game(game, size).start().play(written)


def test_rules_chance_and_a_lone_player(tmp_path):
    assert load_game(KALAH, rules={"seeds": 3}).start().state.holes.sum() == 36
    leaping = load_game(file_of(tmp_path, "race")).start().play("leap")
    assert leaping.outcomes() == pytest.approx({"(0)": 0.7, "(4)": 0.3})
    assert load_game(file_of(tmp_path, "purses")).start().play("b").result() == 9
    with pytest.raises(UserError, match="kalah has no text for a position"):
        load_game(KALAH).position("4 4 4")
