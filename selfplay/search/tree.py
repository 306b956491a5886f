"""The search tree, as arrays. Every value is for the player to move at its node.

A node's options are its moves or, where chance moves, its outcomes. With one player, a value is the
return of the whole game.
"""

import math
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from kosumi_support.types import Array
from selfplay.compiled import inlined, kernel, macro, record_type, uniform

ROOT = 0
NONE = 0  # Ends a list of children; the root is nobody's child.
SMALLEST_PRIOR = 1e-12
# A network that has learned nothing of the illegal moves may give them nearly all of its policy.
SMALLEST_OUTPUT = 1e-35

NODE = record_type(
    ("parent", np.int32),
    ("first_child", np.int32),
    ("sibling", np.int32),
    ("move", np.int32),  # From the parent to here,
    ("place", np.int32),  # its place among the parent's options,
    ("prior", np.float32),  # and the parent's probability for it.
    ("options", np.int32),  # How many it has itself,
    ("first_option", np.int64),  # and where in the tree's arrays they begin.
    ("visits", np.int32),
    ("pending", np.int32),  # Visits that wait for the network, in a search on several cores.
    ("utility", np.float32),  # As evaluated. Utility guides the search: winning, and some score.
    ("value", np.float32),  # As evaluated.
    ("final_value", np.float32),
    ("final_score", np.float32),
    ("final_distance", np.int32),  # In a final node: the game ends within so many moves.
    ("utility_sum", np.float64),
    ("value_sum", np.float64),  # Winning alone.
    ("logit", np.float32),  # For a candidate at the root: log prior, plus Gumbel noise,
    ("readouts", np.int32),  # and its visits in this search. Other children of the root have -1.
    ("new_index", np.int32),  # Used while the tree is cut down.
    ("turn", np.int8),  # Turns a value here into the parent's: -1, or +1 if a player moves twice.
    ("is_final", np.bool_),  # The result here is known, as `final_value` and `final_score`.
    ("is_chance", np.bool_),
)
Node: TypeAlias = Any  # One record of NODE.

SEARCH = record_type(
    ("move_number", np.int32),  # The moves of the game before the root.
    ("nodes", np.int32),
    ("options", np.int64),  # The entries of `Tree.options` that are in use.
    ("leaf", np.int32),  # The node that waits for its evaluation.
    ("readouts", np.int32),
    ("done", np.int32),  # Readouts so far; -1 until the candidates have been drawn.
    ("candidates", np.int32),  # 0 in a search for the best move.
    ("is_alphazero", np.bool_),  # The root gets noise, and its visits become a training target.
    ("move_limit", np.int32),  # The game is stopped after so many moves.
    ("lowest", np.float64),  # The least utility in the tree,
    ("highest", np.float64),  # and the greatest.
    ("least_unit", np.float64),  # See `unit_of`.
    # The rest are the settings of the same names.
    ("solver", np.bool_),
    ("c_puct", np.float64),
    ("fpu_reduction", np.float64),
    ("policy_temperature", np.float64),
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
    # For each evaluated node in turn: its index, and then its options. There is room for the most
    # that a game can have, but memory that is never written to costs nothing.
    options: Array
    untried: Array  # Beside each option: its prior if it has no child yet, and else 0.
    policy: Array  # [most options]: a policy over the root's, as last computed.
    random: Array  # [1]: the state of this search's generator.
    history: Array  # [longest game]: the moves of the game before the root.


def new_trees(count: int, capacity: int, most_options: int, longest_game: int) -> Tree:
    return Tree(
        np.zeros(count, SEARCH),
        np.zeros((count, capacity), NODE),
        np.zeros((count, capacity * (1 + most_options)), np.int32),
        np.zeros((count, capacity * (1 + most_options)), np.float32),
        np.zeros((count, most_options), np.float32),
        np.zeros((count, 1), np.uint64),
        np.zeros((count, longest_game), np.int32),
    )


@macro
def tree_at(trees: Tree, slot: int) -> Tree:
    return Tree(
        trees.search[slot],
        trees.nodes[slot],
        trees.options[slot],
        trees.untried[slot],
        trees.policy[slot],
        trees.random[slot],
        trees.history[slot],
    )


@inlined
def option_at(tree: Tree, node: int, place: int) -> int:
    return int(tree.options[tree.nodes[node].first_option + place])


@macro
def untried_at(tree: Tree, node: int) -> Array:
    first = tree.nodes[node].first_option
    return tree.untried[first : first + tree.nodes[node].options]


@macro
def root_policy(tree: Tree) -> Array:
    return tree.policy[: tree.nodes[ROOT].options]


@inlined
def unit_of(tree: Tree) -> float:
    """What the constants of the search take for half the way from a loss to a win.

    That is 1 with two players. Returns have no bounds, so the tree's stand in, as in MuZero.
    """
    return float(max(tree.search.least_unit, (tree.search.highest - tree.search.lowest) / 2))


@kernel
def reset(tree: Tree) -> None:
    tree.search.nodes, tree.search.options = 1, 0
    tree.search.lowest, tree.search.highest = math.inf, -math.inf
    _clear(tree.nodes[ROOT])


@kernel
def _clear(node: Node) -> None:
    node.first_child, node.turn, node.is_final = NONE, -1, False
    node.is_chance = False
    node.options = node.visits = node.pending = node.utility_sum = node.value_sum = 0


@kernel
def add_child(tree: Tree, parent: int, place: int) -> int:
    index: int = tree.search.nodes
    tree.search.nodes += 1
    child = tree.nodes[index]
    _clear(child)
    entry = tree.nodes[parent].first_option + place
    child.move, child.place = tree.options[entry], place
    child.prior, tree.untried[entry] = tree.untried[entry], 0
    link(tree, parent, index)
    return index


@kernel
def link(tree: Tree, parent: int, child: int) -> None:
    tree.nodes[child].parent, tree.nodes[child].sibling = parent, tree.nodes[parent].first_child
    tree.nodes[parent].first_child = child


@kernel
def find_child(tree: Tree, parent: int, move: int) -> int:
    child: int = tree.nodes[parent].first_child
    while child != NONE and tree.nodes[child].move != move:
        child = tree.nodes[child].sibling
    return child


@kernel
def _append_options(tree: Tree, node: int, options: Array) -> None:
    first = tree.search.options + 1
    tree.options[first - 1], tree.search.options = node, first + len(options)
    tree.nodes[node].first_option, tree.nodes[node].options = first, len(options)
    for place, option in enumerate(options):
        tree.options[np.uint64(first + place)] = option


@kernel
def expand(tree: Tree, node: int, moves: Array, policy: Array, places: Array) -> None:
    """Gives a node its moves. The probability of the move m is `policy[places[m]]`."""
    _append_options(tree, node, moves)
    priors, total = untried_at(tree, node), np.float32(0)
    for index, move in enumerate(moves):
        # Numba tests a signed index, in case it is negative.
        prior = policy[np.uint32(places[np.uint32(move)])]
        priors[index] = prior if prior > SMALLEST_OUTPUT else np.float32(SMALLEST_OUTPUT)
    if tree.search.policy_temperature != 1:
        _apply_temperature(priors, tree.search.policy_temperature)
    for prior in priors:
        total += prior
    for index in range(len(priors)):
        priors[index] = max(priors[index] / total, np.float32(SMALLEST_PRIOR))


@kernel
def _apply_temperature(priors: Array, temperature: float) -> None:
    largest, power = np.float32(0), np.float32(1 / temperature)
    for prior in priors:
        largest = max(largest, prior)
    for index in range(len(priors)):
        priors[index] = (priors[index] / largest) ** power


@kernel
def expand_chance(tree: Tree, node: int, outcomes: Array, probabilities: Array) -> None:
    _append_options(tree, node, outcomes)
    tree.nodes[node].is_chance, priors = True, untried_at(tree, node)
    for index in range(len(priors)):
        priors[index] = probabilities[index]


@macro
def root_priors(tree: Tree) -> Array:
    """Those of all the root's options, tried or not. It overwrites the root's policy."""
    priors = root_policy(tree)
    for place, prior in enumerate(untried_at(tree, ROOT)):
        priors[place] = prior
    index = tree.nodes[ROOT].first_child
    while index != NONE:
        child = tree.nodes[index]
        priors[child.place], index = child.prior, child.sibling
    return priors


@kernel
def drawn(weights: Array, random: Array) -> int:
    """An index, with a probability in proportion to its weight."""
    left, chosen = uniform(random) * weights.sum(), 0
    for index, weight in enumerate(weights):
        if weight > 0 and left > 0:
            left, chosen = left - weight, index
    return chosen
