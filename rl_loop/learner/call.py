"""What holds for one call of `loop`, and is never stored: its budget, and how it plays."""

from dataclasses import dataclass, fields, replace
from math import inf
from typing import NamedTuple

from dual_net.settings import ProcessSettings
from kosumi_support import checks
from kosumi_support.errors import UserError
from rl_loop.settings import RunSettings
from selfplay.actors.through_ray.ray_cluster import LOCAL

LEAST_MINUTES = 0.001
MOST = 10**15  # Games and steps are counted in 64 bits.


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
            if limit > MOST:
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


@dataclass(frozen=True)
class Call:
    budget: Budget
    deterministic: bool = False
    ray: str | None = None

    def __post_init__(self) -> None:
        if not checks.checked("deterministic", self.deterministic, bool):
            return
        if self.budget.minutes or self.budget.cpu_minutes:
            raise UserError(
                "A run that stops by the clock cannot repeat. With --deterministic, give --games "
                "or --steps in place of minutes."
            )
        if not self.budget.limits():
            raise UserError("--deterministic needs a budget. Give --games or --steps.")

    @property
    def plays_here(self) -> bool:
        """Whether the actors are on this machine, and not on a cluster."""
        return self.ray in (None, LOCAL)

    def process_settings(self, settings: RunSettings) -> ProcessSettings:
        """The run's own, unless this call has to keep to the CPU."""
        if not self.deterministic:
            return settings.process
        if settings.process.seed is None:
            raise UserError("--deterministic needs a --seed, which is what makes two runs alike.")
        if self.ray is not None or settings.process.device == "gpu":
            raise UserError(
                "--deterministic holds on one machine's CPU only. Leave out --ray and --device gpu."
            )
        return replace(settings.process, device="cpu")
