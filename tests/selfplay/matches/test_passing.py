import numpy as np
import pytest

from dual_net.inference.evaluator import Evaluation
from dual_net.spec import side_to_move
from selfplay.game import choice
from selfplay.matches.players import NetworkPlayer
from selfplay.search.batch import SearchBatch


@pytest.mark.parametrize("readouts", [1, 2])
@pytest.mark.parametrize(
    ("moves", "expects_to_win", "wanted"),
    [
        ("D4 A1", True, "C3"),  # With the komi, White leads the count.
        ("D4 A1 B2 pass", True, "C3"),
        ("D4 A1", False, "pass"),
        ("D4 A1 B2", True, "pass"),
        ("D4 A1 pass", True, "pass"),
    ],
)
def test_a_network_does_not_pass_away_a_win(moves, expects_to_win, wanted, readouts):
    game = choice.new_game("go", 5)
    state = game.start()
    for move in moves.split():
        game.play(state, game.read_move(state, move))
    policy = np.full(game.spec.moves, 1e-12, np.float32)
    policy[game.read_move(state, "pass")], policy[game.read_move(state, "C3")] = 1, 1e-9
    winner = state.to_play if expects_to_win else -state.to_play

    def evaluate(planes):
        values = (0.9 * winner * side_to_move(planes)).astype(np.float32)
        return Evaluation(np.tile(policy, (len(planes), 1)), values, 0 * values)

    player = NetworkPlayer(SearchBatch(game, 1, readouts), evaluate, readouts)
    player.start(0, state, seed=0)
    player.request(0)
    while not (ready := list(player.think())):
        pass
    assert game.write_move(state, ready[0][1]) == wanted
