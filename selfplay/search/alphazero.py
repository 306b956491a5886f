"""The root of AlphaZero's self-play search (Silver et al. 2018): noise in, visit counts out."""

import math

from kosumi_support.types import Array
from selfplay.compiled import kernel, uniform
from selfplay.search.tree import NONE, ROOT, SMALLEST_PRIOR, Tree

TOTAL_ALPHA = 10.0  # The paper's alphas for Go, chess and shogi each sum to about this.


@kernel
def add_noise(tree: Tree) -> None:
    """Mixes a draw from a Dirichlet distribution into the priors of the root's moves."""
    priors, noise = tree.untried[ROOT], tree.policy
    for move, prior in enumerate(priors):
        noise[move] = prior > 0
    index = tree.nodes[ROOT].first_child
    while index != NONE:
        noise[tree.nodes[index].move], index = 1, tree.nodes[index].sibling
    alpha = tree.search.dirichlet_alpha or TOTAL_ALPHA / noise.sum()
    for move in range(len(noise)):
        if noise[move]:
            noise[move] = max(gamma(alpha, tree.random), SMALLEST_PRIOR)

    share, total = tree.search.dirichlet_share, noise.sum()
    for move, prior in enumerate(priors):
        if prior > 0:
            priors[move] = (1 - share) * prior + share * noise[move] / total
    index = tree.nodes[ROOT].first_child
    while index != NONE:
        child = tree.nodes[index]
        child.prior = (1 - share) * child.prior + share * noise[child.move] / total
        index = child.sibling


@kernel
def visit_policy(tree: Tree) -> float:
    """Writes each move's share of the visits to `tree.policy`. Returns the root's mean value."""
    root = tree.nodes[ROOT]
    tree.policy[:] = 0
    index = root.first_child
    while index != NONE:
        child = tree.nodes[index]
        tree.policy[child.move], index = child.visits, child.sibling
    total = tree.policy.sum()
    for move in range(len(tree.policy)):
        tree.policy[move] /= total
    return float(root.value_sum / root.visits)


@kernel
def sampled_move(tree: Tree) -> int:
    """A move drawn from `tree.policy`."""
    left, drawn = uniform(tree.random), 0
    for move, share in enumerate(tree.policy):
        if share > 0 and left > 0:
            left, drawn = left - share, move
    return drawn


@kernel
def gamma(alpha: float, random: Array) -> float:
    """A draw from Gamma(alpha), by the method of Marsaglia and Tsang (2000).

    Numba's own draws would share one generator among all games, so that none could be repeated.
    """
    d = alpha + 1 - 1 / 3  # The method needs a shape of at least 1; the last factor undoes that.
    while True:
        radius = math.sqrt(-2 * math.log(uniform(random)))
        normal = radius * math.cos(2 * math.pi * uniform(random))
        v = (1 + normal / math.sqrt(9 * d)) ** 3
        if v > 0 and math.log(uniform(random)) < normal**2 / 2 + d * (1 - v + math.log(v)):
            return float(d * v * uniform(random) ** (1 / alpha))
