"""The search tree, as arrays. Every value is for the player to move at its node."""

import math
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from kosumi_support.types import Array
from selfplay.compiled import kernel, macro, record_type

ROOT = 0
NONE = 0  # Ends a list of children; the root is nobody's child.
SMALLEST_PRIOR = 1e-12

NODE = record_type(
    ("parent", np.int32),
    ("first_child", np.int32),
    ("sibling", np.int32),
    ("move", np.int32),  # From the parent to here,
    ("prior", np.float32),  # and the parent's probability for that move.
    ("visits", np.int32),
    ("pending", np.int32),  # Visits that wait for the network, in a search on several cores.
    ("utility", np.float32),  # As evaluated. Utility guides the search: winning, and some score.
    ("final_score", np.float32),
    ("final_distance", np.int32),  # In a final node: the game ends within so many moves.
    ("utility_sum", np.float64),
    ("value_sum", np.float64),  # Winning alone.
    ("logit", np.float32),  # For a candidate at the root: log prior, plus Gumbel noise,
    ("readouts", np.int32),  # and its visits in this search. Other children of the root have -1.
    ("new_index", np.int32),  # Used while the tree is cut down.
    ("turn", np.int8),  # Turns a value here into the parent's: -1, or +1 if a player moves twice.
    ("is_final", np.bool_),  # The result here is known, as `final_value` and `final_score`.
    ("final_value", np.int8),
)
Node: TypeAlias = Any  # One record of NODE.

SEARCH = record_type(
    ("move_number", np.int32),  # The moves of the game before the root.
    ("nodes", np.int32),
    ("leaf", np.int32),  # The node that waits for its evaluation.
    ("readouts", np.int32),
    ("done", np.int32),  # Readouts so far; -1 until the candidates have been drawn.
    ("candidates", np.int32),  # 0 in a search for the best move.
    ("is_alphazero", np.bool_),  # The root gets noise, and its visits become a training target.
    ("move_limit", np.int32),  # The game is stopped after so many moves.
    # The rest are the settings of the same names.
    ("solver", np.bool_),
    ("c_puct", np.float64),
    ("fpu_reduction", np.float64),
    ("c_visit", np.float64),
    ("c_scale", np.float64),
    ("dirichlet_share", np.float64),
    ("dirichlet_alpha", np.float64),  # 0 for the default.
    ("score_share", np.float64),
    ("score_scale", np.float64),  # The lead at which more points start to matter less.
)


class Tree(NamedTuple):
    """One tree, or with a further leading axis, one for each game of a batch."""

    search: Any  # A SEARCH record.
    nodes: Any  # [capacity] NODE records. A child comes after its parent.
    untried: Array  # [capacity, moves]: the priors of the allowed moves that have no child yet.
    policy: Array  # [moves]: a policy at the root, as last computed.
    random: Array  # [1]: the state of this search's generator.
    history: Array  # [longest game]: the moves of the game before the root.


def new_trees(count: int, capacity: int, moves: int, longest_game: int) -> Tree:
    return Tree(
        np.zeros(count, SEARCH),
        np.zeros((count, capacity), NODE),
        np.zeros((count, capacity, moves), np.float32),
        np.zeros((count, moves), np.float32),
        np.zeros((count, 1), np.uint64),
        np.zeros((count, longest_game), np.int32),
    )


@macro
def tree_at(trees: Tree, slot: int) -> Tree:
    return Tree(
        trees.search[slot],
        trees.nodes[slot],
        trees.untried[slot],
        trees.policy[slot],
        trees.random[slot],
        trees.history[slot],
    )


@kernel
def reset(tree: Tree) -> None:
    tree.search.nodes = 1
    _clear(tree.nodes[ROOT])


@kernel
def _clear(node: Node) -> None:
    node.first_child, node.turn, node.is_final = NONE, -1, False
    node.visits = node.pending = node.utility_sum = node.value_sum = 0


@kernel
def add_child(tree: Tree, parent: int, move: int) -> int:
    index: int = tree.search.nodes
    tree.search.nodes += 1
    child = tree.nodes[index]
    _clear(child)
    child.move, child.prior = move, tree.untried[parent, move]
    tree.untried[parent, move] = 0
    _link(tree, parent, index)
    return index


@kernel
def _link(tree: Tree, parent: int, child: int) -> None:
    tree.nodes[child].parent, tree.nodes[child].sibling = parent, tree.nodes[parent].first_child
    tree.nodes[parent].first_child = child


@kernel
def find_child(tree: Tree, parent: int, move: int) -> int:
    child: int = tree.nodes[parent].first_child
    while child != NONE and tree.nodes[child].move != move:
        child = tree.nodes[child].sibling
    return child


@kernel
def expand(tree: Tree, node: int, policy: Array, order: Array, allowed: Array) -> None:
    """Sets the priors of the `allowed` moves. `policy[i]` is the probability of move `order[i]`."""
    priors, total = tree.untried[node], np.float32(0)
    smallest = np.float32(SMALLEST_PRIOR)
    for index in range(len(order)):
        move = np.uint32(order[index])  # Numba tests a signed index, in case it is negative.
        prior = policy[index] if policy[index] > smallest else smallest
        priors[move] = prior = prior * allowed[move]
        total += prior
    for index in range(len(priors)):
        priors[index] /= total


@kernel
def utility_of(tree: Tree, value: float, score: float) -> float:
    share, scale = tree.search.score_share, tree.search.score_scale
    return float((1 - share) * value + share * math.tanh(score / scale))


@kernel
def back_up(tree: Tree, leaf: int, value: float, score: float) -> None:
    """Adds a visit to every node from the leaf up to the root."""
    tree.nodes[leaf].utility = utility = utility_of(tree, value, score)
    index = leaf
    while True:
        node = tree.nodes[index]
        node.visits += 1
        node.value_sum += value
        node.utility_sum += utility
        if index == ROOT:
            return
        index, value, utility = node.parent, node.turn * value, node.turn * utility


@kernel
def descend(tree: Tree, move: int) -> None:
    """Makes the child at `move` the root, and keeps what is known below it."""
    if tree.search.move_number < len(tree.history):  # A game of Go may go on for longer.
        tree.history[tree.search.move_number] = move
    tree.search.move_number += 1
    child = find_child(tree, ROOT, move)
    # The game, and not the tree, has decided such a node, so its moves were never listed.
    has_no_moves = tree.nodes[child].is_final and tree.nodes[child].first_child == NONE
    if child == NONE or tree.nodes[child].visits == 0 or has_no_moves:
        reset(tree)
        return
    kept = 0
    for index in range(tree.search.nodes):
        node = tree.nodes[index]
        new_parent = tree.nodes[node.parent].new_index
        stays = index == child or (index > child and new_parent >= 0)
        node.new_index, node.parent = kept if stays else -1, max(new_parent, ROOT)
        kept += stays
    for index in range(child, tree.search.nodes):
        if tree.nodes[index].new_index >= 0:
            _move_node(tree, index)
    tree.search.nodes = kept


@kernel
def _move_node(tree: Tree, old: int) -> None:
    node = tree.nodes[old]
    node.first_child, new = NONE, node.new_index
    tree.nodes[new] = node
    for move in range(tree.untried.shape[1]):
        tree.untried[new, move] = tree.untried[old, move]
    if new != ROOT:
        _link(tree, node.parent, new)
