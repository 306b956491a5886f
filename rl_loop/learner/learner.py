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
from rl_loop.learner.publishing import Candidate, Order
from rl_loop.learner.state import LoopState

log = logging.getLogger("kosumi")

WAIT_SECONDS = 0.1
WINDOW_ROWS = 1024  # Those on which the loss is measured beside that on the holdout.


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

    def run(self) -> None:
        """Has the Estimator restore the newest checkpoint, and train as `_loop` says."""
        state, hardware = self._state, self._state.cores.hardware
        random = np.random.default_rng(state.call_seed)

        def batches(size: int) -> input_fn.Dataset | input_fn.Batch:
            def drawn() -> Iterator[Rows]:
                while True:
                    yield state.store.window.sample(size, random)

            as_input = input_fn.dataset_of if hardware.draws_ahead else input_fn.batches_of
            return as_input(drawn, state.game.spec, size)

        with contextlib.closing(state.publisher):
            run_training(
                state.work,
                batches,
                self._loop,
                seed=state.call_seed,
                hardware=hardware,
                settings_at=lambda samples: state.batches.at(samples).training,
            )

    def _loop(self, training: TrainingHook) -> Iterator[None]:
        """This is a generator, so that the Estimator can take its steps in between."""
        self._start(training)
        try:
            while self._before_step():
                yield  # The Estimator takes a step, or else makes the network or the batch grow.
                if self._generation_is_over():
                    self._end_generation()
        except RunError:  # The actors may be lost, but the training so far is sound.
            training.save()
            self._take_model(wait=True)
            raise
        self._finish()

    def _start(self, training: TrainingHook) -> None:
        """The checkpoint has been restored, at first or after TensorFlow lost its session."""
        state = self._state
        state.training = training
        self._pace = Pace(state)
        self._take_model(wait=True)
        self._begin_generation(
            *min(state.publisher.newest_counts(), (training.step, training.samples))
        )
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
            self._take_model(wait=False)
            self._actors.collect_games(timeout)
            for listener in self._listeners:
                listener.on_tick()
            may_train = self._pace.may_train()
            self._actors.let_play(self._pace.may_play(), may_train)
            if may_train:
                return True
            timeout = WAIT_SECONDS
        return False

    def _begin_generation(self, step: int, samples: int) -> None:
        """After a model with these counts."""
        self._published_step, self._published_samples = step, samples
        self._state.cores.divide(self._state.batch_size)

    def _generation_is_over(self) -> bool:
        training, before = self._state.training, self._published_samples
        settings = self._state.batches.at(training.samples)
        batch_size = settings.training.batch_size
        steps = settings.loop.steps_in_generation(before, batch_size)
        return training.samples - before >= steps * batch_size

    def _end_generation(self) -> None:
        """Has a checkpoint saved and the next model made from it, both beside the next steps."""
        state, publisher, training = self._state, self._state.publisher, self._state.training
        self._take_model(wait=True)
        self._actors.flush_games()
        snapshot, holdout = training.start_saving(), state.store.holdout_rows()
        publisher.generation += 1
        seconds, evaluations = state.lap()
        generation = Generation(
            train_costs=training.costs.take() or None,
            is_validated=publisher.is_validation_due or bool(self._limits_reached()),
            holdout_positions=len(holdout),
            positions=state.store.positions,
            samples=training.samples,
            seconds=seconds,
            evaluations=evaluations,
        )
        for listener in self._listeners:
            listener.on_generation(generation)
        validation, window = None, state.store.window
        if generation.is_validated and len(holdout) and len(window):
            validation = holdout, window.sample(WINDOW_ROWS, np.random.default_rng(snapshot.step))
        order = Order(snapshot, training.writing, validation)
        publisher.start(order, self._before_storing, self._must_stop)

        self._pace.store()
        self._balance(generation)
        self._begin_generation(training.step, training.samples)
        # A run repeats only if each model reaches the actors at the same step.
        self._take_model(wait=state.call.deterministic or not publisher.playing)

    def _before_storing(self, candidate: Candidate) -> None:
        for listener in self._listeners:
            listener.before_storing(candidate)

    def _take_model(self, wait: bool) -> None:
        """Sends the publisher's newest model to the actors, if there is one that they lack."""
        if candidate := self._state.publisher.take(wait):
            for listener in self._listeners:
                listener.on_published(candidate)
            self._actors.broadcast_model()

    def _balance(self, generation: Generation) -> None:
        """Measures both sides, for the split of the cores and for what the actors have to spare."""
        spare, previous, self._previous = self._state.spare, self._previous, generation
        if previous:  # The first generation's time includes the start.
            played = generation.positions - previous.positions
            samples, seconds = generation.samples - previous.samples, generation.seconds
            self._state.cores.measure(samples, spare.usual_samples_from(played), seconds)
            spare.adjust(played, samples, seconds)

    def _finish(self) -> None:
        state = self._state
        if not self._must_stop():
            limit = self._limits_reached()[0]
            if state.training.step > self._published_step:
                self._end_generation()
            log.info("The run has reached its limit of --%s.", limit)
        state.training.save()
        self._take_model(wait=True)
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

    def _limits_reached(self) -> list[str]:
        """Their names. --games counts as reached only once no step is due for those games."""
        reached = self._state.call.budget.reached(self._state.spent())
        return [name for name in reached if not (name == "games" and self._pace.may_train())]

    def _lacks_final_validation(self) -> bool:
        """A run should end with a validated model. One more step makes another, which will be."""
        has_just_published = self._state.training.step == self._published_step
        was_validated = self._previous is None or self._previous.is_validated
        return has_just_published and not was_validated and self._actors.have_games_left
