"""Completed Q-values and the improved policy (Danihelka et al. 2022, sections 3.4 and 4)."""

import math
from typing import NamedTuple

from selfplay.compiled import kernel
from selfplay.search.tree import NO_CHILD, ROOT, Tree

VISIT_OFFSET = 50.0  # The paper's c_visit.
VALUE_SCALE = 0.1  # The paper's c_scale.
SMALLEST_SPREAD = 0.1  # Keeps noise between equal moves from being stretched into a preference.


class Completion(NamedTuple):
    """What turns a node's Q-values into bonuses on its logits."""

    mixed_value: float  # The Q of every move not yet visited.
    scale: float


@kernel
def q_value(tree: Tree, child: int) -> float:
    """A visited child's mean utility, for the player who moves to it."""
    return float(-tree.nodes[child].utility_sum / tree.nodes[child].visits)


@kernel
def complete(tree: Tree, node: int) -> Completion:
    """The mixed value of appendix D, and sigma's slope for Q rescaled within the node."""
    visits = most_visits = 0
    prior_sum = weighted_q = 0.0
    low, high = math.inf, -math.inf
    for move, child in enumerate(tree.children[node]):
        if child != NO_CHILD:
            q, prior = q_value(tree, child), tree.priors[node, move]
            visits += tree.nodes[child].visits
            most_visits = max(most_visits, tree.nodes[child].visits)
            prior_sum += prior
            weighted_q += prior * q
            low, high = min(low, q), max(high, q)
    mixed = (tree.nodes[node].utility + visits * weighted_q / max(prior_sum, 1e-30)) / (1 + visits)
    spread = max(max(high, mixed) - min(low, mixed), SMALLEST_SPREAD)
    return Completion(mixed, (VISIT_OFFSET + most_visits) * VALUE_SCALE / spread)


@kernel
def bonus(tree: Tree, child: int, completion: Completion) -> float:
    """Sigma of the completed Q, less that of an unvisited move, whose bonus is thus zero."""
    if child == NO_CHILD:
        return 0.0
    return completion.scale * (q_value(tree, child) - completion.mixed_value)


@kernel
def improve_policy(tree: Tree, node: int) -> None:
    """Writes softmax(logits + bonus) to `tree.weights`, with an exponential only for each child."""
    completion, weights = complete(tree, node), tree.weights
    total = 0.0
    for move, child in enumerate(tree.children[node]):
        weights[move] = tree.priors[node, move]
        if child != NO_CHILD:
            # Bounded, so that float32 holds it after any number of visits.
            weights[move] *= math.exp(max(-50.0, min(bonus(tree, child, completion), 80.0)))
        total += weights[move]
    for move in range(len(weights)):
        weights[move] /= total


@kernel
def search_value(tree: Tree) -> float:
    """The root's chance of winning, from -1 to 1, under the improved policy left in `weights`."""
    improve_policy(tree, ROOT)
    total = weight_sum = 0.0
    for move, child in enumerate(tree.children[ROOT]):
        if child != NO_CHILD:
            total -= tree.weights[move] * tree.nodes[child].value_sum / tree.nodes[child].visits
            weight_sum += tree.weights[move]
    root = tree.nodes[ROOT]
    return float(total / weight_sum if weight_sum > 0 else root.value_sum / root.visits)
