"""The learner: one long training, between whose steps games arrive and models leave.

Begin with `Learner._loop`, which is the whole loop.
"""

import contextlib
import logging
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from dual_net.data import input_fn
from dual_net.data.schema import Rows
from dual_net.training.training_hook import TrainingHook
from dual_net.training.training_loop import run_training
from kosumi_support.errors import RunError
from rl_loop.learner.actors import Actors
from rl_loop.learner.listener import Generation, Listener
from rl_loop.learner.pacing import Pace, first_positions
from rl_loop.learner.state import LoopState

log = logging.getLogger("kosumi")

WAIT_SECONDS = 0.1


class Learner:
    def __init__(
        self,
        state: LoopState,
        actors: Actors,
        listeners: Sequence[Listener],
        must_stop: Callable[[], bool],
    ) -> None:
        self._state, self._actors, self._listeners = state, actors, listeners
        self._must_stop = must_stop
        self._previous: Generation | None = None  # The last one that this call has made.

    def run(self, on_gpu: bool) -> None:
        """Has the Estimator restore the newest checkpoint, and train as `_loop` says."""
        state = self._state
        spec, batch_size = state.game.spec, state.settings.training.batch_size

        def batches() -> Iterator[Rows]:
            random = np.random.default_rng(state.call_seed)
            while True:
                yield state.store.window.sample(batch_size, random)

        with contextlib.closing(state.publisher):
            run_training(
                state.work,
                lambda: input_fn.batches_of(batches, spec, batch_size),
                self._loop,
                seed=state.call_seed,
                threads=state.learner_threads,
                on_gpu=on_gpu,
            )

    def _loop(self, training: TrainingHook) -> Iterator[None]:
        """This is a generator, so that the Estimator can take its steps in between."""
        self._start(training)
        try:
            while self._before_step():
                yield  # The Estimator takes a training step, or else makes the network grow.
                if self._generation_is_over():
                    self._end_generation()
        except RunError:  # The actors may be lost, but the training so far is sound.
            training.save()
            raise
        self._finish()

    def _start(self, training: TrainingHook) -> None:
        """The checkpoint has been restored, at first or after TensorFlow lost its session."""
        state = self._state
        state.training = training
        self._pace = Pace(state)
        self._published_step = min(state.publisher.newest_step(), training.step)
        for listener in self._listeners:
            listener.on_start()
        # A new run has no model yet, and a run that was killed may be a generation behind.
        if not state.publisher.playing or self._generation_is_over():
            self._end_generation()

    def _before_step(self) -> bool:
        """Takes games in until there are enough for a step. Returns False if the run is to end."""
        timeout = 0.0
        while not self._must_stop():
            if self._limits_reached() and not self._lacks_final_validation():
                break
            self._actors.collect_games(timeout)
            for listener in self._listeners:
                listener.on_tick()
            may_train = self._pace.may_train()
            self._actors.let_play(self._pace.may_play(), may_train)
            if may_train:
                return True
            timeout = WAIT_SECONDS
        return False

    def _end_generation(self) -> None:
        """Saves a checkpoint, and makes from it the model that plays next."""
        state, publisher, training = self._state, self._state.publisher, self._state.training
        self._actors.flush_games()
        snapshot = training.save()
        candidate = publisher.prepare(snapshot, self._must_stop)
        if candidate is None:  # Its gating match was cut short.
            return
        self._published_step = training.step
        is_validated = publisher.is_validation_due or bool(self._limits_reached())
        holdout, window = state.store.holdout_rows(), state.store.window
        holdout_costs = publisher.validate(snapshot, holdout, window) if is_validated else None
        seconds, evaluations = state.lap()
        generation = Generation(
            model_figures=candidate.figures,
            train_costs=training.costs.take() or None,
            is_validated=is_validated,
            holdout_costs=holdout_costs,
            holdout_positions=len(holdout),
            positions=state.store.positions,
            samples=training.samples,
            seconds=seconds,
            evaluations=evaluations,
        )
        for listener in self._listeners:
            listener.before_storing(generation)
        publisher.store(candidate.model)
        for listener in self._listeners:
            listener.on_generation(generation)

        self._pace.store()
        if previous := self._previous:  # The first generation's time includes the start.
            played = generation.positions - previous.positions
            state.spare.adjust(played, generation.samples - previous.samples, seconds)
        self._previous = generation
        self._actors.broadcast_model()

    def _finish(self) -> None:
        state = self._state
        if not self._must_stop():
            limit = self._limits_reached()[0]
            if state.training.step > self._published_step:
                self._end_generation()
            log.info("The run has reached its limit of --%s.", limit)
        state.training.save()
        self._pace.store()
        self._actors.close()
        for listener in self._listeners:
            listener.on_finish()
        needed = first_positions(state.settings.training)
        if not state.training.step and len(state.store.window) < needed:
            log.warning(
                "The run ended before its first training step, which needs %s positions. "
                "Let it play more, or lower --min_window.",
                f"{needed:,}",
            )

    def _generation_is_over(self) -> bool:
        end = self._state.settings.loop.generation_end(self._published_step)
        return self._state.training.step >= end

    def _limits_reached(self) -> list[str]:
        """Their names. --games counts as reached only once no step is due for those games."""
        reached = self._state.call.budget.reached(self._state.spent())
        return [name for name in reached if not (name == "games" and self._pace.may_train())]

    def _lacks_final_validation(self) -> bool:
        """A run should end with a validated model. One more step makes another, which will be."""
        has_just_published = self._state.training.step == self._published_step
        was_validated = self._previous is None or self._previous.is_validated
        return has_just_published and not was_validated and self._actors.have_games_left
