"""Self-play: a model in, games out."""

import random
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from dual_net.features import AGZ, MAX_KOMI
from dual_net.inference.evaluator import Evaluation, Evaluator
from dual_net.support.types import Array
from selfplay import seeds
from selfplay.actors import training_targets
from selfplay.actors.messages import Assignment, FinishedGame
from selfplay.actors.training_targets import Notes
from selfplay.compiled import kernel, record_type, uniform
from selfplay.games.go import rules
from selfplay.games.go.scoring.area import result_text
from selfplay.games.go.sgf import writer
from selfplay.search import batch, qtransforms, selection
from selfplay.search.batch import Roots, SearchBatch
from selfplay.search.tree import Tree, tree_at

DECIDED_VALUE = 0.9
DECIDED_MOVES = 3  # So many values in a row beyond DECIDED_VALUE, for one side, decide a game.
KOMI_SPREAD = 0.6  # In board widths: the standard deviation of a komi drawn at random.

FREE, STARTING, PLAYING, OVER = range(4)
SLOT = record_type(("state", np.int32), ("holdout", np.bool_), ("id", np.int64))


class Plan(NamedTuple):
    readouts: int
    candidates: int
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
        self._assignment, self._next_number = assignment, next_number
        self.use(evaluator)
        network = evaluator.model.network
        self.searches = SearchBatch(
            network, slots, assignment.settings.most_readouts, temperature=1
        )
        self._slots = np.zeros(self.searches.slots, SLOT)
        self._notes = training_targets.new_notes(self.searches.slots, network.board_size)
        self.under_way, self.network_seconds = 0, 0.0
        self.fill()

    def use(self, evaluator: Evaluator) -> None:
        self._evaluator, settings, model = evaluator, self._assignment.settings, evaluator.model
        readouts = settings.readouts_after(model.samples, model.network.board_size)
        self._plan = Plan(readouts, settings.candidates, settings.decided_share)

    def fill(self) -> None:
        """Starts a game in each free slot, as far as there are numbers."""
        for slot in np.flatnonzero(self._slots["state"] == FREE).tolist():
            if (number := self._next_number()) is None:
                return
            self._start_game(slot, self._assignment.game_id(number))

    def step(self) -> Iterator[FinishedGame]:
        """Evaluates one batch, and yields the games that have ended."""
        if _play_finished_searches(self.searches.roots, self._slots, self._notes, self._plan):
            for slot in np.flatnonzero(self._slots["state"] == OVER).tolist():
                yield self._finished_game(slot)
                self._slots[slot].state = FREE
                self.under_way -= 1
            self.fill()
        self.searches.step(self.evaluate)

    def evaluate(self, planes: Array) -> Evaluation:
        started = time.thread_time()
        answers = self._evaluator(planes)
        self.network_seconds += time.thread_time() - started
        return answers

    def _start_game(self, slot: int, game_id: int) -> None:
        self.under_way += 1
        size, settings = self._evaluator.model.network.board_size, self._assignment.settings
        draw, komi = random.Random(game_id), settings.komi
        sees_komi = self._evaluator.model.network.features != AGZ
        if sees_komi and draw.random() < settings.komi_share:
            komi = max(
                -MAX_KOMI, min(round(2 * draw.gauss(komi, KOMI_SPREAD * size)) / 2, MAX_KOMI)
            )
        self._slots[slot] = (
            STARTING,
            seeds.is_holdout(game_id, self._assignment.holdout_pct),
            game_id,
        )
        self.searches.set_board(slot, rules.new_board(size, komi), game_id, passes_early=False)

    def _finished_game(self, slot: int) -> FinishedGame:
        model, board = self._evaluator.model, self.searches.roots.boards[slot]
        game_id, holdout, komi = int(self._slots[slot].id), self._slots[slot].holdout, board.komi
        notes = Notes(*(array[slot, : board.moves] for array in self._notes))
        rows, lead = training_targets.training_rows(notes, float(komi), model.network)
        about = {"GN": str(game_id), "PB": model.name, "PW": model.name, "RE": result_text(lead)}
        text = writer.write(
            model.network.board_size, komi, writer.alternating(notes.moves.tolist()), about
        )
        return FinishedGame(
            game_id, model.name, bool(holdout), len(notes.moves), np.sign(lead), rows, text
        )


@kernel
def _play_finished_searches(roots: Roots, slots: Array, notes: Notes, plan: Plan) -> bool:
    """Notes and plays each chosen move, and starts on the next. True if a game has ended."""
    any_over = False
    for index, slot in enumerate(slots):
        board, tree = roots.boards[index], tree_at(roots.trees, index)
        if slot.state == PLAYING and selection.is_finished(tree):
            number, move = board.moves, selection.chosen_move(tree)
            notes.moves[index, number] = move
            notes.values[index, number] = board.to_play * qtransforms.improve_policy(tree)
            for other, weight in enumerate(tree.policy):
                notes.policies[index, number, other] = weight
            batch.play(roots, index, move)
            over = board.passes >= 2 or board.moves == rules.move_limit(board.width)
            slot.state = OVER if over else STARTING
            any_over |= over
        if slot.state == STARTING:
            decided = _is_decided(notes.values[index, : board.moves])
            notes.weights[index, board.moves] = _begin_search(tree, plan, decided, slot.holdout)
            slot.state = PLAYING
    return any_over


@kernel
def _is_decided(values: Array) -> bool:
    if len(values) < DECIDED_MOVES:
        return False
    recent = values[-DECIDED_MOVES:]
    return bool(min(recent) > DECIDED_VALUE or max(recent) < -DECIDED_VALUE)


@kernel
def _begin_search(tree: Tree, plan: Plan, decided: bool, holdout: bool) -> float:
    """Returns the position's weight. Most of a decided game is played from the policy alone.

    A holdout game has every position, weighted as training would meet it.
    """
    if decided and not holdout and uniform(tree.search.random) >= plan.decided_share:
        selection.begin(tree, 1, 0)
        return 0.0
    selection.begin(tree, plan.readouts, plan.candidates)
    return max(plan.decided_share, 1e-3) if decided and holdout else 1.0
