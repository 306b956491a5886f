"""When a loop stops: the limits that it was given, and what it has spent."""

from dataclasses import dataclass, fields
from math import inf
from typing import NamedTuple

from kosumi_support import checks
from kosumi_support.errors import UserError

LEAST_MINUTES = 0.001
TOTALS = ("games", "steps", "cpu_minutes")
MOST = 10**15  # For the totals, which are counted in 64 bits.


class Spent(NamedTuple):
    """In the order and the units of `Budget`."""

    minutes: float
    generations: float
    games: float
    steps: float
    cpu_minutes: float


@dataclass(frozen=True)
class Budget:
    """The loop stops at the first limit that it reaches."""

    minutes: float | None = None  # These two count from the start of a call,
    generations: int | None = None
    games: int | None = None  # and these three are totals for the run.
    steps: int | None = None
    cpu_minutes: float | None = None

    def __post_init__(self) -> None:
        for name, limit in self.limits().items():
            if name.endswith("minutes"):
                checks.checked(name, limit, float, (LEAST_MINUTES, inf))
            else:
                checks.checked(name, limit, int, (1, inf))
            if limit > MOST and name in TOTALS:
                raise UserError(f"{name} is too large. Leave it out for a run without a limit.")

    @classmethod
    def names(cls) -> list[str]:
        return [field.name for field in fields(cls)]

    def limits(self) -> dict[str, float]:
        return {name: limit for name, limit in vars(self).items() if limit is not None}

    def reached(self, spent: Spent) -> list[str]:
        """The names of the limits that have been reached."""
        return [name for name, limit in self.limits().items() if getattr(spent, name) >= limit]

    def minutes_left(self, at_start: Spent, now: Spent) -> float | None:
        """At the pace of this call so far. None if there is no limit, or no pace yet."""
        estimates = [
            now.minutes * max(0, limit - getattr(now, name)) / gained
            for name, limit in self.limits().items()
            if (gained := getattr(now, name) - getattr(at_start, name)) > 0
        ]
        return min(estimates, default=None)

    def check_repeatable(self) -> None:
        if self.minutes or self.cpu_minutes:
            raise UserError(
                "A run that stops by the clock cannot repeat. With --deterministic, give --games "
                "or --steps in place of minutes."
            )
        if not self.limits():
            raise UserError("--deterministic needs a budget. Give --games or --steps.")
