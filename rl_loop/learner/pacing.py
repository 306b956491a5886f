"""Keeps training and play in step, at `reuse` samples for each position played."""

from dual_net.settings import TrainSettings
from dual_net.training.backlog import MOST_STEPS_BEHIND

FIRST_SHARE = 0.25  # Of the smallest window: training starts when this much has been played.


def first_positions(settings: TrainSettings) -> int:
    """The positions that the first training step waits for."""
    return max(1, int(FIRST_SHARE * min(settings.min_window, settings.max_window)))


class Pace:
    def __init__(self, settings: TrainSettings, positions: int, samples: int, owed: float) -> None:
        """Of the `positions` played so far, `owed` have yet to be trained on."""
        self._settings, self._reuse = settings, settings.reuse
        self._limit = MOST_STEPS_BEHIND * settings.batch_size
        self._first_positions = first_positions(settings)
        self._paid_positions, self._paid_samples = positions - owed, float(samples)

    def set_reuse(self, reuse: float, positions: int) -> None:
        """It holds for what is played from now on, so the samples that are owed stay owed."""
        due = self._paid_samples + self._reuse * (positions - self._paid_positions)
        self._reuse, self._paid_positions, self._paid_samples = reuse, positions, due

    def _samples_owed(self, positions: int, samples: int) -> float:
        due = self._reuse * (positions - self._paid_positions)
        return due - (samples - self._paid_samples)

    def may_train(self, positions: int, samples: int, window: int) -> bool:
        has_enough = window >= self._first_positions
        return has_enough and self._samples_owed(positions, samples) >= self._settings.batch_size

    def may_play(self, positions: int, samples: int, window: int, playing: bool) -> bool:
        """Players who have been stopped wait until the backlog has shrunk somewhat."""
        limit = self._limit if playing else 0.8 * self._limit
        return window < self._first_positions or self._samples_owed(positions, samples) < limit
