"""The root of AlphaZero's self-play search (Silver et al. 2018): noise in, visit counts out."""

import math

from kosumi_support.types import Array
from selfplay.compiled import kernel, uniform
from selfplay.search.tree import (
    NONE,
    ROOT,
    SMALLEST_PRIOR,
    Tree,
    root_policy,
    root_priors,
    untried_at,
)

TOTAL_ALPHA = 10.0  # The paper's alphas for Go, chess and shogi each sum to about this.


@kernel
def add_noise(tree: Tree) -> None:
    """Mixes a draw from a Dirichlet distribution into the priors of the root's moves."""
    priors, noise = untried_at(tree, ROOT), root_priors(tree)
    for place, prior in enumerate(noise):
        noise[place] = prior > 0
    alpha = tree.search.dirichlet_alpha or TOTAL_ALPHA / noise.sum()
    for place in range(len(noise)):
        if noise[place]:
            noise[place] = max(gamma(alpha, tree.random), SMALLEST_PRIOR)

    share, total = tree.search.dirichlet_share, noise.sum()
    for place, prior in enumerate(priors):
        if prior > 0:
            priors[place] = (1 - share) * prior + share * noise[place] / total
    index = tree.nodes[ROOT].first_child
    while index != NONE:
        child = tree.nodes[index]
        child.prior = (1 - share) * child.prior + share * noise[child.place] / total
        index = child.sibling


@kernel
def visit_policy(tree: Tree) -> float:
    """Writes each move's share of the visits to `tree.policy`. Returns the root's mean value."""
    root, policy = tree.nodes[ROOT], root_policy(tree)
    policy[:] = 0
    index = root.first_child
    while index != NONE:
        child = tree.nodes[index]
        policy[child.place], index = child.visits, child.sibling
    total = policy.sum()
    for place in range(len(policy)):
        policy[place] /= total
    return float(root.value_sum / root.visits)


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
