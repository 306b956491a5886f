"""Keeps training and play in step, at `reuse` samples for each position played."""

from dual_net.settings import TrainSettings

BACKLOG_STEPS = 150  # How far training may fall behind before the players wait.
FIRST_SHARE = 0.25  # Of the smallest window: training starts when this much has been played.


class Pace:
    def __init__(self, settings: TrainSettings, positions: int, samples: int) -> None:
        self._settings = settings
        self._limit = BACKLOG_STEPS * settings.batch_size
        self._first_positions = max(1, FIRST_SHARE * min(settings.min_window, settings.max_window))
        # A resumed run does not make up for its past, which may have had another ratio.
        backlog = settings.reuse * positions - samples
        self._forgiven = backlog - min(max(backlog, 0), self._limit)

    def _backlog(self, positions: int, samples: int) -> float:
        return self._settings.reuse * positions - samples - self._forgiven

    def may_train(self, positions: int, samples: int, window: int) -> bool:
        has_enough = window >= self._first_positions
        return has_enough and self._backlog(positions, samples) >= self._settings.batch_size

    def may_play(self, positions: int, samples: int, window: int, playing: bool) -> bool:
        """Players who have been stopped wait until the backlog has shrunk somewhat."""
        limit = self._limit if playing else 0.8 * self._limit
        return window < self._first_positions or self._backlog(positions, samples) < limit
