"""Carries a leaf's value up to the root, and takes the expectation where chance moves."""

import math

from selfplay.compiled import inlined, kernel
from selfplay.search.tree import NONE, ROOT, Node, Tree

# At a node of chance, the network's own value counts as so many outcomes, and as fewer the more of
# the probability has been seen. It has learned the mean, of which one outcome tells little.
OUTCOMES_OF_AN_EVALUATION = 4.0


@kernel
def utility_of(tree: Tree, value: float, score: float) -> float:
    share, scale = tree.search.score_share, tree.search.score_scale
    return float((1 - share) * value + share * math.tanh(score / scale))


@kernel
def back_up(tree: Tree, leaf: int, value: float, score: float) -> None:
    """Adds a visit to every node from the leaf up to the root."""
    tree.nodes[leaf].utility = utility = utility_of(tree, value, score)
    tree.nodes[leaf].value, index = value, leaf
    note_utility(tree, utility)
    while True:
        node = tree.nodes[index]
        node.visits += 1
        if node.is_chance:  # The visit gets the value that brings the mean to the expectation.
            mean_value, mean_utility = _expectation(tree, node)
            value = node.visits * mean_value - node.value_sum
            utility = node.visits * mean_utility - node.utility_sum
        node.value_sum += value
        node.utility_sum += utility
        if index == ROOT:
            return
        index, value, utility = node.parent, node.turn * value, node.turn * utility


@inlined
def note_utility(tree: Tree, utility: float) -> None:
    search = tree.search
    search.lowest, search.highest = min(search.lowest, utility), max(search.highest, utility)


@kernel
def _expectation(tree: Tree, node: Node) -> tuple[float, float]:
    """The value and the utility of a node of chance. It weighs outcomes by their probabilities.

    Their visits would be too coarse: of 16, a face of a die gets two or three.
    """
    count, seen, value, utility = 0, 0.0, 0.0, 0.0
    index = node.first_child
    while index != NONE:
        child = tree.nodes[index]
        if child.visits:
            weight = child.prior * child.turn / child.visits
            value, utility = value + weight * child.value_sum, utility + weight * child.utility_sum
            count, seen = count + 1, seen + child.prior
        index = child.sibling
    if not count:
        return float(node.value), float(node.utility)
    share = count / (count + OUTCOMES_OF_AN_EVALUATION * max(0.0, 1 - seen))
    return (
        share * value / seen + (1 - share) * node.value,
        share * utility / seen + (1 - share) * node.utility,
    )


@kernel
def luck_of(tree: Tree, outcome: int) -> float:
    """How much better an outcome at the root is than the mean of those that have been searched.

    It is 0 for any other. So its expectation is 0, whatever the errors of the values.
    """
    own, seen, total = math.nan, 0.0, 0.0
    index = tree.nodes[ROOT].first_child
    while index != NONE:
        child = tree.nodes[index]
        if child.visits:
            value = child.turn * child.value_sum / child.visits
            own = value if child.move == outcome else own
            seen, total = seen + child.prior, total + child.prior * value
        index = child.sibling
    return 0.0 if math.isnan(own) else own - total / seen
