"""Cuts a tree down to what lies below the move that was played."""

import math

import numpy as np

from selfplay.compiled import kernel
from selfplay.search.backup import note_utility
from selfplay.search.tree import NONE, ROOT, Tree, find_child, link, reset


@kernel
def descend(tree: Tree, move: int) -> None:
    """Makes the child at `move` the root, and keeps what is known below it."""
    if tree.search.move_number < len(tree.history):  # A game of Go may go on for longer.
        tree.history[tree.search.move_number] = move
    tree.search.move_number += 1
    child = find_child(tree, ROOT, move)
    # The game, and not the tree, has decided such a node, so its moves were never listed.
    has_no_moves = tree.nodes[child].is_final and tree.nodes[child].first_child == NONE
    if child == NONE or tree.nodes[child].visits == 0 or has_no_moves:
        reset(tree)
        return
    kept = 0
    for index in range(tree.search.nodes):
        node = tree.nodes[index]
        new_parent = tree.nodes[node.parent].new_index
        stays = index == child or (index > child and new_parent >= 0)
        node.new_index, node.parent = kept if stays else -1, max(new_parent, ROOT)
        kept += stays
    _keep_options(tree)
    tree.search.lowest, tree.search.highest = math.inf, -math.inf
    for index in range(child, tree.search.nodes):
        if tree.nodes[index].new_index >= 0:
            _move_node(tree, index)
    tree.search.nodes = kept


@kernel
def _keep_options(tree: Tree) -> None:
    """Brings those of the nodes that stay to the front."""
    old = new = 0
    while old < tree.search.options:
        node = tree.nodes[tree.options[old]]
        if node.new_index >= 0:
            for offset in range(1, 1 + node.options):
                source, target = np.uint64(old + offset), np.uint64(new + offset)
                tree.options[target], tree.untried[target] = (
                    tree.options[source],
                    tree.untried[source],
                )
            tree.options[new], node.first_option = node.new_index, new + 1
            new += 1 + node.options
        old += 1 + node.options
    tree.search.options = new


@kernel
def _move_node(tree: Tree, old: int) -> None:
    node = tree.nodes[old]
    node.first_child, new = NONE, node.new_index
    tree.nodes[new] = node
    if node.visits:
        note_utility(tree, node.utility)
    if new != ROOT:
        link(tree, node.parent, new)
