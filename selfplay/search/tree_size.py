"""How large a search's trees are. It needs no Numba, so a command can ask before any work."""

TREE_BYTES = 256 << 20  # The trees of one batch of searches stay below this, unless one is larger.
NODE_BYTES = 88  # At most this for a node's record, and for its place in a path.
PRIOR_BYTES = 4  # A node has a prior for each move of the game.


def capacity_for(readouts: int) -> int:
    """The nodes of one tree, with room for those that it keeps from the moves before."""
    return 3 * readouts + 2


def slots_for(wanted: int, readouts: int, moves: int, tree_bytes: int = TREE_BYTES) -> int:
    """How many trees a batch has: those that are wanted, or fewer if they would be too large."""
    return max(1, min(wanted, tree_bytes // (2 * PRIOR_BYTES * moves * capacity_for(readouts))))


def bytes_for(slots: int, readouts: int, moves: int) -> int:
    return slots * capacity_for(readouts) * (NODE_BYTES + PRIOR_BYTES * moves)
