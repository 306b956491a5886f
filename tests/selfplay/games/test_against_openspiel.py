"""Random games, move by move against OpenSpiel's rules."""

import random

import pyspiel
import pytest

from selfplay.game import choice
from tests.helpers import ROOT

THEIR_GAMES = {
    ("connect_four", None): ("connect_four", 2000),
    ("othello", 8): ("othello", 1000),
    ("hex", 9): ("hex(board_size=9)", 700),
    ("hex", 5): ("hex(board_size=5)", 1000),
    (str(ROOT / "examples/breakthrough.py"), 6): ("breakthrough(rows=6,columns=6)", 200),
}


def their_moves(name, state):
    """By the text of each legal move, as Kosumi writes it."""
    if name == "connect_four":
        return {str(action + 1): action for action in state.legal_actions()}
    texts = {state.action_to_string(action): action for action in state.legal_actions()}
    if name == "breakthrough":  # There the first player starts at the top.
        flipped = str.maketrans("123456", "654321", "*")
        return {text.translate(flipped): action for text, action in texts.items()}
    return texts


@pytest.mark.parametrize(("name", "size"), THEIR_GAMES, ids=lambda value: str(value)[-15:])
def test_legal_moves_turns_and_results_are_the_same(name, size):
    their_name, count = THEIR_GAMES[name, size]
    game, theirs = choice.new_game(name, size), pyspiel.load_game(their_name)
    draw, results, written = random.Random(0), set(), {}
    for _ in range(count):
        state, their_state = game.start(), theirs.new_initial_state()
        while not their_state.is_terminal():
            assert not game.is_over(state)
            assert state.to_play == (1, -1)[their_state.current_player()]
            ours = {}
            for move in game.legal_moves(state):
                key = move, their_state.current_player()
                ours[written.get(key) or written.setdefault(key, game.write_move(state, move))] = (
                    move
                )
            actions = their_moves(game.name, their_state)
            assert ours.keys() == actions.keys()
            text = draw.choice(list(ours))
            game.play(state, ours[text])
            their_state.apply_action(actions[text])
        assert game.is_over(state)
        assert game.result(state) == their_state.returns()[0]
        results.add(game.result(state))
    assert results == ({1, 0, -1} if game.name in ("connect_four", "othello") else {1, -1})
