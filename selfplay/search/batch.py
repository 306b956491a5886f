"""Searches many games in step, with one leaf from each in a batch of evaluations.

In each step the trees select their leaves, the game plays and encodes them, the network
evaluates them, and the trees back the values up.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from dual_net.inference.evaluator import Evaluation
from kosumi_support.types import Array
from selfplay.compiled import kernel
from selfplay.game import contract
from selfplay.game.interface import NEVER, Game, State
from selfplay.game.loading.kernels import DECIDED, ENCODED, LEAF, NO_LEAF, SELECTED, Leaves
from selfplay.search import selection, solver, tree_size
from selfplay.search.backup import back_up
from selfplay.search.reuse import descend
from selfplay.search.tree import ROOT, Tree, expand, expand_chance, new_trees, reset, tree_at
from selfplay.settings import PlaySettings, SearchSettings

SCORE_SCALE = 4 / 3  # In board widths: the lead at which more points start to matter less.
# Of a lone player's usual return. Without it, noise among equal returns would count as preference.
LEAST_UNIT_SHARE = 0.1
# Python would take long to try each move at each leaf. At this depth, no win in one is missed.
PLAIN_WINS_WITHIN = 2
SEARCH_SETTINGS = (
    *("solver", "c_puct", "fpu_reduction", "policy_temperature", "score_share"),
    *("c_visit", "c_scale", "dirichlet_share", "dirichlet_alpha"),
)


class Answers(NamedTuple):
    """What the game and the network say of a batch of leaves, by row."""

    options: Array
    probabilities: Array
    places: Array  # The `move_places` of the spec's `views`.
    policy: Array
    value: Array
    score: Array


class SearchBatch:
    """Up to `slots` games with their trees; fewer where the trees would be too large."""

    def __init__(
        self,
        game: Game,
        slots: int,
        readouts: int,
        settings: SearchSettings | None = None,
        tree_bytes: int = tree_size.TREE_BYTES,
    ) -> None:
        spec, capacity = game.spec, tree_size.capacity_for(readouts)
        usual_options = max(spec.policy_width, game.most_outcomes)
        self.slots = slots = tree_size.slots_for(slots, readouts, usual_options, tree_bytes)
        self.states = game.new_states(slots)  # The position at each tree's root.
        self.trees = new_trees(slots, capacity, game.most_options, game.move_limit)
        settings = settings or SearchSettings()
        constants = self.trees.search
        # A search for the best move has no settings for the root of self-play.
        values = vars(PlaySettings()) | vars(settings)
        for name in SEARCH_SETTINGS:
            constants[name] = values[name] or 0
        constants["move_limit"] = game.stopped_after
        constants["solver"] &= not (game.ends_by_agreement or spec.has_one_player)
        constants["least_unit"] = LEAST_UNIT_SHARE * spec.return_scale if spec.has_one_player else 1
        constants["score_share"] *= spec.has_score
        width = spec.width if spec.has_grid else spec.game_length**0.5  # As Go's would be.
        constants["score_scale"] = SCORE_SCALE * width
        self.game, self._grid, self._moves = game, (spec.height, spec.width), spec.moves
        self._most_readouts = readouts
        self._leaves = self._new_leaves(self.trees.random)
        self._any_takes_wins = False
        self.evaluations = 0

    def _new_leaves(self, random: Array) -> Leaves:
        """One for each of these generators."""
        spec, count, capacity = self.game.spec, len(random), self.trees.nodes.shape[1]
        return Leaves(
            by_slot=np.zeros(count, LEAF),
            paths=np.zeros((count, capacity), np.int32),
            random=random,
            planes=np.zeros((count, spec.points, spec.planes), spec.plane_type),
            options=np.zeros((count, self.game.most_options), np.int32),
            probabilities=np.zeros((count, self.game.most_outcomes), np.float32),
            orders=spec.views.points,
            room=self.game.new_room(),
        )

    def set_state(
        self,
        slot: int,
        state: State,
        seed: int,
        in_selfplay: bool = False,
        moves: Sequence[int] = (),
    ) -> None:
        """Starts a new tree. `moves` are those that have led to `state`."""
        # Kernels check no index, so the state has to fit the arrays.
        game = self.game
        if game.has_pieces and (grid := game.pieces(state).shape) != self._grid:
            raise ValueError(f"A board of {grid} met a search for {self._grid}.")
        self.states[slot], self.trees.random[slot] = game.copy(state), seed
        history = self.trees.history[slot, : len(moves)]
        history[:], self.trees.search["move_number"][slot] = moves[: len(history)], len(moves)
        leaves = self._leaves_of(slot)
        leaves["stage"], leaves["in_selfplay"] = NO_LEAF, in_selfplay
        # Self-play does without, since it would spend as long on the rules as on the network.
        takes_wins = not in_selfplay and self.trees.search["solver"][slot]
        leaves["wins_within"] = takes_wins * (NEVER if game.is_compiled else PLAIN_WINS_WITHIN)
        self._any_takes_wins = bool(self._leaves.by_slot["wins_within"].any())
        self.stop(slot)

    def _leaves_of(self, slot: int) -> Array:
        return self._leaves.by_slot[slot : slot + 1]

    def stop(self, slot: int) -> None:
        """Forgets the slot's tree, and leaves it idle."""
        _forget(self.trees, slot)

    def play(self, slot: int, move: int) -> None:
        """Plays a move, keeps the tree below it, and leaves the slot idle."""
        is_known = 0 <= slot < self.slots and move >= 0
        if not (is_known and (move < self._moves or self.game.is_chance(self.states[slot]))):
            raise ValueError(f"There is no move {move} in slot {slot}.")
        self.game.play(self.states[slot], move)
        _descend(self.trees, slot, move)
        if 0 < self._leaves_of(slot)["wins_within"][0] < NEVER:
            self.stop(slot)  # The nodes that it would keep were too deep to be tried for wins.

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

    def options_at(self, slot: int, node: int) -> tuple[Array, Array]:
        """A node's options, and the priors of those that it has not tried. Both are views."""
        first, count = (self.trees.nodes[name][slot, node] for name in ("first_option", "options"))
        own = slot, slice(first, first + count)
        return self.trees.options[own], self.trees.untried[own]

    def step(self, evaluate: Callable[[Array], Evaluation]) -> None:
        """One batch for the searches under way. `evaluate` gets planes [B, H, W, P]."""
        with contract.explaining_faults(self.game, self._lines_in_use):
            self._visit_leaves(evaluate)
            if self._any_takes_wins:
                self._find_ways_out()

    def _lines_in_use(self) -> Iterator[list[int]]:
        """From the start of the game: the moves to each root, and to each leaf not yet visited."""
        for slot in range(self.slots):
            tree = self.tree(slot)
            played = tree.history[: tree.search.move_number].tolist()
            yield played
            for row, leaf in enumerate(self._leaves_of(slot), slot):
                if leaf.stage == SELECTED:
                    yield played + self._leaves.paths[row, : leaf.depth][::-1].tolist()

    def _find_ways_out(self) -> None:
        """A search that has found only moves that lose at once goes on, with one that does not."""
        slot = -1
        while (slot := _next_cornered(self.trees, slot + 1)) < self.slots:
            search, (moves, priors) = self.trees.search[slot], self.options_at(slot, ROOT)
            moves_left = int(search.move_limit - search.move_number)
            drop_losing_moves = self.game.kernels.drop_losing_moves
            drop_losing_moves(self.states, slot, moves_left, moves, priors, self._leaves.room)
            if priors.any():
                search.readouts = self.trees.nodes[slot, ROOT].visits
                search.done = search.readouts - 1

    def _visit_leaves(self, evaluate: Callable[[Array], Evaluation]) -> None:
        """One for each search under way."""
        leaves, count = self._leaves, self._encode_leaves()
        if not count:
            return
        _back_up_leaves(self.trees, leaves.by_slot, self._evaluate(leaves, count, evaluate))
        self.evaluations += count

    def _evaluate(
        self, leaves: Leaves, count: int, evaluate: Callable[[Array], Evaluation]
    ) -> Answers:
        """The answers for the first rows of the planes."""
        answers = evaluate(leaves.planes[:count].reshape(count, *self._grid, -1))
        shapes = [output.shape for output in answers]
        if shapes != [(count, self._moves), (count,), (count,)]:
            raise ValueError(f"The network answered {count} positions with shapes {shapes}.")
        places = self.game.spec.views.move_places
        return Answers(leaves.options, leaves.probabilities, places, *answers)

    def _encode_leaves(self) -> int:
        """A leaf that is decided needs no network, so its tree selects another at once."""
        leaves, count, any_decided = self._leaves, 0, True
        while any_decided:
            _select_leaves(self.trees, leaves.by_slot, leaves.paths)
            count, any_decided = self.game.kernels.visit_leaves(self.states, leaves, count)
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
def _next_cornered(trees: Tree, first: int) -> int:
    """The first slot from this one on whose search has ended cornered, or the number of slots."""
    for slot in range(first, len(trees.search)):
        tree = tree_at(trees, slot)
        has_ended = tree.search.readouts > 0 and selection.is_finished(tree)
        if has_ended and not tree.search.candidates and solver.is_cornered(tree):
            return slot
    return len(trees.search)


@kernel
def _select_leaves(trees: Tree, by_slot: Array, paths: Array) -> None:
    """Gives a leaf to each search that is under way and has none that waits for the network."""
    for slot, leaf in enumerate(by_slot):
        tree = tree_at(trees, slot)
        if leaf.stage == DECIDED:
            back_up_ending(tree, tree.search.leaf, leaf)
            if tree.search.solver:
                solver.prove_ancestors(tree, tree.search.leaf)
            leaf.stage = NO_LEAF
        if leaf.stage == NO_LEAF and _select_new_node(tree):
            describe_leaf(tree, tree.search.leaf, leaf, paths[slot])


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
def describe_leaf(tree: Tree, index: int, leaf: Any, path: Array) -> None:
    """Tells the game where a node is. `path` gets the moves that lead there, the last one first."""
    depth = 0
    while index != ROOT:
        path[depth], index = tree.nodes[index].move, tree.nodes[index].parent
        depth += 1
    leaf.stage, leaf.depth = SELECTED, depth
    leaf.moves_left = tree.search.move_limit - tree.search.move_number - depth


@kernel
def _back_up_leaves(trees: Tree, by_slot: Array, answers: Answers) -> None:
    for slot, leaf in enumerate(by_slot):
        if leaf.stage == ENCODED:
            tree = tree_at(trees, slot)
            back_up_evaluation(tree, tree.search.leaf, leaf, answers)
            leaf.stage = NO_LEAF


@kernel
def back_up_evaluation(tree: Tree, node: int, leaf: Any, answers: Answers) -> None:
    """Gives a node the answers from its leaf's row of the batch."""
    tree.nodes[node].turn, row = leaf.turn, leaf.row
    options = answers.options[row, : leaf.options]
    if leaf.is_chance:
        expand_chance(tree, node, options, answers.probabilities[row])
    else:
        places = answers.places[leaf.mover, leaf.symmetry]
        expand(tree, node, options, answers.policy[row], places)
    back_up(tree, node, float(leaf.result) + float(answers.value[row]), float(answers.score[row]))


@kernel
def back_up_ending(tree: Tree, node: int, leaf: Any) -> None:
    """Gives a node the result of the game, which is decided at its leaf."""
    ending = tree.nodes[node]
    ending.turn, ending.is_final, ending.final_distance = leaf.turn, True, leaf.distance
    ending.final_value, ending.final_score = leaf.result, leaf.score
    back_up(tree, node, float(leaf.result), float(leaf.score))
