import numpy as np
import pytest

from dual_net.inference.evaluator import Evaluation
from selfplay.game import choice
from selfplay.search.batch import SearchBatch
from selfplay.search.variations import variations

# Take one or two from a pile. Whoever takes two moves again, and whoever takes the last wins.
PILE = """
import numpy as np
BOARD_SHAPE, PLANES = (2, 2), 1
def start(height, width):
    return {"board": np.zeros((2, 2), np.int8), "pile": 7, "winner": 0}
def is_legal(state, move):
    return move < min(2, state.pile)
def play(state, move):
    state.pile -= move + 1
    state.winner = state.to_play
    state.to_play *= 1 if move == 1 else -1
def is_over(state):
    return state.pile == 0
def result(state):
    return state.winner
def encode(state, planes):
    planes[:] = state.pile
def write_move(state, move):
    return str(move + 1)
"""


def search(game, moves, readouts, candidates):
    def misleading(planes):
        """It thinks that whoever is to move is losing."""
        count = len(planes)
        values = np.full(count, -0.5, np.float32)
        return Evaluation(np.ones((count, game.spec.moves), np.float32), values, 0 * values)

    state, searches = game.start(), SearchBatch(game, 1, readouts)
    for text in moves:
        game.play(state, game.read_move(state, text))
    searches.set_state(0, state, seed=1)
    searches.begin(0, readouts, candidates)
    while not searches.finished()[0]:
        searches.step(misleading)
    chosen = searches.chosen_move(0)
    line = next(line for line in variations(searches.tree(0)) if line.moves[0] == chosen)
    return game.write_move(state, chosen), line.value, searches.evaluations


@pytest.mark.parametrize("candidates", [0, 7], ids=["puct", "gumbel"])
def test_a_double_threat_is_proved_and_costs_no_more_evaluations(candidates):
    move, value, evaluations = search(choice.new_game("connect_four"), "3344", 3000, candidates)
    assert move in "25"
    assert value == 1
    assert candidates or evaluations < 1500


def test_the_only_move_that_does_not_lose_at_once_is_played():
    assert search(choice.new_game("connect_four"), "17171", 200, 0)[0] == "1"


def test_a_move_that_is_proved_to_lose_gets_no_more_readouts():
    game = choice.new_game("connect_four")
    state, searches = game.start(), SearchBatch(game, 1, 600)
    for column in "17171":
        game.play(state, game.read_move(state, column))
    searches.set_state(0, state, seed=1)
    searches.begin(0, 600)
    flat, zero = np.ones((1, game.spec.moves), np.float32), np.zeros(1, np.float32)
    while not searches.finished()[0]:
        searches.step(lambda _: Evaluation(flat, zero, zero))
    lost = [line.visits for line in variations(searches.tree(0)) if line.value == -1]
    assert len(lost) == 6
    assert sum(lost) < 100


@pytest.mark.parametrize("candidates", [0, 2], ids=["puct", "gumbel"])
def test_a_player_who_moves_twice_keeps_the_values_sign(tmp_path, candidates):
    (tmp_path / "pile.py").write_text(PILE)
    game = choice.new_game(tmp_path / "pile.py")
    assert search(game, "", 200, candidates)[:2] == ("2", 1)
    assert search(game, "1", 200, candidates)[:2] == ("2", 1)
