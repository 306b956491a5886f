"""Spends the play that the learner cannot keep up with, so that more cores buy strength.

The surplus is how many times more the actors could play than the learner needs, at the run's own
`reuse` and readouts. It is measured in each generation, and buys a lower reuse and more readouts.
A surplus of 4 becomes twice the games, which halves the reuse, and twice the readouts in each.
"""

import math
from collections.abc import Mapping
from typing import Any, Self

from kosumi_support import machine
from rl_loop.learner.call import Call
from rl_loop.settings import RunSettings

MIN_REUSE = 1.0  # Below it, positions would be played only to be left out of training.
MAX_READOUT_FACTOR = 8.0  # The trees need room for this many times the scheduled readouts.
# Games end in bursts, so one generation's measurement moves the surplus only part of the way.
SMOOTHING = 0.3
MAX_CHANGE = 4.0
# The times are rounded, so actors that were paused throughout can seem to have played this long.
ROUNDING_SECONDS = 0.01


class SparePlay:
    def __init__(
        self,
        reuse: float,
        lowers_reuse: bool,
        raises_readouts: bool,
        actor_cores: int | None = None,
    ) -> None:
        """`actor_cores` is None for a cluster, whose size is not known beforehand."""
        self._usual_reuse = reuse
        self._max_game_factor = max(1.0, reuse / MIN_REUSE) if lowers_reuse else 1.0
        self.max_readout_factor = MAX_READOUT_FACTOR if raises_readouts else 1.0
        self.actor_cores, self.surplus = actor_cores, 1.0

    @classmethod
    def of(cls, settings: RunSettings, call: Call) -> Self:
        """It changes nothing that the user has set."""
        # The surplus is measured by the clock, which differs from run to run.
        spent_on = "none" if call.deterministic else settings.loop.spare_play
        lowers_reuse = spent_on in ("both", "reuse") and "reuse" not in settings.given
        # Only a schedule can be deepened, so readouts stay fixed even if they are the game's.
        is_fixed = settings.play.readouts or settings.given.get("readout_schedule")
        raises_readouts = spent_on in ("both", "search") and not is_fixed
        cores = min(settings.process.core_count(), machine.allowed_cores())
        actor_cores = min(cores, settings.workers.workers or cores) if call.plays_here else None
        return cls(settings.training.reuse, lowers_reuse, raises_readouts, actor_cores)

    def resume(self, recorded: Mapping[str, Any]) -> None:
        """Takes up the surplus of the run's last line of metrics, unless cores have been lost.

        Too high a surplus would starve the learner, and so put off the generation that corrects it.
        """
        before, now = recorded.get("actor_cores"), self.actor_cores
        if before and now and now >= before:
            self.surplus = self._bounded(recorded.get("surplus", 1.0))

    @property
    def reuse(self) -> float:
        return self._usual_reuse / self._game_factor

    @property
    def readout_factor(self) -> float:
        """The factor on the scheduled readouts."""
        return min(self.surplus / self._game_factor, self.max_readout_factor)

    def usual_samples_from(self, positions: int) -> float:
        """The samples that as much play would supply at the run's own reuse and readouts."""
        return positions * self._usual_reuse * self.readout_factor

    @property
    def _game_factor(self) -> float:
        """The factor on the games played. It takes half of the surplus, or more if it must."""
        wanted = max(math.sqrt(self.surplus), self.surplus / self.max_readout_factor)
        return min(wanted, self._max_game_factor)

    def adjust(self, positions: int, samples: int, seconds: Mapping[str, float]) -> None:
        """Takes what a generation has played and trained on, and its time by phase."""
        playing, learning = (seconds["total"] - seconds[idle] for idle in ("paused", "wait"))
        actors_sat_out = not positions and playing < ROUNDING_SECONDS
        if actors_sat_out or min(playing, learning, samples) <= 0:
            return
        supplied, needed = self.reuse * positions / playing, samples / learning
        ratio = min(supplied / needed, MAX_CHANGE)
        self.surplus = self._bounded(self.surplus * (1 + SMOOTHING * (ratio - 1)))

    def _bounded(self, surplus: float) -> float:
        return max(1.0, min(surplus, self._max_game_factor * self.max_readout_factor))
