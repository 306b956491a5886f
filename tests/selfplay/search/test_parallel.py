import threading

import numpy as np
import pytest

from dual_net.inference.evaluator import Evaluation
from selfplay.game import choice
from selfplay.game.interface import Game
from selfplay.games.go import rules
from selfplay.games.go.spec import go_spec
from selfplay.search.parallel import ParallelSearch
from selfplay.search.tree import ROOT
from selfplay.search.variations import variations
from selfplay.settings import SearchSettings
from tests.helpers import board_of, random_game
from tests.selfplay.search.test_search import both_colours, counting_stones, indifferent

any_cores = pytest.mark.parametrize("cores", [1, 3])


def search(state, evaluate, readouts, cores, game=None):
    searches = ParallelSearch(game or Game(go_spec(5)), readouts, SearchSettings(), cores)
    searches.set_state(0, state, seed=1)
    searches.begin(0, readouts)
    while not searches.finished()[0]:
        searches.step(evaluate)
    return searches


@both_colours
@any_cores
def test_it_captures_before_it_is_captured(colour, cores):
    board = board_of(".XOO. OXXXO OOOOO XXXXX .....", colour)
    assert search(board, counting_stones, 400, cores).chosen_move(0) == 4


@any_cores
@pytest.mark.parametrize("readouts", [1, 2, 200])
def test_it_spends_its_readouts_exactly_and_leaves_no_visit_pending(readouts, cores):
    for board, _ in random_game(5, np.random.default_rng(readouts), 40):
        searches = search(board, counting_stones, readouts, cores)
        nodes = searches.tree(0).nodes
        assert nodes[ROOT]["visits"] == readouts + 1
        assert not nodes["pending"].any()
        assert rules.is_legal(board, searches.chosen_move(0))


def test_it_evaluates_many_leaves_at_once_and_repeats_itself():
    batches = []

    def counting(planes):
        batches.append(len(planes))
        return counting_stones(planes)

    first, second = (search(rules.new_board(5, 0.5), counting, 600, 2).tree(0) for _ in range(2))
    assert np.mean(batches) > 8
    assert variations(first) == variations(second)


def test_an_error_on_another_thread_reaches_the_caller():
    def failing(planes):
        if threading.current_thread() is not threading.main_thread():
            raise MemoryError
        return indifferent(planes)

    with pytest.raises(MemoryError):
        search(rules.new_board(5, 0.5), failing, 200, 2)


@any_cores
def test_it_proves_a_double_threat(cores):
    def knowing_nothing(planes):
        zeros = np.zeros(len(planes), np.float32)
        return Evaluation(np.ones((len(planes), game.spec.moves), np.float32), zeros, zeros)

    game = choice.new_game("connect_four")
    state = game.start()
    for column in "3344":
        game.play(state, game.read_move(state, column))
    searches = search(state, knowing_nothing, 3000, cores, game)
    assert game.write_move(state, searches.chosen_move(0)) in "25"
    assert variations(searches.tree(0))[0].value == 1
