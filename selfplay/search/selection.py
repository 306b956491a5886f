"""Which move to look at next, and which to play."""

import math

from dual_net.features import Array
from selfplay.compiled import kernel, uniform
from selfplay.search.halving import visits_due
from selfplay.search.qtransforms import bonus, complete, total_weight, weight
from selfplay.search.tree import NONE, ROOT, Tree, add_child, find_child, reset

FINISHED = -1


@kernel
def begin(tree: Tree, readouts: int, candidates: int, noisy: bool) -> None:
    """Starts a search. Visits left from earlier ones count towards it."""
    if tree.search.nodes + readouts + candidates >= len(tree.nodes):
        reset(tree)
    search = tree.search
    search.readouts, search.candidates, search.noisy, search.done = readouts, candidates, noisy, -1


@kernel
def is_finished(tree: Tree) -> bool:
    return bool(tree.search.done >= tree.search.readouts)


@kernel
def select_leaf(tree: Tree) -> int:
    """The node to evaluate next: a new one, or one where the game is over. Else FINISHED."""
    if tree.nodes[ROOT].visits == 0:
        return ROOT
    if tree.search.done < 0:
        _draw_candidates(tree)
    while not is_finished(tree):
        due = visits_due(tree.search.candidates, tree.search.readouts, tree.search.done)
        index = _best_candidate(tree, due)
        tree.nodes[index].readouts += 1
        tree.search.done += 1
        if tree.nodes[index].visits < tree.nodes[index].readouts:
            return _follow(tree, index)
    return FINISHED


@kernel
def chosen_move(tree: Tree) -> int:
    """The best of the candidates that stayed in longest."""
    last_due = visits_due(tree.search.candidates, tree.search.readouts, tree.search.done - 1)
    return int(tree.nodes[_best_candidate(tree, last_due + 1)].move)


@kernel
def _draw_candidates(tree: Tree) -> None:
    """Takes the moves highest in logit plus Gumbel noise, which is sampling without replacement."""
    search, scores = tree.search, tree.policy
    for move, prior in enumerate(tree.untried[ROOT]):
        scores[move] = prior
    index = tree.nodes[ROOT].first_child
    while index != NONE:
        child = tree.nodes[index]
        scores[child.move], child.readouts, index = child.prior, -1, child.sibling
    for move in range(len(scores)):
        if search.noisy and scores[move] > 0:  # Gumbel noise is -log of this exponential.
            scores[move] /= -math.log(uniform(search.random))

    wanted, search.candidates, search.done = min(search.candidates, search.readouts), 0, 0
    move = largest(scores)
    while search.candidates < wanted and scores[move] > 0:
        index = find_child(tree, ROOT, move)
        child = tree.nodes[index if index != NONE else add_child(tree, ROOT, move)]
        child.logit, child.readouts, scores[move] = math.log(scores[move]), 0, 0
        search.candidates += 1
        move = largest(scores)


@kernel
def _best_candidate(tree: Tree, readouts: int) -> int:
    """Among the candidates with this many readouts, the highest in noise + logit + bonus."""
    completion = complete(tree, ROOT)
    best_index, best = NONE, -math.inf
    index = tree.nodes[ROOT].first_child
    while index != NONE:
        child = tree.nodes[index]
        if child.readouts == readouts and child.logit + bonus(child, completion) > best:
            best_index, best = index, child.logit + bonus(child, completion)
        index = child.sibling
    return best_index


@kernel
def _follow(tree: Tree, node: int) -> int:
    while tree.nodes[node].visits > 0:
        child = _interior_child(tree, node)
        if child == NONE:  # The game is over here.
            break
        node = child
    return node


@kernel
def _interior_child(tree: Tree, node: int) -> int:
    """The child whose share of the visits lags furthest behind the improved policy (section 5)."""
    completion = complete(tree, node)
    total = total_weight(tree, node, completion)
    untried = largest(tree.untried[node])
    has_untried = tree.untried[node, untried] > 0
    best_index, best = NONE, tree.untried[node, untried] / total if has_untried else -math.inf
    index = tree.nodes[node].first_child
    while index != NONE:
        child = tree.nodes[index]
        lag = weight(child, completion) / total - child.visits / tree.nodes[node].visits
        if lag > best:
            best_index, best = index, lag
        index = child.sibling
    return add_child(tree, node, untried) if best_index == NONE and has_untried else best_index


@kernel
def largest(values: Array) -> int:
    best_index, best = 0, values[0]
    for index, value in enumerate(values):
        best_index, best = (index, value) if value > best else (best_index, best)
    return best_index
