"""Area scoring of the board as it stands, with every stone alive."""

from selfplay.compiled import kernel
from selfplay.games.go.rules import BLACK, EMPTY, NOWHERE, WHITE, Board, neighbours

REACHES_BLACK, REACHES_WHITE = 1, 2


@kernel
def area_score(board: Board) -> float:
    """Black's lead after komi. Leaves each point's owner in `board.owner`: +1, -1 or 0."""
    points, reach = board.width**2, board.owner
    reach[NOWHERE] = 0
    for point in range(points):
        stone = board.stones[point]
        reach[point] = REACHES_BLACK * (stone == BLACK) + REACHES_WHITE * (stone == WHITE)
    spreading = True
    while spreading:
        spreading = False
        for point in range(points):
            if board.stones[point] == EMPTY:
                before = reach[point]
                for neighbour in neighbours(board, point):
                    reach[point] |= reach[neighbour]
                spreading |= reach[point] != before
    lead = 0
    for point in range(points):
        board.owner[point] = int(reach[point] == REACHES_BLACK) - int(reach[point] == REACHES_WHITE)
        lead += board.owner[point]
    return float(lead - board.komi)


def result_text(lead: float) -> str:
    """Black's lead as SGF and GTP write it."""
    return "0" if lead == 0 else f"{'B' if lead > 0 else 'W'}+{abs(round(lead, 3)):g}"
