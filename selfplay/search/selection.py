"""Which move to look at next, and which to play."""

import math

from selfplay.compiled import kernel, uniform
from selfplay.search.halving import visits_due
from selfplay.search.qtransforms import bonus, complete, improve_policy
from selfplay.search.tree import NO_CHILD, ROOT, Tree, add_node, reset

FINISHED = -1


@kernel
def begin(tree: Tree, readouts: int, candidates: int, noisy: bool) -> None:
    """Starts a search. Visits left from earlier ones count towards it."""
    if tree.search.nodes + readouts >= len(tree.nodes):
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
        _open_root(tree)
    while not is_finished(tree):
        due = visits_due(tree.search.candidates, tree.search.readouts, tree.search.done)
        move = _best_root_move(tree, due)
        tree.root_visits[move] += 1
        tree.search.done += 1
        child = tree.children[ROOT, move]
        if child == NO_CHILD or tree.nodes[child].visits < tree.root_visits[move]:
            return _follow(tree, move)
    return FINISHED


@kernel
def chosen_move(tree: Tree) -> int:
    """The best of the moves that stayed in longest."""
    return _best_root_move(tree, max(tree.root_visits))


@kernel
def _open_root(tree: Tree) -> None:
    allowed = 0
    for move, prior in enumerate(tree.priors[ROOT]):
        tree.root_visits[move], tree.root_logits[move] = 0, -math.inf
        if prior > 0:
            # log(prior / exponential) is the logit plus Gumbel noise.
            exponential = -math.log(uniform(tree.search.random)) if tree.search.noisy else 1.0
            tree.root_logits[move] = math.log(prior / exponential)
            allowed += 1
    tree.search.candidates = min(tree.search.candidates, tree.search.readouts, allowed)
    tree.search.done = 0


@kernel
def _best_root_move(tree: Tree, visits: int) -> int:
    """Among the moves with this many visits, the highest in noise + logit + bonus."""
    completion = complete(tree, ROOT)
    best_move, best = 0, -math.inf
    for move, score in enumerate(tree.root_logits):
        if tree.root_visits[move] == visits:
            if visits > 0:  # Candidates are drawn by the prior alone.
                score += bonus(tree, tree.children[ROOT, move], completion)
            if score > best:
                best_move, best = move, score
    return best_move


@kernel
def _follow(tree: Tree, move: int) -> int:
    node = ROOT
    while tree.children[node, move] != NO_CHILD:
        node = tree.children[node, move]
        move = _interior_move(tree, node)
        if move == FINISHED:
            return node
    return add_node(tree, node, move)


@kernel
def _interior_move(tree: Tree, node: int) -> int:
    """The move whose share of visits lags furthest behind the improved policy (section 5)."""
    if tree.nodes[node].visits > 1:
        improve_policy(tree, node)
    policy = tree.weights if tree.nodes[node].visits > 1 else tree.priors[node]
    best_move, best = FINISHED, -math.inf
    for move, child in enumerate(tree.children[node]):
        lag = policy[move]
        if child != NO_CHILD:
            lag -= tree.nodes[child].visits / tree.nodes[node].visits
        if lag > best and tree.priors[node, move] > 0:
            best_move, best = move, lag
    return best_move
