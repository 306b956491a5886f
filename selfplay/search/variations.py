"""What a search has found, for people to read."""

import functools
from collections.abc import Iterator
from typing import NamedTuple

from selfplay.search.solver import WIN
from selfplay.search.tree import NONE, ROOT, Node, Tree


class Variation(NamedTuple):
    moves: list[int]  # The most visited line.
    visits: int
    value: float  # For the player to move at the root, from -1 to 1; or the return.
    prior: float
    proved: int | None = None  # The result for that player, if the solver has proved it,
    distance: int = 0  # and the most moves of both sides that it then takes, this one included.


def _children(tree: Tree, node: Node) -> Iterator[Node]:
    index = node.first_child
    while index != NONE:
        if (child := tree.nodes[index]).visits:
            yield child
        index = child.sibling


def _proved(tree: Tree, node: Node) -> int | None:
    return int(node.turn * node.final_value) if tree.search.solver and node.is_final else None


def _rank(tree: Tree, node: Node) -> tuple[float, int, float]:
    """The quickest win that is proved, or else the most visits."""
    haste = 1 / (1 + node.final_distance) if _proved(tree, node) == WIN else 0.0
    return haste, node.visits, node.turn * node.utility_sum / node.visits


def _line(tree: Tree, node: Node | None) -> Iterator[int]:
    while node is not None:
        yield int(node.move)
        node = max(_children(tree, node), key=functools.partial(_rank, tree), default=None)


def variations(tree: Tree) -> list[Variation]:
    """One for each visited move at the root, the most visited first."""
    children = _children(tree, tree.nodes[ROOT])
    return [
        Variation(
            list(_line(tree, child)),
            int(child.visits),
            float(child.turn * child.value_sum / child.visits),
            float(child.prior),
            _proved(tree, child),
            int(child.final_distance) + 1,
        )
        for child in sorted(children, key=functools.partial(_rank, tree), reverse=True)
    ]
