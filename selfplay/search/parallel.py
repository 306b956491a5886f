"""Searches one game on several cores, with many leaves of its tree in each batch.

A leaf that waits for the network counts as a pending visit to every node above it. That shrinks
the exploration bonus along its path and leaves Q alone, so the next leaf is sought elsewhere.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from dual_net.inference.evaluator import Evaluation
from kosumi_support.types import Array
from selfplay.compiled import kernel
from selfplay.game.interface import Game, State
from selfplay.game.loading.kernels import DECIDED, ENCODED, NO_LEAF, Leaves
from selfplay.search import puct, solver
from selfplay.search.backup import back_up
from selfplay.search.batch import (
    Answers,
    SearchBatch,
    back_up_ending,
    back_up_evaluation,
    describe_leaf,
)
from selfplay.search.tree import ROOT, Tree, tree_at
from selfplay.settings import SearchSettings

LEAVES_PER_CORE = 16
# Leaves are chosen without each other's results, which costs a small tree more than a large one.
VISITS_PER_LEAF = 6
FEWEST_LEAVES_FOR_A_THREAD = 2


class ParallelSearch(SearchBatch):
    """A search for the best move, in slot 0. It repeats for a given seed and number of cores."""

    def __init__(self, game: Game, readouts: int, settings: SearchSettings, cores: int = 1) -> None:
        super().__init__(game, 1, readouts, settings)
        cores = cores if game.is_compiled else 1  # Python runs on one thread at a time.
        self._cores, self._threads = cores, ThreadPoolExecutor(max(1, cores - 1))
        rows = cores * LEAVES_PER_CORE
        self._leaves = self._new_leaves(np.zeros((rows, 1), np.uint64))
        self._scratch = [self._new_leaves(self._leaves.random[:1]) for _ in range(cores)]
        self._roots = game.new_states(LEAVES_PER_CORE)  # The game wants one a leaf.
        self._nodes = np.zeros(rows, np.int32)  # Where each leaf is in the tree.
        self.newest_nodes = self._nodes[:0]  # Those of the last step.

    def set_state(
        self,
        slot: int,
        state: State,
        seed: int,
        in_selfplay: bool = False,
        moves: Sequence[int] = (),
    ) -> None:
        super().set_state(slot, state, seed, in_selfplay, moves)
        random = self._leaves.random
        random[:] = np.random.default_rng(seed).integers(0, 2**64, random.shape, np.uint64)

    def _leaves_of(self, slot: int) -> Array:
        return self._leaves.by_slot

    def begin(self, slot: int, readouts: int, candidates: int = 0) -> None:
        super().begin(slot, readouts)
        self._roots[:] = self.states[slot : slot + 1]

    def _visit_leaves(self, evaluate: Callable[[Array], Evaluation]) -> None:
        leaves = self._leaves
        count = _select_leaves(self.trees, leaves.by_slot, leaves.paths, self._nodes)
        threads = max(1, min(self._cores, count // FEWEST_LEAVES_FOR_A_THREAD))
        parts = [slice(count * i // threads, count * (i + 1) // threads) for i in range(threads)]
        first, *others = map(self._share, parts, self._scratch)
        awaited = [self._threads.submit(self._visit, share, evaluate) for share in others]
        all_answers = [self._visit(first, evaluate), *(future.result() for future in awaited)]

        for part, answers in zip(parts, all_answers, strict=True):
            if answers:
                _back_up_evaluations(self.trees, self._nodes[part], leaves.by_slot[part], answers)
                self.evaluations += len(answers.value)
        _finish_batch(self.trees, self._nodes[:count], leaves.by_slot)
        self.newest_nodes = self._nodes[:count]

    def _share(self, part: slice, scratch: Leaves) -> Leaves:
        """Some of the leaves, with a thread's own room to replay them in."""
        leaves = self._leaves
        return scratch._replace(
            by_slot=leaves.by_slot[part],
            paths=leaves.paths[part],
            random=leaves.random[part],
            planes=leaves.planes[part],
            options=leaves.options[part],
            probabilities=leaves.probabilities[part],
        )

    def _visit(self, leaves: Leaves, evaluate: Callable[[Array], Evaluation]) -> Answers | None:
        """Both the game's kernel and the network release the GIL."""
        rows, _ = self.game.kernels.visit_leaves(self._roots, leaves, 0)
        return self._evaluate(leaves, rows, evaluate) if rows else None


@kernel
def _select_leaves(trees: Tree, by_slot: Array, paths: Array, nodes: Array) -> int:
    """Returns how many it has found. Those whose result is known are backed up at once."""
    tree = tree_at(trees, 0)
    visits = tree.nodes[ROOT].visits
    readouts_left = tree.search.readouts + 1 - visits  # The root's own evaluation is no readout.
    count = 0
    for _ in range(min(len(nodes), readouts_left, 1 + visits // VISITS_PER_LEAF)):
        index = puct.follow(tree, ROOT)
        node = tree.nodes[index]
        if node.is_final:
            back_up(tree, index, float(node.final_value), float(node.final_score))
            continue
        # A leaf that is reached again is not evaluated twice, but does turn the next one away.
        if node.pending == 0:
            nodes[count] = index
            describe_leaf(tree, index, by_slot[count], paths[count])
            count += 1
        node.pending += 1
        while index != ROOT:
            index = tree.nodes[index].parent
            tree.nodes[index].pending += 1
    return count


@kernel
def _back_up_evaluations(trees: Tree, nodes: Array, by_slot: Array, answers: Answers) -> None:
    tree = tree_at(trees, 0)
    for place, leaf in enumerate(by_slot):
        if leaf.stage == ENCODED:
            back_up_evaluation(tree, nodes[place], leaf, answers)


@kernel
def _finish_batch(trees: Tree, nodes: Array, by_slot: Array) -> None:
    """Proofs come last, since a later visit would blur the exact value of a proved node."""
    tree = tree_at(trees, 0)
    for place, node in enumerate(nodes):
        if by_slot[place].stage == DECIDED:
            back_up_ending(tree, node, by_slot[place])
    for place, node in enumerate(nodes):
        if by_slot[place].stage == DECIDED and tree.search.solver:
            solver.prove_ancestors(tree, node)
        by_slot[place].stage, tree.nodes[node].pending = NO_LEAF, 0
        while node != ROOT:
            node = tree.nodes[node].parent
            tree.nodes[node].pending = 0
    tree.search.done = tree.nodes[ROOT].visits - 1
