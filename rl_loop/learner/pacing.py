"""Keeps training and play in step: it holds back whichever is ahead, by the backlog's count."""

from dual_net.settings import TrainSettings
from dual_net.training.backlog import MOST_STEPS_BEHIND, Backlog
from rl_loop.learner.state import LoopState

FIRST_SHARE = 0.25  # Of the smallest window: training starts when this much has been played.
RESUMING_SHARE = 0.8  # Of the largest backlog: paused actors play again once it has shrunk to this.


def first_positions(settings: TrainSettings) -> int:
    """The positions that the first training step waits for."""
    return max(1, int(FIRST_SHARE * min(settings.min_window, settings.max_window)))


class Pace:
    def __init__(self, state: LoopState) -> None:
        self._state = state
        self._backlog = Backlog(state.work, state.training.step, state.training.samples)
        self._backlog.start_loop(state.store.positions)
        self._backlog.store()

    def may_train(self) -> bool:
        return self._has_first_positions() and self._samples_due() >= self._state.batch_size

    def may_play(self) -> bool:
        share = RESUMING_SHARE if self._state.stopwatch.actors_are_paused else 1
        # The limit counts steps of the first batch size, but leaves room for two of the current.
        first_batch = self._state.settings.training.batch_size
        most = max(MOST_STEPS_BEHIND * first_batch, 2 * self._state.batch_size)
        return not self._has_first_positions() or self._samples_due() < share * most

    def store(self) -> None:
        """Spare play may change the reuse after this, so the steps so far are booked first."""
        self._samples_due()
        self._backlog.store()

    def _has_first_positions(self) -> bool:
        return len(self._state.store.window) >= first_positions(self._state.settings.training)

    def _samples_due(self) -> float:
        state, reuse = self._state, self._state.spare.reuse
        self._backlog.note_training(state.training.samples, reuse)
        return reuse * self._backlog.untrained(state.store.positions)
