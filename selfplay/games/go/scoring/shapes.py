"""The 3x3 shapes that make playouts look like Go: hanes, cuts and blocks (Gelly et al. 2006)."""

import itertools

import numpy as np

from kosumi_support.types import Array
from selfplay.compiled import kernel
from selfplay.games.go.rules import ADJACENT, BLACK, DIAGONAL, EDGE, EMPTY, WHITE, Board

# The move is in the centre, and is good for either player. X and O are stones of the two colours,
# `x` is anything but X, `o` anything but O, `?` anything, and `#` lies beyond the edge.
SHAPES = (
    "XOX ... ???",  # A hane that encloses a stone.
    "XO. ... ?.?",  # A hane that cannot be cut.
    "XO? X.. x.?",  # A turn at the head of a stone.
    ".O. X.. ...",  # An attachment on the diagonal.
    "XO? O.o ?o?",  # A cut that is not protected.
    "XO? O.X ???",  # A cut that has been peeped at.
    "?X? O.O ooo",  # A push between two stones.
    "OX? o.O ???",  # A cut through a knight's move.
    "X.? O.? ###",  # A chase along the edge.
    "OX? X.O ###",  # A block against a cut on the edge.
    "?X? x.O ###",  # A block against a connection on the edge.
    "?XO x.x ###",  # A descent to the edge.
    "?OX X.O ###",  # A cut on the edge.
)
AROUND = np.concatenate([ADJACENT, DIAGONAL], axis=-1)  # [size, point, 8]
# Where the points of AROUND lie in a shape.
ROWS, COLUMNS = (0, 1, 1, 2, 0, 0, 2, 2), (1, 0, 2, 1, 0, 2, 0, 2)
CONTENTS = (WHITE, EMPTY, BLACK, EDGE)  # In the order of their values.


def _shape_table() -> Array:
    """[4 ** 8] bool, by what lies on the eight points around a move."""
    table = np.zeros((len(CONTENTS),) * 8, np.bool_)
    for shape, colour, turns in itertools.product(SHAPES, (BLACK, WHITE), range(4)):
        matches = {
            "X": np.equal(CONTENTS, colour),
            "O": np.equal(CONTENTS, -colour),
            "x": np.not_equal(CONTENTS, colour),
            "o": np.not_equal(CONTENTS, -colour),
            ".": np.equal(CONTENTS, EMPTY),
            "#": np.equal(CONTENTS, EDGE),
            "?": np.full(len(CONTENTS), True),
        }
        turned = np.rot90(np.array([list(row) for row in shape.split()]), turns)
        for image in (turned, turned.T):
            table[np.ix_(*(matches[symbol] for symbol in image[ROWS, COLUMNS]))] = True
    return table.ravel()


IS_GOOD_SHAPE = _shape_table()


@kernel
def is_good_shape(board: Board, point: int) -> bool:
    index = 0
    for neighbour in AROUND[board.width, point]:
        index = len(CONTENTS) * index + board.stones[neighbour] - WHITE
    return bool(IS_GOOD_SHAPE[index])
