"""A search that plays to win wins what is won, whatever its network thinks."""

import numpy as np
import pytest

from dual_net.inference.evaluator import Evaluation
from selfplay.game import choice
from selfplay.search.batch import SearchBatch
from selfplay.search.parallel import ParallelSearch
from selfplay.settings import PlaySettings, SearchSettings
from tests import small_games
from tests.small_games import TIC_TAC_TOE, WALK, merit


def game_of(build_once, name, source):
    root = build_once(name, lambda root: (root.mkdir(), small_games.written(root, name, source)))
    return choice.new_game(root / f"{name}.py")


@pytest.fixture(scope="module")
def tic_tac_toe(build_once):
    return game_of(build_once, "tic_tac_toe", TIC_TAC_TOE)


@pytest.fixture(scope="module")
def walk(build_once):
    return game_of(build_once, "walk", WALK)


@pytest.fixture(scope="module")
def solution():
    return small_games.solved(TIC_TAC_TOE)


def network_for(game, spread):
    """Its opinions are random. With a wide spread, nearly every move has a tiny prior."""
    random = np.random.default_rng(0)

    def evaluate(planes):
        policy = np.exp(random.normal(0, spread, (len(planes), game.spec.moves)))
        policy /= policy.sum(axis=1, keepdims=True)
        values = random.uniform(-0.9, 0.9, len(planes)).astype(np.float32)
        return Evaluation(policy.astype(np.float32), values, 0 * values)

    return evaluate


def choices(searches, game, lines, readouts, evaluate):
    chosen = []
    for first in range(0, len(lines), searches.slots):
        part = lines[first : first + searches.slots]
        for slot, moves in enumerate(part):
            state = game.start()
            for move in moves:
                game.play(state, move)
            searches.set_state(slot, state, seed=slot, moves=moves)
            searches.begin(slot, readouts)
        while not searches.finished().all():
            searches.step(evaluate)
        chosen += map(searches.chosen_move, range(len(part)))
    return chosen


@pytest.mark.parametrize("readouts", [1, 3, 40])
@pytest.mark.parametrize("kind", ["batch", "parallel"])
def test_no_win_in_one_is_missed_or_allowed(tic_tac_toe, solution, kind, readouts):
    game, lines = tic_tac_toe, list(solution)[:: 1 if kind == "batch" else 9]
    if kind == "batch":
        searches = SearchBatch(game, 256, readouts)
    else:
        searches = ParallelSearch(game, readouts, SearchSettings(), cores=2)
    chosen = choices(searches, game, lines, readouts, network_for(game, spread=20))
    for line, move in zip(lines, chosen, strict=True):
        outcome, best = solution[line][move], max(solution[line].values(), key=merit)
        assert outcome == best or (best != (1, 1) and outcome != (-1, 2)), line


def test_the_quickest_win_and_the_slowest_loss_are_taken(tic_tac_toe, solution):
    game, lines = tic_tac_toe, [line for line in solution if len(line) >= 4]
    chosen = choices(SearchBatch(game, 256, 1000), game, lines, 1000, network_for(game, spread=1))
    for line, move in zip(lines, chosen, strict=True):
        assert merit(solution[line][move]) == max(map(merit, solution[line].values())), line


def test_a_kept_tree_allows_no_win_in_one(tic_tac_toe, solution):
    game, evaluate = tic_tac_toe, network_for(tic_tac_toe, spread=20)
    by_stones = {(frozenset(m[::2]), frozenset(m[1::2])): found for m, found in solution.items()}
    searches = SearchBatch(game, 1, 4)
    for seed in range(100):
        moves = []
        searches.set_state(0, game.start(), seed)
        while not game.is_over(searches.states[0]):
            searches.begin(0, 4)
            while not searches.finished()[0]:
                searches.step(evaluate)
            options = by_stones[frozenset(moves[::2]), frozenset(moves[1::2])]
            moves.append(searches.chosen_move(0))
            outcome, best = options[moves[-1]], max(options.values(), key=merit)
            assert outcome == best or (best != (1, 1) and outcome != (-1, 2)), moves
            searches.play(0, moves[-1])


@pytest.mark.parametrize("spread", [0, 1, 2])
def test_a_won_game_is_ended_where_positions_repeat(walk, spread):
    """Every move wins from the fifth point, with time to spare. Only one is the quickest."""
    searches, evaluate = SearchBatch(walk, 16, 400), network_for(walk, spread)
    for steps in (4, 5):
        assert set(choices(searches, walk, [[2, 1] * steps] * 16, 400, evaluate)) == {2}


@pytest.mark.parametrize(("waits", "value"), [(5, 1), (6, -1)])
def test_the_search_knows_when_the_game_is_stopped(walk, waits, value):
    """The first player has eleven moves, and needs six."""
    searches = SearchBatch(walk, 1, 400)
    choices(searches, walk, [[1, 1] * waits + [2, 1] * 3], 400, network_for(walk, 0))
    root = searches.tree(0).nodes[0]
    assert (root.is_final, root.final_value) == (True, value)


def test_no_setting_starts_a_search_in_an_empty_slot(tic_tac_toe):
    searches = SearchBatch(tic_tac_toe, 4, 8, PlaySettings(readouts=8))
    searches.step(lambda planes: pytest.fail("an empty slot was evaluated"))
    assert searches.finished().all()
