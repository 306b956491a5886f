"""Players' strengths with their errors, and what a strength is measured in."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from dual_net.spec import GameSpec
from kosumi_support.types import Array
from selfplay.matches.statistics import ELO_PER_LOGIT, Z_95, Interval, return_text

SAMPLES = 4000


class Measure(NamedTuple):
    name: str  # As a sentence has it.
    key: str  # That of a strength, in a result or a table,
    gain_key: str  # and that of the difference between two.
    scale: float  # For each unit of a `Fit`.

    @property
    def heading(self) -> str:
        return self.name[0].upper() + self.name[1:]

    def text(self, value: float, sign: str = "") -> str:
        return f"{value:{sign}.0f}" if self == ELO else return_text(value, sign)

    def gain_text(self, value: float) -> str:
        return self.text(value, "+") + (" Elo" if self == ELO else " in the mean return")

    def range_text(self, low: float, high: float, sign: str = "+") -> str:
        return f"{self.text(low, sign)} to {self.text(high, sign)}"

    def gain_in(self, result: Any) -> list[Any]:
        """A result's gain and the ends of its interval, of which any may be None."""
        return [getattr(result, key) for key in keys_of(self.gain_key)]

    def own_keys(self, keys: Iterable[str]) -> list[str]:
        """Without those that belong to the other measure."""
        other = RETURN if self == ELO else ELO
        return [key for key in keys if not key.startswith((other.key, other.gain_key))]


ELO = Measure("Elo", "elo", "elo", ELO_PER_LOGIT)
RETURN = Measure("mean return", "mean_return", "return_gain", 1.0)
MEASURES = {measure.key: measure for measure in (ELO, RETURN)}


def measure_of(spec: GameSpec) -> Measure:
    return RETURN if spec.has_one_player else ELO


def keys_of(key: str) -> tuple[str, str, str]:
    """Those of a figure and of the ends of its interval."""
    return key, f"{key}_low", f"{key}_high"


def as_fields(key: str, figures: Iterable[float | None]) -> dict[str, Any]:
    return dict(zip(keys_of(key), figures, strict=True))


class Fit(NamedTuple):
    """A normal approximation to the strengths: logits, or mean returns."""

    mean: Array
    covariance: Array
    measure: Measure = ELO

    def variance(self, a: int, b: int | None) -> float:
        """Of the difference between two players, or of one alone."""
        if b is None:
            return float(self.covariance[a, a])
        return max(0.0, self.covariance[a, a] + self.covariance[b, b] - 2 * self.covariance[a, b])

    def interval(self, player: int, zero: int | None) -> Interval:
        """A mean return needs no player to be its zero."""
        scale = self.measure.scale
        gap = float(self.mean[player] - (0 if zero is None else self.mean[zero])) * scale
        margin = Z_95 * self.variance(player, zero) ** 0.5 * scale
        return Interval(gap, gap - margin, gap + margin)

    def chances_of_being_best(self, players: list[int]) -> Array:
        random = np.random.default_rng(0)
        draws = random.multivariate_normal(
            self.mean, self.covariance, SAMPLES, check_valid="ignore"
        )
        return np.bincount(draws[:, players].argmax(axis=1), minlength=len(players)) / SAMPLES
