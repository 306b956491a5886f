"""The search tree, as arrays. Every value is for the player to move at its node."""

from typing import Any, NamedTuple

import numpy as np

from dual_net.features import Array
from selfplay.compiled import kernel, macro, record_type

ROOT = 0
NO_CHILD = 0  # The root is nobody's child.
SMALLEST_PRIOR = 1e-12

NODE = record_type(
    ("parent", np.int32),
    ("move", np.int32),  # From the parent to here.
    ("visits", np.int32),
    ("new_index", np.int32),  # Used while the tree is cut down.
    ("utility", np.float32),  # As evaluated. Utility guides the search: winning, and some score.
    ("utility_sum", np.float64),
    ("value_sum", np.float64),  # Winning alone.
)
SEARCH = record_type(
    ("nodes", np.int32),
    ("leaf", np.int32),  # The node that waits for its evaluation.
    ("readouts", np.int32),
    ("done", np.int32),  # Readouts so far; -1 until the root has been opened.
    ("candidates", np.int32),
    ("noisy", np.bool_),
    ("random", np.uint64, (1,)),
)


class Tree(NamedTuple):
    """One tree, or with a further leading axis, one for each game of a batch."""

    search: Any  # A SEARCH record.
    nodes: Any  # [capacity] NODE records. A child comes after its parent.
    priors: Array  # [capacity, moves]; zero where a move is not allowed.
    children: Array  # [capacity, moves]
    root_logits: Array  # [moves]: log prior, plus Gumbel noise.
    root_visits: Array  # [moves]: this search's readouts, without those of earlier searches.
    weights: Array  # [moves]: the improved policy, as last computed.


def new_trees(count: int, capacity: int, moves: int) -> Tree:
    return Tree(
        np.zeros(count, SEARCH),
        np.zeros((count, capacity), NODE),
        np.zeros((count, capacity, moves), np.float32),
        np.zeros((count, capacity, moves), np.int32),
        np.zeros((count, moves), np.float32),
        np.zeros((count, moves), np.int32),
        np.zeros((count, moves), np.float32),
    )


@macro
def tree_at(trees: Tree, slot: int) -> Tree:
    return Tree(
        trees.search[slot],
        trees.nodes[slot],
        trees.priors[slot],
        trees.children[slot],
        trees.root_logits[slot],
        trees.root_visits[slot],
        trees.weights[slot],
    )


@kernel
def reset(tree: Tree) -> None:
    tree.search.nodes = 0
    add_node(tree, ROOT, 0)


@kernel
def add_node(tree: Tree, parent: int, move: int) -> int:
    index: int = tree.search.nodes
    tree.search.nodes += 1
    node = tree.nodes[index]
    node.parent, node.move = parent, move
    node.visits = node.utility_sum = node.value_sum = 0
    tree.children[parent, move] = index
    tree.children[index, :] = NO_CHILD
    tree.priors[index, :] = 0
    return index


@kernel
def expand(tree: Tree, node: int, policy: Array, order: Array, allowed: Array) -> None:
    """Sets the priors of the `allowed` moves. `policy[i]` is the probability of move `order[i]`."""
    priors, total = tree.priors[node], 0.0
    for index, move in enumerate(order):
        prior = policy[index] if policy[index] > SMALLEST_PRIOR else SMALLEST_PRIOR
        priors[move] = prior * allowed[move]
        total += priors[move]
    scale = np.float32(1 / total)
    for move in range(len(priors)):
        priors[move] *= scale


@kernel
def back_up(tree: Tree, leaf: int, value: float, utility: float) -> None:
    tree.nodes[leaf].utility = utility
    index = leaf
    while True:
        node = tree.nodes[index]
        node.visits += 1
        node.value_sum += value
        node.utility_sum += utility
        if index == ROOT:
            return
        index, value, utility = node.parent, -value, -utility


@kernel
def descend(tree: Tree, move: int) -> None:
    """Makes the child at `move` the root, and keeps what is known below it."""
    child = tree.children[ROOT, move]
    if child == NO_CHILD or tree.nodes[child].visits == 0:
        reset(tree)
        return
    kept = 0
    for index in range(tree.search.nodes):
        node = tree.nodes[index]
        new_parent = tree.nodes[node.parent].new_index
        stays = index == child or (index > child and new_parent >= 0)
        node.new_index = kept if stays else -1
        node.parent = max(new_parent, ROOT)
        kept += stays
    for index in range(child, tree.search.nodes):
        if tree.nodes[index].new_index >= 0:
            _move_node(tree, index)
    tree.search.nodes = kept


@kernel
def _move_node(tree: Tree, old: int) -> None:
    node = tree.nodes[old]
    new = node.new_index
    tree.nodes[new] = node
    for move in range(tree.priors.shape[1]):
        tree.priors[new, move] = tree.priors[old, move]
    tree.children[new, :] = NO_CHILD
    if new != ROOT:
        tree.children[node.parent, node.move] = new
