"""The replay buffer: the window of recent positions that training draws from."""

import threading

import numpy as np

from dual_net.data.schema import Rows, row_type
from dual_net.settings import TrainSettings
from dual_net.spec import GameSpec

SLACK = 1.25  # Old rows are dropped in bulk, when the store is this much larger than the window.


def window_size(positions: int, settings: TrainSettings) -> int:
    """How many of the newest `positions` are trained on (Wu 2019, appendix C)."""
    all_positions = positions + settings.inherited_samples / settings.reuse
    power = settings.window_power
    growth = (max(all_positions / settings.min_window, 1) ** power - 1) / power
    size = settings.min_window * (1 + settings.window_slope * growth)
    return min(positions, int(size), settings.max_window)


class ReplayBuffer:
    """The newest rows, in memory. One thread may draw from them while another adds."""

    def __init__(self, spec: GameSpec) -> None:
        self._store = np.empty(0, row_type(spec))
        self._start = self._end = 0
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return self._end - self._start

    def add(self, rows: Rows, size: int) -> None:
        """Appends `rows`, and then keeps the newest `size`."""
        with self._lock:
            if self._end + len(rows) > len(self._store):
                self._make_room(len(rows))
            self._store[self._end : self._end + len(rows)] = rows
            self._end += len(rows)
            self._start = max(self._start, self._end - size)

    def _make_room(self, count: int) -> None:
        # Bytes move in place and the store grows in place, so there is never a second copy.
        kept = self._store[self._start : self._end].view(np.uint8)
        self._store.view(np.uint8)[: len(kept)] = kept
        self._start, self._end = 0, len(self)
        del kept
        needed = int(SLACK * (self._end + count))
        if needed > len(self._store):
            self._store.resize(needed, refcheck=False)

    def sample(self, count: int, random: np.random.Generator) -> Rows:
        with self._lock:
            return self._store.take(random.integers(self._start, self._end, count))

    def rows(self) -> Rows:
        return self._store[self._start : self._end].copy()
