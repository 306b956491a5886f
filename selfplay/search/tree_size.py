"""How large a search's trees are. It needs no Numba, so a command can ask before any work."""

TREE_BYTES = 256 << 20  # The trees of one batch of searches stay below this, unless one is larger.
NODE_BYTES = 120  # At most this for a node's record, and for its place in a path.
OPTION_BYTES = 8  # A node keeps each of its legal moves, with its prior.
MOST_LEGAL_MOVES = (
    1024  # However many moves a game has, the usual position is taken to have no more.
)


def capacity_for(readouts: int) -> int:
    """The nodes of one tree, with room for those that it keeps from the moves before."""
    return 3 * readouts + 2


def slots_for(wanted: int, readouts: int, moves: int, tree_bytes: int = TREE_BYTES) -> int:
    """How many trees a batch has: those that are wanted, or fewer if they would be too large."""
    return max(1, min(wanted, tree_bytes // (OPTION_BYTES * moves * capacity_for(readouts))))


def bytes_for(slots: int, readouts: int, moves: int) -> int:
    return (
        slots * capacity_for(readouts) * (NODE_BYTES + OPTION_BYTES * min(moves, MOST_LEGAL_MOVES))
    )
