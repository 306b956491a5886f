"""SearchBatch many games in step, with one leaf from each in a batch of evaluations."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from dual_net import symmetries
from dual_net.inference.evaluator import Evaluation
from dual_net.settings import NetworkSettings
from dual_net.support.types import Array
from selfplay.compiled import kernel, uniform
from selfplay.games.go import rules
from selfplay.games.go.planes import encode
from selfplay.games.go.rules import BOARD, Board
from selfplay.games.go.scoring.area import area_score
from selfplay.games.go.tactics import fills_own_eye
from selfplay.search import selection
from selfplay.search.tree import ROOT, Tree, back_up, descend, expand, new_trees, reset, tree_at

SCORE_SHARE = 0.25  # Of the utility; the rest is winning.
SCORE_SCALE = 4 / 3  # In board widths: the lead at which more points start to matter less.
EARLIEST_PASS = 0.37  # In moves for each point of the board.
TEMPERATURE = 1.8  # A search for the best move gains by trusting the policy less.
TREE_BYTES = 256 << 20
SYMMETRIES = symmetries.COUNT


class Roots(NamedTuple):
    """The games of a batch, by slot."""

    boards: Array
    trees: Tree
    pass_from: Array  # The first move number at which a player may be the first to pass.


class Leaves(NamedTuple):
    """The positions that wait for the network."""

    slots: Array  # [B]
    symmetries: Array  # [B]
    planes: Array  # [B, N*N, P]
    allowed: Array  # [B, N*N + 1]
    permutations: Array  # [8, N*N + 1]
    board: Array  # [1]: where a leaf's moves are replayed.
    path: Array


class SearchBatch:
    """Up to `slots` games with their trees; fewer where the trees would be too large."""

    def __init__(
        self, network: NetworkSettings, slots: int, readouts: int, temperature: float = TEMPERATURE
    ) -> None:
        size, _, planes = self._shape = network.input_shape
        moves, capacity = size**2 + 1, 3 * readouts + 2
        self.slots = slots = max(1, min(slots, TREE_BYTES // (8 * moves * capacity)))
        self.roots = Roots(
            np.zeros(slots, BOARD), new_trees(slots, capacity, moves), np.zeros(slots, np.int64)
        )
        self._leaves = Leaves(
            np.zeros(slots, np.int64),
            np.zeros(slots, np.int64),
            np.zeros((slots, size**2, planes), np.float32),
            np.zeros((slots, moves), np.bool_),
            symmetries.permutations(size),
            np.zeros(1, BOARD),
            np.zeros(capacity, np.int64),
        )
        self._moves, self._most_readouts = moves, readouts
        self._temperature, self.evaluations = temperature, 0

    def set_board(self, slot: int, board: Board, seed: int, passes_early: bool = True) -> None:
        rules.require_size(board, self._shape[0])
        self.roots.boards[slot] = board
        self.roots.pass_from[slot] = 0 if passes_early else EARLIEST_PASS * board.width**2
        self.roots.trees.search[slot].random[0] = seed
        _forget(self.roots, slot)

    def play(self, slot: int, move: int) -> None:
        if not (0 <= slot < self.slots and 0 <= move < self._moves):
            raise ValueError(f"There is no move {move} in slot {slot}.")
        play(self.roots, slot, move)

    def begin(self, slot: int, readouts: int, candidates: int = 0) -> None:
        """Starts a search for the best move, or as in self-play among random candidates."""
        if not (0 <= slot < self.slots and readouts <= self._most_readouts):
            raise ValueError(f"There is no room for {readouts} readouts in slot {slot}.")
        _begin(self.roots, slot, readouts, candidates)

    def finished(self) -> Array:
        """[slots] bool; idle slots count too."""
        search = self.roots.trees.search
        return np.asarray(search["done"] >= search["readouts"])

    def chosen_move(self, slot: int) -> int:
        return _chosen_move(self.roots, slot)

    def tree(self, slot: int) -> Tree:
        return Tree(*(array[slot] for array in self.roots.trees))

    def step(self, evaluate: Callable[[Array], Evaluation]) -> None:
        """One evaluation for each search under way."""
        if count := _gather_leaves(self.roots, self._leaves):
            answers = evaluate(self._leaves.planes[:count].reshape(count, *self._shape))
            shapes = [output.shape for output in answers]
            if shapes != [(count, self._moves), (count,), (count,)]:
                raise ValueError(f"The network answered {count} positions with shapes {shapes}.")
            policy = answers.policy ** (1 / self._temperature)
            _back_up_leaves(self.roots, self._leaves, policy, answers.value, answers.score)
            self.evaluations += count


@kernel
def play(roots: Roots, slot: int, move: int) -> None:
    """Plays a move, keeps the tree below it, and leaves the slot idle."""
    board, tree = roots.boards[slot], tree_at(roots.trees, slot)
    rules.play(board, move)
    if board.passes >= 2:  # The tree took this for the end, but a controller may play on.
        reset(tree)
    else:
        descend(tree, move)
    tree.search.readouts = tree.search.done = 0


@kernel
def _forget(roots: Roots, slot: int) -> None:
    tree = tree_at(roots.trees, slot)
    reset(tree)
    tree.search.readouts = tree.search.done = 0


@kernel
def _begin(roots: Roots, slot: int, readouts: int, candidates: int) -> None:
    selection.begin(tree_at(roots.trees, slot), readouts, candidates)


@kernel
def _chosen_move(roots: Roots, slot: int) -> int:
    return selection.chosen_move(tree_at(roots.trees, slot))


@kernel
def _gather_leaves(roots: Roots, leaves: Leaves) -> int:
    count = 0
    for slot in range(len(roots.boards)):
        tree, board = tree_at(roots.trees, slot), leaves.board[0]
        while not selection.is_finished(tree):
            tree.search.leaf = leaf = selection.select_leaf(tree)
            if leaf == selection.FINISHED:
                break
            rules.copy(roots.boards, slot, leaves.board)
            _replay(tree, leaf, board, leaves.path)
            if leaf != ROOT and board.passes >= 2:
                lead = board.to_play * area_score(board)
                tree.untried[leaf, :] = 0
                _back_up(tree, leaf, float(np.sign(lead)), lead, board.width)
                continue
            symmetry = int(SYMMETRIES * uniform(tree.search.random))
            leaves.slots[count], leaves.symmetries[count] = slot, symmetry
            encode(
                board, leaves.permutations[symmetry], leaves.planes[count], leaves.allowed[count]
            )
            _drop_pointless_moves(board, roots.pass_from[slot], leaves.allowed[count])
            count += 1
            break
    return count


@kernel
def _replay(tree: Tree, leaf: int, board: Board, path: Array) -> None:
    depth = 0
    while leaf != ROOT:
        path[depth], leaf = tree.nodes[leaf].move, tree.nodes[leaf].parent
        depth += 1
    for index in range(depth - 1, -1, -1):
        rules.play(board, path[index])


@kernel
def _drop_pointless_moves(board: Board, pass_from: int, allowed: Array) -> None:
    """Without this, an untrained network fills its own eyes or ends its games at once."""
    any_point = False
    for point in range(board.width**2):
        # One rarely taken branch is much cheaper than three that cannot be predicted.
        is_enclosed = allowed[point] & (rules.empty_neighbours(board, point) == 0)
        if is_enclosed and fills_own_eye(board, point):
            allowed[point] = False
        any_point |= allowed[point]
    allowed[board.width**2] = board.moves >= pass_from or board.passes > 0 or not any_point


@kernel
def _back_up_leaves(
    roots: Roots, leaves: Leaves, policy: Array, value: Array, score: Array
) -> None:
    for row in range(len(value)):
        slot, order = leaves.slots[row], leaves.permutations[leaves.symmetries[row]]
        tree = tree_at(roots.trees, slot)
        expand(tree, tree.search.leaf, policy[row], order, leaves.allowed[row])
        _back_up(
            tree, tree.search.leaf, float(value[row]), float(score[row]), roots.boards[slot].width
        )


@kernel
def _back_up(tree: Tree, leaf: int, value: float, lead: float, size: int) -> None:
    utility = (1 - SCORE_SHARE) * value + SCORE_SHARE * math.tanh(lead / (SCORE_SCALE * size))
    back_up(tree, leaf, value, utility)
