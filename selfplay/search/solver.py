"""Proves wins, draws and losses within the tree (MCTS-Solver, Winands et al. 2008).

A proved node is final like one where the game is over: it has its exact value, and the search
spends no more evaluations below it.
"""

from selfplay.compiled import kernel
from selfplay.search.tree import NONE, ROOT, Node, Tree, utility_of

WIN, LOSS = 1, -1


@kernel
def prove_ancestors(tree: Tree, final: int) -> None:
    """After a node has become final, makes final each ancestor whose result now follows."""
    while final != ROOT:
        parent = tree.nodes[final].parent
        best = _deciding_child(tree, parent)
        if best == NONE:
            return
        node, child = tree.nodes[parent], tree.nodes[best]
        node.is_final = True
        node.final_value, node.final_score = _result(child), child.turn * child.final_score
        node.value_sum = node.visits * node.final_value
        node.utility_sum = node.visits * utility_of(tree, node.final_value, node.final_score)
        final = parent


@kernel
def best_proved_child(tree: Tree) -> int:
    """The root's child that is proved to win or, with all moves proved, to draw. Else NONE.

    Where every move loses, the search's visits tell which is the hardest to refute.
    """
    best = _deciding_child(tree, ROOT)
    return best if best != NONE and _result(tree.nodes[best]) != LOSS else NONE


@kernel
def is_proved(tree: Tree, child: Node) -> bool:
    return bool(tree.search.solver and child.is_final)


@kernel
def is_lost(tree: Tree, child: Node) -> bool:
    """Whether the move to `child` is proved to lose."""
    return is_proved(tree, child) and _result(child) == LOSS


@kernel
def _result(child: Node) -> int:
    """A final child's result, for the player who moves to it."""
    return int(child.turn * child.final_value)


@kernel
def _deciding_child(tree: Tree, parent: int) -> int:
    """The best final child, if it wins or if every move is final. Otherwise NONE."""
    best_index, best, all_are_final = NONE, (LOSS - 1, 0.0), not tree.untried[parent].any()
    index = tree.nodes[parent].first_child
    while index != NONE:
        child = tree.nodes[index]
        all_are_final &= child.is_final
        merit = _result(child), 1.0 * child.turn * child.final_score
        if child.is_final and merit > best:
            best_index, best = index, merit
        index = child.sibling
    return best_index if all_are_final or best[0] == WIN else NONE
