import numpy as np
import pytest

from dual_net.inference.evaluator import Evaluation
from selfplay.game.interface import Game
from selfplay.games.go import planes as features
from selfplay.games.go import rules
from selfplay.games.go.rules import BLACK, WHITE
from selfplay.games.go.spec import go_spec
from selfplay.search import qtransforms
from selfplay.search.batch import SearchBatch
from selfplay.search.halving import visits_due
from selfplay.search.variations import variations
from selfplay.settings import SearchSettings
from tests.helpers import board_of, random_game

both_colours = pytest.mark.parametrize("colour", [BLACK, WHITE])
both_roots = pytest.mark.parametrize("candidates", [0, 26], ids=["puct", "gumbel"])


def indifferent(planes, probability=1 / 26):
    zeros = np.zeros(len(planes), np.float32)
    return Evaluation(np.full((len(planes), 26), probability, np.float32), zeros, zeros)


def counting_stones(planes):
    own, opposing = (planes[..., p].sum((1, 2), np.float32) for p in (0, features.OPPOSING))
    return indifferent(planes)._replace(value=np.tanh((own - opposing) / 6))


def search(board, evaluate, readouts, candidates=0, searches=None):
    if searches is None:
        searches = SearchBatch(Game(go_spec(5)), 1, readouts)
        searches.set_state(0, board, seed=1)
    searches.begin(0, readouts, candidates)
    while not searches.finished()[0]:
        searches.step(evaluate)
    return searches


def test_the_network_gets_its_planes_as_one_block_of_bytes():
    batches = set()

    def noting(planes):
        batches.add((planes.dtype.name, planes.shape, planes.flags.c_contiguous))
        return indifferent(planes)

    search(rules.new_board(5, 7.5), noting, 4)
    assert batches == {("uint8", (1, 5, 5, 21), True)}


@both_colours
@both_roots
def test_it_captures_before_it_is_captured(colour, candidates):
    board = board_of(".XOO. OXXXO OOOOO XXXXX .....", colour)
    assert search(board, counting_stones, 400, candidates).chosen_move(0) == 4


@both_colours
@both_roots
def test_it_passes_to_win_and_not_to_lose(colour, candidates):
    for komi, passes in ((4.5, True), (5.5, False)):
        board = board_of("..XO. ..XO. ..XO. ..XO. ..XO.", colour, komi)
        board.passes = 1
        searches = search(board, indifferent, 200, candidates)
        assert (searches.chosen_move(0) == 25) == passes
        line = next(line for line in variations(searches.tree(0)) if line.moves == [25])
        assert line.value == (1 if passes else -1)


@pytest.mark.parametrize("probability", [1 / 26, 0.0, np.nan])
@pytest.mark.parametrize("readouts", [1, 2, 7, 33])
@pytest.mark.parametrize("candidates", [0, 8])
def test_its_move_and_policy_are_legal(probability, readouts, candidates):
    for board, _ in random_game(5, np.random.default_rng(readouts), 70):
        searches = search(board, lambda x: indifferent(x, probability), readouts, candidates)
        assert rules.is_legal(board, searches.chosen_move(0))
        assert searches.evaluations <= readouts + 1
        tree = searches.tree(0)
        assert -1 <= qtransforms.improve_policy(tree) <= 1
        moves, _ = searches.options_at(0, 0)
        assert tree.policy[: len(moves)].sum() == pytest.approx(1, abs=1e-5)
        assert all(rules.is_legal(board, move) for move in moves.tolist())


@both_colours
def test_it_passes_when_nothing_else_is_left(colour):
    board = board_of(".OOOO OOOOO OOOOO OOOOO OOOO.", colour)
    searches = SearchBatch(Game(go_spec(5)), 1, 16)
    searches.set_state(0, board, seed=1, in_selfplay=True)
    assert search(board, indifferent, 16, searches=searches).chosen_move(0) == 25


def test_the_policy_comes_back_from_every_symmetry():
    def next_to_the_lone_stone(planes):
        answer = indifferent(planes, 0.0)
        answer.policy[:, :25] = planes[..., features.CAPTURING].reshape(-1, 25)
        return answer

    searches = SearchBatch(Game(go_spec(5)), 64, 1)
    for slot in range(64):
        searches.set_state(slot, board_of("XOX.. ..... ..... ..... ....."), seed=slot)
        searches.begin(slot, 1)
    while not searches.finished().all():
        searches.step(next_to_the_lone_stone)
    assert {searches.chosen_move(slot) for slot in range(64)} == {6}


def test_the_improved_policy_is_the_papers_formula():
    tree = search(board_of(".XOO. OXXXO OOOOO XXXXX ....."), counting_stones, 12, 4).tree(0)
    children = [node for node in tree.nodes[1 : tree.search.nodes] if node.parent == 0]
    moves, count = [child.place for child in children], tree.nodes[0].options
    prior, visits, q = tree.untried[1 : 1 + count].astype(float), np.zeros(count), np.zeros(count)
    prior[moves], visits[moves] = [c.prior for c in children], [c.visits for c in children]
    q[moves] = [-child.utility_sum / child.visits for child in children]
    visited_mean = prior[moves] @ q[moves] / prior[moves].sum()
    q[visits == 0] = (tree.nodes[0].utility + visits.sum() * visited_mean) / (1 + visits.sum())
    sigma = (50 + visits.max()) * 0.2 * (q - q.min()) / max(np.ptp(q), 0.1)
    qtransforms.improve_policy(tree)
    wanted = prior * np.exp(sigma) / (prior @ np.exp(sigma))
    assert tree.policy[:count] == pytest.approx(wanted, abs=1e-5)


def test_a_search_for_the_best_move_flattens_the_priors():
    def favours_the_centre(planes):
        answer = indifferent(planes, 0.01)
        answer.policy[:, 12] = 0.75
        return answer

    best = variations(search(rules.new_board(5, 0.5), favours_the_centre, 1).tree(0))[0]
    odds = 75 ** (1 / SearchSettings().policy_temperature)
    assert (best.moves, best.prior) == ([12], pytest.approx(odds / (odds + 25)))


@pytest.mark.parametrize(("visits", "q", "wins"), [(5, 0.9, 0), (20, 0.04, 0), (80, 0.04, 1)])
def test_a_better_q_needs_visits_enough_to_be_played(visits, q, wins):
    searches = SearchBatch(Game(go_spec(5)), 1, 8)
    searches.set_state(0, rules.new_board(5, 0.5), seed=1)
    search(None, indifferent, 2, candidates=2, searches=searches)
    usual, rival = searches.tree(0).nodes[1:3]
    usual.visits, usual.utility_sum = 100, 0
    rival.visits, rival.utility_sum = visits, -visits * q
    searches.begin(0, 1)
    assert searches.chosen_move(0) == (rival if wins else usual).move


def test_halving_gives_each_phase_its_share():
    assert [visits_due(4, 16, readout) for readout in range(16)] == [
        *(0, 0, 0, 0, 1, 1, 1, 1),
        *(2, 2, 3, 3, 4, 4, 5, 5),
    ]


def test_the_tree_below_a_move_is_kept_whole():
    board = rules.new_board(5, 0.5)
    searches = search(board, counting_stones, 300, candidates=4)
    best = variations(searches.tree(0))[0]
    searches.play(0, best.moves[0])
    tree = searches.tree(0)
    nodes = tree.nodes[: tree.search.nodes]
    assert nodes[0].visits == best.visits > 50
    below = np.bincount(nodes["parent"][1:], nodes["visits"][1:], len(nodes))
    assert (nodes["visits"] == below + 1)[below > 0].all()
    assert sum(line.visits for line in variations(tree)) == best.visits - 1
    before = searches.evaluations
    search(None, counting_stones, 300, candidates=4, searches=searches)
    assert searches.evaluations - before < 290
