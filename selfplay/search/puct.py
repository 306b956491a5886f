"""PUCT, as in AlphaZero: below the root in self-play, and everywhere when playing to win."""

import math

from kosumi_support.types import Array
from selfplay.compiled import kernel
from selfplay.search.qtransforms import q_value
from selfplay.search.solver import is_lost, is_proved, may_win_sooner
from selfplay.search.tree import NONE, ROOT, Tree, add_child, drawn, unit_of, untried_at

Q_ERROR = 0.5  # How far off a Q from a single visit may be.
LEAST_VISIT_SHARE = 0.15  # Of the most visited move's visits, for a move to be played.


@kernel
def follow(tree: Tree, node: int) -> int:
    """Down to a new node, or to one whose result is known."""
    while tree.nodes[node].visits > 0 and (node == ROOT or not tree.nodes[node].is_final):
        if tree.nodes[node].is_chance:
            node = _next_outcome(tree, node)
            continue
        is_open = not tree.nodes[node].is_final or may_win_sooner(tree.nodes[node])
        child = _best_child(tree, node, is_open)
        if child == NONE:
            child = _best_child(tree, node, False)
        if child == NONE:
            break
        node = child
    return node


@kernel
def _next_outcome(tree: Tree, node: int) -> int:
    """Keeps the visits in proportion to the probabilities, as in Stochastic MuZero.

    The outcomes that have not been tried count as one, from which a new one is drawn.
    """
    untried = untried_at(tree, node)
    best_index, best = NONE, float(untried.sum())
    index = tree.nodes[node].first_child
    while index != NONE:
        child = tree.nodes[index]
        lag = child.prior / (1 + child.visits + child.pending)
        if lag > best:
            best_index, best = index, lag
        index = child.sibling
    if best_index != NONE:
        return best_index
    return add_child(tree, node, drawn(untried, tree.random))


@kernel
def _best_child(tree: Tree, node: int, is_open: bool) -> int:
    """The child highest in Q plus a share of its prior that shrinks with its visits.

    While the node `is_open`, it leaves out the moves that are proved to lose. A search for the best
    move also leaves out the root's other proved moves, of which there is no more to learn.
    """
    parent = tree.nodes[node]
    exploration = tree.search.c_puct * unit_of(tree) * math.sqrt(parent.visits + parent.pending)
    unvisited_q = _first_play_urgency(tree, node)
    leaves_out_all = node == ROOT and not tree.search.is_alphazero
    best_index, best = NONE, -math.inf
    index = parent.first_child
    while index != NONE:
        child = tree.nodes[index]
        q = q_value(child) if child.visits else unvisited_q
        score = q + exploration * child.prior / (1 + child.visits + child.pending)
        is_settled = is_proved(tree, child) if leaves_out_all else is_lost(tree, child)
        if score > best and not (is_open and is_settled):
            best_index, best = index, score
        index = child.sibling
    untried = untried_at(tree, node)
    place = largest(untried)
    prior = untried[place]
    untried_is_better = prior > 0 and unvisited_q + exploration * prior > best
    return add_child(tree, node, place) if untried_is_better else best_index


@kernel
def _first_play_urgency(tree: Tree, node: int) -> float:
    """A move without a visit is taken to have its parent's Q, less as others are tried."""
    parent, tried_prior = tree.nodes[node], 0.0
    index = parent.first_child
    while index != NONE:
        tried_prior, index = tried_prior + tree.nodes[index].prior, tree.nodes[index].sibling
    penalty = tree.search.fpu_reduction * unit_of(tree) * math.sqrt(tried_prior)
    return float(parent.utility_sum / parent.visits - penalty)


@kernel
def winner(tree: Tree) -> int:
    """The root's child with the best lower bound on its Q, as in Leela Zero."""
    most_visits = most_visits_not_lost = 0
    index = tree.nodes[ROOT].first_child
    while index != NONE:
        child = tree.nodes[index]
        most_visits = max(most_visits, child.visits)
        if not is_lost(tree, child):
            most_visits_not_lost = max(most_visits_not_lost, child.visits)
        index = child.sibling
    least_visits = LEAST_VISIT_SHARE * (most_visits_not_lost or most_visits)
    best_index, best, index = NONE, -math.inf, tree.nodes[ROOT].first_child
    while index != NONE:
        child = tree.nodes[index]
        is_ruled_out = most_visits_not_lost > 0 and is_lost(tree, child)
        is_exact = is_proved(tree, child) and not is_lost(tree, child)
        if (is_exact or child.visits > least_visits) and not is_ruled_out:
            error = 0.0 if is_exact else Q_ERROR * unit_of(tree) / math.sqrt(child.visits)
            bound = q_value(child) - error
            if best_index == NONE or bound > best:
                best_index, best = index, bound
        index = child.sibling
    return best_index


@kernel
def largest(values: Array) -> int:
    best_index, best = 0, values[0]
    for index, value in enumerate(values):
        best_index, best = (index, value) if value > best else (best_index, best)
    return best_index
