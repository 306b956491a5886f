"""A player's clock and the time that it allows for a move."""

import math
from dataclasses import dataclass

LAG_SECONDS = 0.2  # Left for the controller and the network between.
USED_SHARE = 0.85
MOST_SHARE = 0.5  # Of a chess clock, for one move.


@dataclass
class Clock:
    """Main time and then Canadian byo-yomi, which is what GTP has."""

    main_time: float = 0.0
    period: float = 1.0  # With no stones to it, a period means that there is no limit.
    period_stones: int = 0

    def __post_init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        is_unlimited = self.period > 0 and self.period_stones == 0
        self.set_left(math.inf if is_unlimited else self.main_time, 0)

    def set_left(self, seconds: float, stones: int) -> None:
        """No stones means main time."""
        self._seconds, self._stones = seconds, stones
        if stones == 0 and seconds <= 0 and self.period_stones:
            self._seconds, self._stones = self.period + seconds, self.period_stones

    def spend(self, seconds: float) -> None:
        if self._stones == 1:
            self.set_left(self.period, self.period_stones)
        else:
            self.set_left(self._seconds - seconds, max(self._stones - 1, 0))

    def allowance(self, moves_to_come: int) -> float:
        seconds = self._seconds / (self._stones or moves_to_come)
        if self.period_stones and not self._stones:
            seconds = max(seconds, self.period / self.period_stones)
        return max(0.0, USED_SHARE * seconds - LAG_SECONDS)


class JapaneseClock(Clock):
    """Byo-yomi with a period for each move. It never plans to use up a period."""

    def set_left(self, seconds: float, stones: int) -> None:
        """KGS gives the number of periods left in place of the stones."""
        super().set_left(seconds, min(stones, 1))


class FischerClock(Clock):
    """Main time, to which each move adds an increment, as in chess."""

    def __init__(self, seconds: float, increment: float) -> None:
        super().__init__(seconds, period=0)
        self._increment = increment

    def allowance(self, moves_to_come: int) -> float:
        """The lag is kept in reserve once. Taken from each move, it would leave blitz no time."""
        usable = max(0.0, self._seconds - 2 * LAG_SECONDS)
        return min(USED_SHARE * (usable / moves_to_come + self._increment), MOST_SHARE * usable)
