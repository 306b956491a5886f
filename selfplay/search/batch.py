"""Searches many games in step, with one leaf from each in a batch of evaluations.

In each step the trees select their leaves, the game plays and encodes them, the network
evaluates them, and the trees back the values up.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from dual_net.inference.evaluator import Evaluation
from dual_net.support.types import Array
from selfplay.compiled import kernel
from selfplay.game import Game, State
from selfplay.game_loading.kernels import ENCODED, ENDS_GAME, LEAF, NO_LEAF, SELECTED, Leaves
from selfplay.search import selection, solver
from selfplay.search.tree import ROOT, Tree, back_up, descend, expand, new_trees, reset, tree_at
from selfplay.settings import PlaySettings, SearchSettings

SCORE_SCALE = 4 / 3  # In board widths: the lead at which more points start to matter less.
TREE_BYTES = 256 << 20


class SearchBatch:
    """Up to `slots` games with their trees; fewer where the trees would be too large."""

    def __init__(
        self,
        game: Game,
        slots: int,
        readouts: int,
        settings: SearchSettings | None = None,
        tree_bytes: int = TREE_BYTES,
    ) -> None:
        spec, capacity, start = game.spec, 3 * readouts + 2, game.start()
        self.slots = slots = max(1, min(slots, tree_bytes // (8 * spec.moves * capacity)))
        self.states = np.zeros(slots, start.dtype)  # The position at each tree's root.
        self.trees = new_trees(slots, capacity, spec.moves)
        settings = settings or SearchSettings()
        constants = self.trees.search
        # A search for the best move has no settings for the root of self-play.
        for name, value in (PlaySettings().as_dict() | settings.as_dict()).items():
            if name in constants.dtype.names:
                constants[name] = value
        constants["solver"] &= not game.ends_by_agreement
        constants["score_share"] *= spec.has_score
        constants["score_scale"] = SCORE_SCALE * spec.width
        self._game, self._grid, self._moves = game, (spec.height, spec.width), spec.moves
        self._most_readouts, self._temperature = readouts, settings.policy_temperature
        self._leaves = self._new_leaves(self.trees.random)
        self.evaluations = 0

    def _new_leaves(self, random: Array) -> Leaves:
        """One for each of these generators."""
        spec, count, capacity = self._game.spec, len(random), self.trees.nodes.shape[1]
        return Leaves(
            by_slot=np.zeros(count, LEAF),
            paths=np.zeros((count, capacity), np.int32),
            random=random,
            planes=np.zeros((count, spec.points, spec.planes), np.float32),
            allowed=np.zeros((count, spec.moves), np.bool_),
            orders=spec.point_permutations,
            scratch_state=np.zeros(1, self.states.dtype),
            own_planes=self._game.new_own_planes(),
        )

    def set_state(self, slot: int, state: State, seed: int, in_selfplay: bool = False) -> None:
        """Starts a new tree. Kernels check no index, so the state has to fit the arrays."""
        if (grid := self._game.pieces(state).shape) != self._grid:
            raise ValueError(f"A board of {grid} met a search for {self._grid}.")
        self.states[slot], self.trees.random[slot] = state, seed
        self._leaves.by_slot[slot].in_selfplay = in_selfplay
        self._leaves.by_slot[slot].stage = NO_LEAF
        self.stop(slot)

    def stop(self, slot: int) -> None:
        """Forgets the slot's tree, and leaves it idle."""
        _forget(self.trees, slot)

    def play(self, slot: int, move: int) -> None:
        """Plays a move, keeps the tree below it, and leaves the slot idle."""
        if not (0 <= slot < self.slots and 0 <= move < self._moves):
            raise ValueError(f"There is no move {move} in slot {slot}.")
        self._game.play(self.states[slot], move)
        _descend(self.trees, slot, move)

    def begin(self, slot: int, readouts: int, candidates: int = 0) -> None:
        """Starts a search for the best move, or as in self-play among random candidates."""
        if not (0 <= slot < self.slots and readouts <= self._most_readouts):
            raise ValueError(f"There is no room for {readouts} readouts in slot {slot}.")
        _begin(self.trees, slot, readouts, candidates)

    def finished(self) -> Array:
        """[slots] bool; idle slots count too."""
        search = self.trees.search
        return np.asarray(search["done"] >= search["readouts"])

    def chosen_move(self, slot: int) -> int:
        return _chosen_move(self.trees, slot)

    def tree(self, slot: int) -> Tree:
        return Tree(*(array[slot] for array in self.trees))

    def step(self, evaluate: Callable[[Array], Evaluation]) -> None:
        """One evaluation for each search under way."""
        leaves, count = self._leaves, self._encode_leaves()
        if not count:
            return
        answers, orders = self._evaluate(leaves, count, evaluate), self._game.spec.move_permutations
        _back_up_leaves(self.trees, leaves.by_slot, leaves.allowed, orders, *answers)
        self.evaluations += count

    def _evaluate(
        self, leaves: Leaves, count: int, evaluate: Callable[[Array], Evaluation]
    ) -> Evaluation:
        """The answers for the first rows of the planes, with the policy at its temperature."""
        answers = evaluate(leaves.planes[:count].reshape(count, *self._grid, -1))
        shapes = [output.shape for output in answers]
        if shapes != [(count, self._moves), (count,), (count,)]:
            raise ValueError(f"The network answered {count} positions with shapes {shapes}.")
        return Evaluation(answers.policy ** (1 / self._temperature), answers.value, answers.score)

    def _encode_leaves(self) -> int:
        """A leaf that ends its game needs no network, so its tree selects another at once."""
        leaves, count, any_ended = self._leaves, 0, True
        while any_ended:
            _select_leaves(self.trees, leaves.by_slot, leaves.paths)
            count, any_ended = self._game.kernels.visit_leaves(self.states, leaves, count)
        return count


@kernel
def _forget(trees: Tree, slot: int) -> None:
    tree = tree_at(trees, slot)
    reset(tree)
    tree.search.readouts = tree.search.done = 0


@kernel
def _descend(trees: Tree, slot: int, move: int) -> None:
    tree = tree_at(trees, slot)
    descend(tree, move)
    tree.search.readouts = tree.search.done = 0


@kernel
def _begin(trees: Tree, slot: int, readouts: int, candidates: int) -> None:
    selection.begin(tree_at(trees, slot), readouts, candidates)


@kernel
def _chosen_move(trees: Tree, slot: int) -> int:
    return selection.chosen_move(tree_at(trees, slot))


@kernel
def _select_leaves(trees: Tree, by_slot: Array, paths: Array) -> None:
    """Gives a leaf to each search that is under way and has none that waits for the network."""
    for slot, leaf in enumerate(by_slot):
        tree = tree_at(trees, slot)
        if leaf.stage == ENDS_GAME:
            back_up_ending(tree, tree.search.leaf, leaf)
            if tree.search.solver:
                solver.prove_ancestors(tree, tree.search.leaf)
            leaf.stage = NO_LEAF
        if leaf.stage == NO_LEAF and _select_new_node(tree):
            leaf.stage, leaf.depth = SELECTED, write_path(tree, tree.search.leaf, paths[slot])


@kernel
def _select_new_node(tree: Tree) -> bool:
    """Leaves it in `search.leaf`, or returns False if the search finishes without one."""
    while not selection.is_finished(tree):
        tree.search.leaf = index = selection.select_leaf(tree)
        if index == selection.FINISHED:
            return False
        node = tree.nodes[index]
        if not node.is_final:
            return True
        back_up(tree, index, float(node.final_value), float(node.final_score))
    return False


@kernel
def write_path(tree: Tree, index: int, path: Array) -> int:
    """Writes the moves that lead to a node, the last one first, and returns their number."""
    depth = 0
    while index != ROOT:
        path[depth], index = tree.nodes[index].move, tree.nodes[index].parent
        depth += 1
    return depth


@kernel
def _back_up_leaves(
    trees: Tree,
    by_slot: Array,
    allowed: Array,
    orders: Array,
    policy: Array,
    value: Array,
    score: Array,
) -> None:
    for slot, leaf in enumerate(by_slot):
        if leaf.stage == ENCODED:
            tree = tree_at(trees, slot)
            back_up_evaluation(tree, tree.search.leaf, leaf, allowed, orders, policy, value, score)
            leaf.stage = NO_LEAF


@kernel
def back_up_evaluation(
    tree: Tree,
    node: int,
    leaf: Any,
    allowed: Array,
    orders: Array,
    policy: Array,
    value: Array,
    score: Array,
) -> None:
    """Gives a node the network's answers, from its leaf's row of the batch."""
    tree.nodes[node].turn, row = leaf.turn, leaf.row
    expand(tree, node, policy[row], orders[leaf.symmetry], allowed[row])
    back_up(tree, node, float(value[row]), float(score[row]))


@kernel
def back_up_ending(tree: Tree, node: int, leaf: Any) -> None:
    """Gives a node the result of the game that ends at its leaf."""
    ending = tree.nodes[node]
    ending.turn, ending.is_final = leaf.turn, True
    ending.final_value, ending.final_score = leaf.result, leaf.score
    tree.untried[node, :] = 0
    back_up(tree, node, float(leaf.result), float(leaf.score))
