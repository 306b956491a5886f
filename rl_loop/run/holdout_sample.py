"""The holdout positions that validation measures: those of the same age as the training window."""

import numpy as np

from dual_net.data import schema
from dual_net.data.schema import Rows
from dual_net.spec import GameSpec
from dual_net.steps.validator import RECENT_ROWS
from kosumi_support.types import Array


class HoldoutSample:
    """An even sample, of up to RECENT_ROWS, of what was held out while the window was played.

    Older games come from weaker play, on which a network has a high loss whether or not it
    overfits. A position's place is the number of training positions that were played before it.
    """

    def __init__(self, spec: GameSpec) -> None:
        self._parts = [(schema.blank_rows(0, spec), np.empty(0), np.empty(0))]
        self._count = 0
        # Each position draws a random key, and stays if that is below a limit that only falls.
        self._random, self._limit = np.random.default_rng(0), 1.0

    def add(self, rows: Rows, places: Array, window_start: int) -> None:
        keys = self._random.random(len(rows))
        stays = keys < self._limit
        self._parts.append((rows[stays], places[stays], keys[stays]))
        self._count += int(stays.sum())
        if self._count > 2 * RECENT_ROWS:
            self.rows(window_start)

    def rows(self, window_start: int) -> Rows:
        """Also drops the positions that are too old or too many."""
        parts, all_places, all_keys = zip(*self._parts, strict=True)
        places, keys = np.concatenate(all_places), np.concatenate(all_keys)
        is_recent = places >= window_start
        if is_recent.sum() > RECENT_ROWS:
            self._limit = np.sort(keys[is_recent])[RECENT_ROWS]
        stays = is_recent & (keys < self._limit)
        rows: Rows = schema.join(parts)[stays]
        self._parts, self._count = [(rows, places[stays], keys[stays])], len(rows)
        return rows
