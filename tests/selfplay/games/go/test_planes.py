import numpy as np
import pytest

from dual_net.data import input_fn
from dual_net.settings import NetworkSettings
from kosumi_support.tf import tf
from selfplay.games.go import planes as features
from selfplay.games.go import rules
from selfplay.games.go.planes import planes_of
from selfplay.games.go.scoring.area import area_score
from selfplay.games.go.spec import go_spec
from tests.helpers import board_of, random_game


@pytest.mark.parametrize("name", ["kosumi1", "agz"])
@pytest.mark.parametrize("symmetry", range(8))
def test_planes_policy_and_ownership_turn_together(name, symmetry):
    """Turning a position's arrays gives the arrays of the game played on a turned board."""
    network = NetworkSettings(board_size=7, features=name)
    image = np.argsort(go_spec(7).move_permutations[symmetry]).tolist()

    def arrays(board, move):
        area_score(board)
        x, pi = planes_of(board, network.spec), np.eye(50)[move]
        return {"x": x[None], "pi": pi[None], "ownership": board.owner[None, :49].astype(float)}

    turned = rules.new_board(7, 7.5)
    for board, move in random_game(7, np.random.default_rng(symmetry), 80):
        assert (planes_of(board, network.spec, symmetry) == planes_of(turned, network.spec)).all()
        if board.moves % 16 == 15:
            found = input_fn.transform(arrays(board, move), tf.constant([symmetry]), network.spec)
            for key, wanted in arrays(turned, image[move]).items():
                assert (found[key].numpy() == wanted).all()
        rules.play(turned, image[move])


def test_the_symmetries_are_the_eight_of_a_square():
    square = np.arange(25).reshape(5, 5)
    flips = [square, square[::-1], square[:, ::-1], square[::-1, ::-1]]
    wanted = {(*image.flat, 25) for flip in flips for image in (flip, flip.T)}
    assert set(map(tuple, go_spec(5).move_permutations)) == wanted


def test_agz_planes_are_the_last_eight_boards():
    network, history = NetworkSettings(board_size=5, features="agz"), []
    for board, _ in random_game(5, np.random.default_rng(0), 60):
        history.append(board.stones[:25].reshape(5, 5).copy())
        planes = planes_of(board, network.spec)
        for age in range(8):
            then = history[max(0, len(history) - 1 - age)]
            assert (planes[..., 2 * age] == (then == board.to_play)).all()
            assert (planes[..., 2 * age + 1] == (then == -board.to_play)).all()
        assert (planes[..., 16] == (board.to_play == rules.BLACK)).all()


@pytest.mark.parametrize("size", [5, 9])
def test_the_planes_of_moves_agree_with_judging_every_point(size):
    """The planes judge only some of the points, by counts that the board keeps."""
    spec, points, seen = go_spec(size), range(size**2), set()
    for seed in range(4):
        for board, _ in random_game(size, np.random.default_rng(seed), 3 * size**2):
            planes = planes_of(board, spec).reshape(size**2, -1)
            verdicts = np.array([rules.judge(board, point) for point in points])
            assert (planes[:, features.LEGAL] == (verdicts <= rules.CAPTURE)).all()
            assert (planes[:, features.CAPTURING] == (verdicts == rules.CAPTURE)).all()
            assert (planes[:, features.KO] == (verdicts == rules.REPETITION)).all()
            empty_around = [rules.empty_neighbours(board, point) for point in points]
            assert board.empty_around[: size**2].tolist() == empty_around
            seen.update(verdicts.tolist())
    assert seen == set(range(5))


def test_kosumi1_planes_are_as_documented():
    board = board_of(".XO.. XO.O. .XO.. ..... ...X.", komi=-2.5)
    rules.play(board, 7)
    planes = planes_of(board, NetworkSettings(board_size=5).spec).reshape(25, 21)
    points = [np.flatnonzero(plane).tolist() for plane in planes.T]
    assert points[:4] == [[2, 8, 12], [2], [12], [8]]
    assert points[4:8] == [[1, 5, 7, 11, 23], [7], [1], [5, 11, 23]]
    assert set(range(25)) - set(points[features.LEGAL]) == {0, 6, *points[0], *points[4]}
    assert points[features.CAPTURING : features.ONES] == [[], [10, 24], [6], [7], [], []]
    assert (planes[:, [15, 19, 20]] == [1, 123, 0]).all()
