"""Completed Q-values and the improved policy (Danihelka et al. 2022, section 4)."""

import math
from typing import NamedTuple

from selfplay.compiled import kernel
from selfplay.search.tree import NONE, ROOT, Node, Tree, unit_of, untried_at

SMALLEST_SPREAD = 0.1  # Keeps noise between equal moves from being stretched into a preference.
LARGEST_BONUS = 600.0  # Its exponential fits a float64.


class Completion(NamedTuple):
    """What turns the root's Q-values into bonuses on its logits."""

    mixed_value: float  # The Q of every move not yet visited.
    scale: float


@kernel
def q_value(child: Node) -> float:
    """A visited child's mean utility, for the player who moves to it."""
    return float(child.turn * child.utility_sum / child.visits)


@kernel
def complete(tree: Tree) -> Completion:
    """The mixed value of appendix D, and sigma's slope for Q rescaled by its spread."""
    visits = most_visits = 0
    prior_sum = weighted_q = 0.0
    low, high = math.inf, -math.inf
    index = tree.nodes[ROOT].first_child
    while index != NONE:
        child = tree.nodes[index]
        if child.visits:
            q = q_value(child)
            visits, most_visits = visits + child.visits, max(most_visits, child.visits)
            prior_sum, weighted_q = prior_sum + child.prior, weighted_q + child.prior * q
            low, high = min(low, q), max(high, q)
        index = child.sibling
    mixed = (tree.nodes[ROOT].utility + visits * weighted_q / max(prior_sum, 1e-30)) / (1 + visits)
    spread = max(max(high, mixed) - min(low, mixed), SMALLEST_SPREAD * unit_of(tree))
    weight_of_q = (tree.search.c_visit + most_visits) * tree.search.c_scale
    return Completion(mixed, min(weight_of_q, LARGEST_BONUS) / spread)


@kernel
def bonus(child: Node, completion: Completion) -> float:
    """The paper's sigma, which is added to a move's logit. An unvisited move's is 0."""
    return completion.scale * (q_value(child) - completion.mixed_value) if child.visits else 0.0


@kernel
def weight(child: Node, completion: Completion) -> float:
    """The improved policy before it is normalised. An untried move's weight is its prior."""
    return float(child.prior * math.exp(bonus(child, completion)))


@kernel
def improve_policy(tree: Tree) -> float:
    """Writes the root's softmax(logits + bonus) to `tree.policy`.

    Returns the root's value: the visited moves' values, weighted by that policy.
    """
    completion, total = complete(tree), 0.0
    for prior in untried_at(tree, ROOT):
        total += prior
    visited_weight = visited_value = 0.0
    index = tree.nodes[ROOT].first_child
    while index != NONE:
        child = tree.nodes[index]
        total += weight(child, completion)
        if child.visits:
            visited_weight += weight(child, completion)
            visited_value += weight(child, completion) * child.turn * child.value_sum / child.visits
        index = child.sibling
    for place, prior in enumerate(untried_at(tree, ROOT)):
        tree.policy[place] = prior / total
    index = tree.nodes[ROOT].first_child
    while index != NONE:
        child = tree.nodes[index]
        tree.policy[child.place] = weight(child, completion) / total
        index = child.sibling
    return visited_value / visited_weight
