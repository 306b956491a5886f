"""Tables of chess: the pieces, how each of them moves, and how the moves are numbered.

A square is `8 * row + column`, with a8 as 0. White's pieces are positive, and Black's negative.
A table by piece has 13 rows, so that a black piece indexes it from the end. One by side has three.

A move is `KINDS * target + kind`. Its kind tells the piece and the direction in which that has
gone, which leaves only one square that it can have come from. A network can judge a move best at
its target, where it sees what is taken and what could take back.
"""

import numpy as np

WHITE, BLACK = 1, -1
EMPTY, PAWN, KNIGHT, BISHOP, ROOK, QUEEN, KING = range(7)
LETTERS = ".PNBRQKkqrbnp"  # By piece, as in FEN.
NAMES = ("", "pawn", "knight", "bishop", "rook", "queen", "king")
SQUARES = tuple(f"{file}{rank}" for rank in range(8, 0, -1) for file in "abcdefgh")
NO_SQUARE = -1

# Each direction's step, in rows down and columns to the right.
STEPS = (
    *((-1, 0), (1, 0), (0, -1), (0, 1)),
    *((-1, -1), (-1, 1), (1, -1), (1, 1)),
    *((-2, -1), (-2, 1), (-1, -2), (-1, 2), (1, -2), (1, 2), (2, -1), (2, 1)),
)
STRAIGHT, DIAGONAL, JUMPS = range(4), range(4, 8), range(8, 16)
LEFT, RIGHT, DIRECTIONS = 2, 3, len(STEPS)
OPPOSITE = np.array([STEPS.index((-down, -right)) for down, right in STEPS])
FORWARD = np.array([0, STEPS.index((-1, 0)), STEPS.index((1, 0))])  # By side.


def _next_square(square: int, down: int, right: int) -> int:
    row, column = square // 8 + down, square % 8 + right
    return 8 * row + column if 0 <= row < 8 and 0 <= column < 8 else NO_SQUARE


NEXT = np.array([[_next_square(square, *step) for step in STEPS] for square in range(64)])

# By piece and direction: how many steps far the piece attacks.
REACH = np.zeros((13, DIRECTIONS), np.int64)
for _side in WHITE, BLACK:
    REACH[_side * PAWN, [STEPS.index((-_side, -1)), STEPS.index((-_side, 1))]] = 1
    REACH[_side * KNIGHT, JUMPS] = REACH[_side * KING, [*STRAIGHT, *DIAGONAL]] = 1
    REACH[_side * BISHOP, DIAGONAL] = REACH[_side * ROOK, STRAIGHT] = 7
    REACH[_side * QUEEN, [*STRAIGHT, *DIAGONAL]] = 7

# Each kind of move: its piece, its direction if White makes it, and what a pawn becomes by it on
# the last rank. A side has only one king, whose moves need no direction.
_KINDS = [
    *((PAWN, d, becomes) for d in (0, 4, 5) for becomes in (QUEEN, ROOK, BISHOP, KNIGHT)),
    *((p, d, p) for p in (KNIGHT, BISHOP, ROOK, QUEEN) for d in range(DIRECTIONS) if REACH[p, d]),
    (KING, 0, KING),
]
KINDS, PROMOTIONS = len(_KINDS), 4
PIECE_OF, _DIRECTION_OF, PROMOTION_OF = np.array(_KINDS).T.copy()
# Black's pieces make the mirror images of White's moves. So a kind means the same to both sides.
_MIRRORED = np.array([STEPS.index((-down, right)) for down, right in STEPS])
DIRECTION_OF = np.array([_DIRECTION_OF, _DIRECTION_OF, _MIRRORED[_DIRECTION_OF]])  # By side.

# By piece and direction: the kind of such a move. The other promotions follow a pawn's.
KIND_OF = np.full((13, DIRECTIONS), KINDS - 1)
for _side in WHITE, BLACK:
    for _kind in reversed(range(KINDS)):
        KIND_OF[_side * PIECE_OF[_kind], DIRECTION_OF[_side, _kind]] = _kind

_rows, _columns = (np.subtract.outer(part, part) for part in divmod(np.arange(64), 8))
IN_LINE = (_rows == 0) | (_columns == 0) | (abs(_rows) == abs(_columns))  # By two squares.
