"""Life, death and the count of finished positions."""

import numpy as np
import pytest

from selfplay.games.go import rules
from selfplay.games.go.rules import BLACK, WHITE
from selfplay.games.go.scoring.ending import Ending, is_wide_open
from selfplay.games.go.scoring.life import proven_owners
from selfplay.games.go.scoring.shapes import is_good_shape
from selfplay.games.go.spec import go_spec
from tests.helpers import board_of, random_game, stones_of
from tests.selfplay.games.go.positions import BENT_FOUR, SEKI_WITH_EYES


def images(diagram, komi):
    """The position in each orientation and with the colours swapped, and Black's colour in it."""
    stones = stones_of(diagram)
    size = int(len(stones) ** 0.5)
    for order in go_spec(size).move_permutations:
        for colour in (BLACK, WHITE):
            board = rules.new_board(size, colour * komi)
            assert rules.set_up(board, colour * stones[order[:-1]])
            yield board, colour


def test_a_seki_with_an_eye_each_is_no_sacrifice():
    for board, colour in images(SEKI_WITH_EYES, 7.5):
        ending = Ending(board)
        assert (colour * ending.lead, ending.dead.sum(), ending.seki().sum()) == (6.5, 0, 4 + 5)


def test_bent_four_in_the_corner_is_dead():
    for board, colour in images(BENT_FOUR, 7.5):
        ending = Ending(board)
        assert (colour * ending.lead, ending.dead.sum(), ending.seki().sum()) == (1.5, 7, 0)


def test_three_stones_that_would_make_a_straight_four_are_seki():
    diagram = """
        O.XXX.OX. OOOOOOOX. XXXXXXXX. ......... XXXXXXXXX OOOOOOOOO .O.O.O.O. OOOOOOOOO .O.O.O.O.
    """
    for board, _ in images(diagram, 0):
        assert not Ending(board).dead.any()


@pytest.mark.parametrize(
    ("diagram", "proven"),
    [
        # Two eyes, and a stone inside one of them.
        (".X.OX XXXXX ..... ..... .....", "XXXXX XXXXX ..... ..... ....."),
        # One eye, however large.
        ("....X XXXXX ..... ..... .....", "..... ..... ..... ..... ....."),
        # Two chains that share both of their eyes.
        (".XX.. X.X.. XX... ..... .....", "XXX.. XXX.. XX... ..... ....."),
        # The second eye is false, since the stone at its right can be taken.
        (".X.X. XXXO. ...O. ..... .....", "..... ..... ..... ..... ....."),
    ],
)
@pytest.mark.parametrize("colour", [BLACK, WHITE])
def test_unconditional_life(diagram, proven, colour):
    assert (
        proven_owners(board_of(diagram, colour)).tolist() == (colour * stones_of(proven)).tolist()
    )


def test_proven_stones_survive_any_number_of_moves_in_a_row():
    random, checked = np.random.default_rng(0), 0
    for _ in range(20):
        *_, (start, _) = random_game(5, random, 30)
        for colour in (BLACK, WHITE):
            board = start.copy()
            proven = (proven_owners(board) == colour) & (board.stones[:25] == colour)
            checked += proven.sum()
            for point in random.integers(25, size=200).tolist():
                board.to_play = -colour
                if rules.is_legal(board, point):
                    rules.play(board, point)
                assert (board.stones[:25][proven] == colour).all()
    assert checked > 0


def test_a_gap_in_a_border_does_not_cost_the_territory():
    diagram = """
        ...X.O... ...XO.... .X.XO..O. ...XO.... ...XO.... ...XO.... .X.XO..O. ...XO.... ...XO....
    """
    area = Ending(board_of(diagram)).area.reshape(9, 9)
    assert (area[:, :4] == BLACK).all()
    assert (area[1:, 4:] == WHITE).all()
    gap = diagram.replace("...X.O...", ".........")
    area = Ending(board_of(gap)).area.reshape(9, 9)
    assert (area[3:, :4] == BLACK).all()
    assert (area[3:, 4:] == WHITE).all()


def test_a_cut_is_good_shape_and_an_empty_triangle_is_not():
    assert is_good_shape(board_of("..... .XO.. .O... ..... ....."), 12)
    assert not is_good_shape(board_of("..... .XX.. ..... ..... ....."), 12)


def test_a_group_that_is_cut_off_and_lives_only_by_mistakes_is_dead():
    """Black at the top right would need two moves in a row to make two eyes."""
    diagram = """
        ......... ..O.O.OXX OOOO..O.O XXXOOOXXX ..XXXOOO. ....XOXO. ..X.XXXOO ......XXO .......XX
    """
    for board, colour in images(diagram, 7.5):
        assert colour * Ending(board).lead == -12.5


def test_a_position_that_looks_wide_open_is_not_settled():
    boards = [board.copy() for board, _ in random_game(7, np.random.default_rng(0), 120)][::2]
    wide_open = [board for board in boards if is_wide_open(board)]
    assert 5 < len(wide_open) < len(boards)
    assert not any(Ending(board).is_settled() for board in wide_open)
