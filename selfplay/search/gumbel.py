"""The root of a self-play search: random candidates, and halving (Danihelka et al. 2022)."""

import math

from selfplay.compiled import kernel, uniform
from selfplay.search.halving import visits_due
from selfplay.search.puct import largest
from selfplay.search.qtransforms import bonus, complete
from selfplay.search.tree import NONE, ROOT, Tree, add_child, find_child, option_at, root_priors


@kernel
def next_candidate(tree: Tree) -> int:
    """The next root candidate to visit, or NONE when the search is over.

    Visits kept from the last move count as readouts already spent.
    """
    if tree.search.done < 0:
        _draw_candidates(tree)
    while tree.search.done < tree.search.readouts:
        due = visits_due(tree.search.candidates, tree.search.readouts, tree.search.done)
        index = _best_candidate(tree, due)
        tree.nodes[index].readouts += 1
        tree.search.done += 1
        if tree.nodes[index].visits < tree.nodes[index].readouts:
            return index
    return NONE


@kernel
def winner(tree: Tree) -> int:
    """The best of the candidates that stayed in longest."""
    last_due = visits_due(tree.search.candidates, tree.search.readouts, tree.search.done - 1)
    return _best_candidate(tree, last_due + 1)


@kernel
def _draw_candidates(tree: Tree) -> None:
    """Takes the moves highest in logit plus Gumbel noise, which is sampling without replacement."""
    search, scores = tree.search, root_priors(tree)
    index = tree.nodes[ROOT].first_child
    while index != NONE:
        child = tree.nodes[index]
        child.readouts, index = -1, child.sibling
    for place in range(len(scores)):
        if scores[place] > 0:  # Gumbel noise is -log of this exponential.
            scores[place] /= -math.log(uniform(tree.random))

    wanted, search.candidates, search.done = min(search.candidates, search.readouts), 0, 0
    place = largest(scores)
    while search.candidates < wanted and scores[place] > 0:
        index = find_child(tree, ROOT, option_at(tree, ROOT, place))
        child = tree.nodes[index if index != NONE else add_child(tree, ROOT, place)]
        child.logit, child.readouts, scores[place] = math.log(scores[place]), 0, 0
        search.candidates += 1
        place = largest(scores)


@kernel
def _best_candidate(tree: Tree, readouts: int) -> int:
    """Among the candidates with this many readouts, the highest in noise + logit + bonus."""
    completion = complete(tree)
    best_index, best = NONE, -math.inf
    index = tree.nodes[ROOT].first_child
    while index != NONE:
        child = tree.nodes[index]
        if child.readouts == readouts and child.logit + bonus(child, completion) > best:
            best_index, best = index, child.logit + bonus(child, completion)
        index = child.sibling
    return best_index
