"""Which move to look at next, and which to play."""

from selfplay.compiled import kernel
from selfplay.search import alphazero, gumbel, puct, solver
from selfplay.search.tree import NONE, ROOT, Tree, reset

FINISHED = -1


@kernel
def begin(tree: Tree, readouts: int, candidates: int) -> None:
    """Starts a Gumbel search among `candidates` random moves or, if that is 0, a PUCT search.

    Visits that the tree has kept from the last move count as readouts already spent.
    """
    if tree.search.nodes + readouts + candidates >= len(tree.nodes):
        reset(tree)
    tree.search.readouts, tree.search.candidates, tree.search.done = readouts, candidates, -1
    tree.search.is_alphazero = False


@kernel
def is_finished(tree: Tree) -> bool:
    return bool(tree.search.done >= tree.search.readouts)


@kernel
def select_leaf(tree: Tree) -> int:
    """The node to evaluate next: a new one, or one whose result is known. Else FINISHED."""
    visits = tree.nodes[ROOT].visits
    if visits == 0:
        return ROOT
    if tree.nodes[ROOT].is_chance:  # There is nothing to choose.
        tree.search.done = tree.search.readouts
        return FINISHED
    if tree.search.candidates:
        candidate = gumbel.next_candidate(tree)
        return FINISHED if candidate == NONE else puct.follow(tree, candidate)
    if tree.search.is_alphazero and tree.search.done < 0:
        alphazero.add_noise(tree)
    tree.search.done = visits  # The root's own evaluation is no readout, but the coming one is.
    return FINISHED if visits > tree.search.readouts else puct.follow(tree, ROOT)


@kernel
def chosen_move(tree: Tree) -> int:
    winner = solver.proved_choice(tree) if tree.search.solver else NONE
    if winner == NONE:
        winner = gumbel.winner(tree) if tree.search.candidates else puct.winner(tree)
    return int(tree.nodes[winner].move)
