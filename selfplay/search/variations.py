"""What a search has found, for people to read."""

from collections.abc import Iterator
from typing import NamedTuple

from selfplay.search.tree import NONE, ROOT, Node, Tree


class Variation(NamedTuple):
    moves: list[int]  # The most visited line.
    visits: int
    value: float  # For the player to move at the root, from -1 to 1; or the return.
    prior: float


def _children(tree: Tree, node: Node) -> Iterator[Node]:
    index = node.first_child
    while index != NONE:
        if (child := tree.nodes[index]).visits:
            yield child
        index = child.sibling


def _rank(node: Node) -> tuple[int, float]:
    return node.visits, node.turn * node.utility_sum / node.visits


def _line(tree: Tree, node: Node | None) -> Iterator[int]:
    while node is not None:
        yield int(node.move)
        node = max(_children(tree, node), key=_rank, default=None)


def variations(tree: Tree) -> list[Variation]:
    """One for each visited move at the root, the most visited first."""
    return [
        Variation(
            list(_line(tree, c)), int(c.visits), c.turn * c.value_sum / c.visits, float(c.prior)
        )
        for c in sorted(_children(tree, tree.nodes[ROOT]), key=_rank, reverse=True)
    ]
