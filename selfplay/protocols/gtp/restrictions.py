"""Keeps a search away from certain moves, as Lizzie's `avoid` and `allow` ask."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from selfplay.search.batch import SearchBatch
from selfplay.search.tree import ROOT


class Restriction(NamedTuple):
    colour: int
    avoided: frozenset[int]
    depth: int  # It holds for this many moves, of either colour; 1 is the next move alone.

    def forbids(self, colour: int, move: int) -> bool:
        """Whether it rules out this move as the next one."""
        return colour == self.colour and self.depth > 0 and move in self.avoided


def restrict(
    searches: SearchBatch, node: int, to_play: int, restrictions: Sequence[Restriction]
) -> None:
    """Takes the avoided moves from a node that has just been evaluated, before any is tried.

    `to_play` is the colour at the root. A player who has no other move left may pass.
    """
    tree, ancestor, depth = searches.tree(0), node, 0
    while ancestor != ROOT:
        ancestor, depth = int(tree.nodes[ancestor].parent), depth + 1
    colour = -to_play if depth % 2 else to_play
    moves, priors = searches.options_at(0, node)
    if not priors.any():  # The game has ended here.
        return
    for restriction in restrictions:
        if restriction.colour == colour and depth < restriction.depth:
            priors[np.isin(moves, list(restriction.avoided))] = 0
    if not priors.any():
        priors[-1] = 1
    priors /= priors.sum()
