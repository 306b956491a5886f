"""Self-play: a model in, games out."""

import math
import random
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from dual_net.data import serialization
from dual_net.data.schema import NO_MOVE
from dual_net.inference.evaluator import Evaluation, Evaluator
from dual_net.rules import Rules
from kosumi_support.errors import RunError
from kosumi_support.types import Array
from selfplay import seeds
from selfplay.actors import training_targets
from selfplay.actors.messages import Assignment, FinishedGame
from selfplay.actors.training_targets import Notes
from selfplay.compiled import kernel, record_type, uniform
from selfplay.game import contract
from selfplay.game.interface import State
from selfplay.game.transcripts import Transcript
from selfplay.search import alphazero, puct, qtransforms, selection
from selfplay.search.backup import luck_of
from selfplay.search.batch import SearchBatch
from selfplay.search.reuse import descend
from selfplay.search.tree import ROOT, Tree, drawn, option_at, root_policy, root_priors, tree_at
from selfplay.search.tree_size import TREE_BYTES

DECIDED_MOVES = 3  # So many values in a row beyond `decided_value`, for one side, decide a game.
FIRST_NOTES = 256  # The moves of a game that there is room for at first, beyond its opening.

FREE, STARTING, PLAYING = range(3)
SLOT = record_type(
    ("stage", np.int32),
    ("moves", np.int32),
    ("holdout", np.bool_),
    ("id", np.int64),
    ("opening", np.int32),  # So many of the moves were drawn at random.
)


class Plan(NamedTuple):
    readouts: int
    candidates: int  # 0 for AlphaZero's search.
    sampled_moves: int
    decided_value: float
    decided_share: float


class SelfPlay:
    """Games that advance in step. `next_number` gives the number of each new one, or None."""

    def __init__(
        self,
        assignment: Assignment,
        evaluator: Evaluator,
        slots: int,
        next_number: Callable[[], int | None],
    ) -> None:
        self._assignment, self._game, self._next_number = assignment, assignment.game, next_number
        self._readout_factor = 1.0
        self.use(evaluator)
        settings = assignment.settings.suited_to(evaluator.model.network)
        most_readouts = math.ceil(assignment.max_factor * settings.most_readouts)
        # Room for a deeper search must not cost games. It takes no memory until it is used.
        tree_bytes = math.ceil(assignment.max_factor * TREE_BYTES)
        self.searches = SearchBatch(self._game, slots, most_readouts, settings, tree_bytes)
        slots = self.searches.slots
        self._slots, self._notes = (
            np.zeros(slots, SLOT),
            training_targets.new_notes(slots, settings.random_moves + FIRST_NOTES, self._game),
        )
        self._rules: dict[int, Rules] = {}
        # By slot: what the search tells the game, and what the game answers.
        self._moves = np.zeros(slots, np.int64)
        self._to_play, self._has_ended = np.zeros(slots, np.int8), np.zeros(slots, np.bool_)
        self.under_way, self.network_seconds = 0, 0.0
        self.fill()

    def use(self, evaluator: Evaluator) -> None:
        self._evaluator, settings, model = evaluator, self._assignment.settings, evaluator.model
        readouts = settings.readouts_after(
            model.all_samples, model.network.spec, self._readout_factor
        )
        self._plan = Plan(
            readouts,
            settings.candidates if settings.search == "gumbel" else 0,
            min(settings.sampled_moves, self._game.move_limit),
            math.inf if self._game.spec.has_one_player else settings.decided_value,
            settings.decided_share,
        )

    def scale_readouts(self, factor: float) -> None:
        """Searches that begin from now on get this many times the scheduled readouts."""
        self._readout_factor = min(factor, self._assignment.max_factor)
        self.use(self._evaluator)

    def fill(self) -> None:
        """Starts a game in each free slot, as far as there are numbers."""
        for slot in np.flatnonzero(self._slots["stage"] == FREE).tolist():
            if (number := self._next_number()) is None:
                return
            self._start_game(slot, self._assignment.game_id(number))

    def step(self) -> Iterator[FinishedGame]:
        """Evaluates one batch, and yields the games that have ended."""
        with contract.explaining_faults(self._game, self._moves_so_far):
            yield from self._play_moves()
        self.searches.step(self.evaluate)

    def _moves_so_far(self) -> list[list[int]]:
        counts = self._slots["moves"].tolist()
        return [self._notes.moves[slot, :count].tolist() for slot, count in enumerate(counts)]

    def _play_moves(self) -> Iterator[FinishedGame]:
        any_at_limit = self._advance()
        if any_at_limit and self._notes.moves.shape[1] <= self._game.move_limit:
            self._notes = training_targets.with_more_room(self._notes, self._game)
        states, play_moves = self.searches.states, self._game.kernels.play_moves
        any_ended = play_moves(states, self._moves, self._to_play, self._has_ended)
        if any_ended or any_at_limit:
            is_at_limit = self._slots["moves"] == self._game.move_limit
            for slot in np.flatnonzero(self._has_ended | is_at_limit).tolist():
                yield self._finished_game(slot)
                self._free(slot)
            self.fill()

    def evaluate(self, planes: Array) -> Evaluation:
        started = time.thread_time()
        answers = self._evaluator(planes)
        self.network_seconds += time.thread_time() - started
        return answers

    def _advance(self) -> bool:
        trees, slots, notes = self.searches.trees, self._slots, self._notes
        return _choose_moves(trees, slots, notes, self._plan, self._to_play, self._moves)

    def _free(self, slot: int) -> None:
        self._slots[slot], self._has_ended[slot] = (FREE, 0, False, 0, 0), False
        self.searches.stop(slot)
        self.under_way -= 1

    def _start_game(self, slot: int, game_id: int) -> None:
        self.under_way += 1
        game, settings, draw = self._game, self._assignment.settings, random.Random(game_id)
        rules = game.varied_rules(draw) if draw.random() < settings.komi_share else game.rules
        holdout = seeds.is_holdout(game_id, self._assignment.holdout_pct)
        state, opening = self._random_opening(rules, draw.randint(0, settings.random_moves), draw)
        for array in self._notes:
            array[slot, : len(opening)] = 0
        self._notes.moves[slot, : len(opening)] = opening
        self._notes.options[slot, : len(opening)] = NO_MOVE
        self._slots[slot] = STARTING, len(opening), holdout, game_id, len(opening)
        self._rules[slot], self._to_play[slot] = rules, state.to_play
        self.searches.set_state(slot, state, game_id, in_selfplay=True, moves=opening)

    def _random_opening(
        self, rules: Rules, count: int, draw: random.Random
    ) -> tuple[State, list[int]]:
        """Plays up to `count` moves, but stops short of one that would end the game."""
        game, state, moves = self._game, self._game.copy_of_start(rules), list[int]()
        with contract.explaining_faults(game, lambda: [moves]):
            for _ in range(min(count, game.move_limit - 1)):
                move, after = game.random_move(state, draw), game.copy(state)
                game.play(after, move)
                if game.is_over(after):
                    break
                state = after
                moves.append(move)
        return state, moves

    def _finished_game(self, slot: int) -> FinishedGame:
        game, rules, model = self._game, self._rules[slot], self._evaluator.model.name
        _, moves, holdout, game_id, opening = self._slots[slot].item()
        if not (self._has_ended[slot] or game.has_own_move_limit):
            raise RunError(game.never_ends())
        notes = Notes(*(array[slot, :moves] for array in self._notes))
        state = game.copy_of_start(rules)
        rows = training_targets.training_rows(game, state, notes, self._assignment)
        outcome, score = game.result(state), game.score(state)
        played = Transcript(
            notes.moves.tolist(), outcome, (model, model), score, game_id=game_id, opening=opening
        )
        text, ending = game.write_transcript(played, rules), game.transcript_ending
        records = serialization.encode_game(
            rows, game_id, game.spec, holdout, self._shown(rules, notes)
        )
        return FinishedGame(game_id, model, holdout, moves, outcome, rows, records, text, ending)

    def _shown(self, rules: Rules, notes: Notes) -> dict[int, str]:
        """The middle row's position for `inspect`, if the game has a text for it."""
        game, recorded = self._game, np.flatnonzero(notes.weights)
        if (game.has_pieces and not hasattr(game.definition, "write_state")) or not len(recorded):
            return {}
        row, state = len(recorded) // 2, game.copy_of_start(rules)
        game.replay(state, notes.moves[: recorded[row]], np.zeros(recorded[row], bool))
        return {row: game.draw(state)}


@kernel
def _choose_moves(
    trees: Tree, slots: Array, notes: Notes, plan: Plan, to_play: Array, moves: Array
) -> bool:
    """Notes the move of each finished search, leaves it in `moves`, and begins the next search.

    Returns whether any game has filled its notes, as one at the limit on its moves has.
    """
    any_at_limit = False
    for index, slot in enumerate(slots):
        tree, moves[index] = tree_at(trees, index), NO_MOVE
        if slot.stage == PLAYING and selection.is_finished(tree):
            chosen, value = _conclude_search(tree, plan, slot.moves)
            moves[index] = notes.moves[index, slot.moves] = chosen
            notes.values[index, slot.moves] = to_play[index] * value
            luck = luck_of(tree, chosen) if tree.nodes[ROOT].is_chance else 0.0
            notes.luck[index, slot.moves] = to_play[index] * luck
            _note_policy(tree, notes.options[index, slot.moves], notes.policies[index, slot.moves])
            descend(tree, moves[index])
            slot.stage, slot.moves = STARTING, slot.moves + 1
            any_at_limit |= slot.moves == notes.moves.shape[1] - 1
        if slot.stage == STARTING:
            decided = _is_decided(notes.values[index, : slot.moves], plan.decided_value)
            notes.weights[index, slot.moves] = _begin_search(tree, plan, decided, slot.holdout)
            slot.stage = PLAYING
    return any_at_limit


@kernel
def _conclude_search(tree: Tree, plan: Plan, move_number: int) -> tuple[int, float]:
    """Returns the move to play and the root's value, and leaves the target in `tree.policy`."""
    root = tree.nodes[ROOT]
    if root.is_chance:
        outcome = option_at(tree, ROOT, drawn(root_priors(tree), tree.random))
        return outcome, root.value_sum / root.visits
    if plan.candidates:
        return selection.chosen_move(tree), qtransforms.improve_policy(tree)
    value, policy = alphazero.visit_policy(tree), root_policy(tree)
    place = drawn(policy, tree.random) if move_number < plan.sampled_moves else puct.largest(policy)
    return option_at(tree, ROOT, place), value


@kernel
def _note_policy(tree: Tree, options: Array, shares: Array) -> None:
    """If the root has more moves than there is room for, those with the largest shares are kept."""
    options[:], shares[:] = NO_MOVE, 0
    if tree.nodes[ROOT].is_chance:
        return
    policy = root_policy(tree)
    for index in range(min(len(policy), len(shares))):
        place = index if len(policy) <= len(shares) else puct.largest(policy)
        options[index], shares[index] = option_at(tree, ROOT, place), policy[place]
        policy[place] = -1


@kernel
def _is_decided(values: Array, decided_value: float) -> bool:
    if len(values) < DECIDED_MOVES:
        return False
    recent = values[-DECIDED_MOVES:]
    return bool(min(recent) > decided_value or max(recent) < -decided_value)


@kernel
def _begin_search(tree: Tree, plan: Plan, decided: bool, holdout: bool) -> float:
    """Returns the position's weight. Most of a decided game is played from the policy alone.

    A holdout game has every position, weighted as training would meet it.
    """
    if decided and not holdout and uniform(tree.random) >= plan.decided_share:
        selection.begin(tree, 1, 0)
        return 0.0
    selection.begin(tree, plan.readouts, plan.candidates)
    tree.search.is_alphazero = not plan.candidates
    return max(plan.decided_share, 1e-3) if decided and holdout else 1.0
