"""Judges whether a run overfits, from its losses on training and on holdout games."""

import math
from statistics import fmean, stdev
from typing import NamedTuple

from dual_net.steps.validator import RECENT_ROWS
from rl_loop.reports.history import RunHistory
from rl_loop.run.generation_log import Line
from selfplay.matches import students_t

LEAST_VALIDATIONS = 3
RECENT_VALIDATIONS = 5, 20  # The newer half of them counts, within these bounds.
OVERFITTING_GAP = 0.15


class Gap(NamedTuple):
    """The share by which the holdout loss exceeds the training loss."""

    share: float
    margin: float  # Half of its 95% interval. A small game's holdout has only a few games.

    @property
    def is_large(self) -> bool:
        return self.share > OVERFITTING_GAP

    @property
    def is_overfitting(self) -> bool:
        return self.is_large and self.share > self.margin


def validations(history: RunHistory) -> list[Line]:
    """The recent lines that have both losses, on games of the same age."""
    holdout_share = history.settings.loop.holdout_pct
    lines = [line for line in history.lines if line["holdout"] and line["train"]]
    fewest, most = RECENT_VALIDATIONS
    recent = lines[-min(max(len(lines) // 2, fewest), most) :]
    return [line for line in recent if _is_of_one_age(line, holdout_share)]


def _is_of_one_age(line: Line, holdout_share: float) -> bool:
    """A line that does not count its holdout had the newest RECENT_ROWS, however old they were."""
    if "holdout_positions" in line:
        return True
    held_out_with_window = line["window"] * holdout_share / (1 - holdout_share)
    return bool(held_out_with_window >= RECENT_ROWS)


def gap(history: RunHistory) -> Gap | None:
    lines = validations(history)
    if len(lines) < LEAST_VALIDATIONS:
        return None
    # Lines from before `window_loss` was measured have only training's own mean.
    trained = [line["holdout"].get("window_loss", line["train"]["loss"]) for line in lines]
    held_out, scale = [line["holdout"]["loss"] for line in lines], max(fmean(trained), 1e-9)
    gaps = [(unseen - seen) / scale for unseen, seen in zip(held_out, trained, strict=True)]
    error = stdev(gaps) / math.sqrt(len(gaps))
    return Gap(fmean(gaps), students_t.quantile(0.975, len(gaps) - 1) * error)
