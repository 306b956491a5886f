"""Proves wins, draws and losses within the tree (MCTS-Solver, Winands et al. 2008).

A proved node is final like one where the game is over: it has its exact value, and the search
spends no more evaluations below it. It also knows how many moves its proof takes. Where positions
can repeat, a player who took just any winning move might never reach the end. No proof passes
through a node of chance.
"""

from selfplay.compiled import kernel
from selfplay.search.backup import utility_of
from selfplay.search.tree import NONE, ROOT, Node, Tree, untried_at

WIN, LOSS = 1, -1
WIN_IN_TWO = 3  # In moves of both players: ours, any reply, and ours.
LOSS_IN_ONE = 2  # Our move, and the reply that wins.


@kernel
def prove_ancestors(tree: Tree, final: int) -> None:
    """After a node has become final, makes final each ancestor whose result now follows."""
    while final != ROOT:
        parent = tree.nodes[final].parent
        if tree.nodes[parent].is_chance:
            return
        best, all_are_final = _best_final_child(tree, parent)
        node, child = tree.nodes[parent], tree.nodes[best]
        if _result(child) != WIN and (not all_are_final or untried_at(tree, parent).any()):
            return
        node.is_final, node.final_distance = True, child.final_distance + 1
        node.final_value, node.final_score = _result(child), child.turn * child.final_score
        node.value_sum = node.visits * node.final_value
        node.utility_sum = node.visits * utility_of(tree, node.final_value, node.final_score)
        final = parent


@kernel
def proved_choice(tree: Tree) -> int:
    """The root's child to play, if it wins or if every move that was tried is proved. Else NONE."""
    best, all_are_final = _best_final_child(tree, ROOT)
    return best if best == NONE or all_are_final or _result(tree.nodes[best]) == WIN else NONE


@kernel
def may_win_sooner(root: Node) -> bool:
    """Whether the root is proved to be won, but perhaps not by the quickest way."""
    return bool(root.is_final and root.final_value == WIN and root.final_distance > WIN_IN_TWO)


@kernel
def is_cornered(tree: Tree) -> bool:
    """Whether each move tried at the root loses at once, while others have not been tried."""
    best = proved_choice(tree)
    if best == NONE or _result(tree.nodes[best]) != LOSS:
        return False
    return bool(tree.nodes[best].final_distance + 1 <= LOSS_IN_ONE and untried_at(tree, ROOT).any())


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
def _best_final_child(tree: Tree, parent: int) -> tuple[int, bool]:
    """Returns it or NONE, and whether all the children are final.

    Among equal results, the best is the quickest win or the slowest loss, and then the best score.
    """
    best_index, best, all_are_final = NONE, (LOSS - 1, 0, 0.0), True
    index = tree.nodes[parent].first_child
    while index != NONE:
        child = tree.nodes[index]
        all_are_final &= child.is_final
        result = _result(child)
        merit = result, -result * child.final_distance, 1.0 * child.turn * child.final_score
        if child.is_final and merit > best:
            best_index, best = index, merit
        index = child.sibling
    return best_index, all_are_final
