"""Spends the play that the learner cannot keep up with, so that more cores buy strength.

The surplus is how many times more the actors could play than the learner needs, at the run's own
`reuse` and readouts. It is measured in each generation, and buys a lower reuse and a deeper search.
"""

import math
from collections.abc import Mapping
from typing import Any

from dual_net.settings import TrainSettings
from rl_loop.settings import LoopSettings

LEAST_REUSE = 1.0  # Below it, positions would be played only to be left out of training.
MOST_DEPTH = 8.0  # The trees need room for this many times the scheduled readouts.
# Games end in bursts, so one generation's measurement moves the surplus only part of the way.
GAIN = 0.3
MOST_RATIO = 4.0
# The times are rounded, so actors that were paused throughout can seem to have played this long.
ROUNDING_SECONDS = 0.01

# By the value of `spare_play`: whether it lowers the reuse, and whether it deepens the search.
USES = {
    "both": (True, True),
    "reuse": (True, False),
    "search": (False, True),
    "none": (False, False),
}


def to_store(values: Mapping[str, Any], asked: Mapping[str, Any], usual: Mapping[str, Any]) -> str:
    """The `spare_play` that the run stores. `usual` has the defaults for its game.

    A setting that was asked for at its default would look unset in the next call. So the stored
    choice leaves out whatever would change such a setting.
    """
    given = {name for name in asked if values.get(name) is not None}
    return _without(values, {name for name in given if values[name] == usual.get(name)})


def to_use(values: Mapping[str, Any], usual: Mapping[str, Any]) -> str:
    """The stored `spare_play`, less what would change a setting that differs from its default."""
    given = {name for name, value in values.items() if value is not None}
    own = {name for name in given if values[name] != usual.get(name)}
    # Only a schedule can be deepened, so readouts stay fixed even if they are the game's default.
    return _without(values, own | given & {"readouts"})


def _without(values: Mapping[str, Any], fixed: set[str]) -> str:
    lowers_reuse, deepens = USES[LoopSettings.pick(values).spare_play]
    allowed = (
        lowers_reuse and "reuse" not in fixed,
        deepens and not fixed & {"readouts", "readout_schedule"},
    )
    return next(name for name, uses in USES.items() if uses == allowed)


class SparePlay:
    def __init__(
        self, spent_on: str, training: TrainSettings, actor_cores: int | None = None
    ) -> None:
        """`actor_cores` is None for a cluster, whose size is not known beforehand."""
        lowers_reuse, deepens = USES[spent_on]
        self._usual_reuse = training.reuse
        self._most_freshness = max(1.0, training.reuse / LEAST_REUSE) if lowers_reuse else 1.0
        self.most_depth = MOST_DEPTH if deepens else 1.0
        self.actor_cores, self.surplus = actor_cores, 1.0

    def resume(self, recorded: Mapping[str, Any]) -> None:
        """Takes up the surplus of the run's last line of metrics, unless cores have been lost.

        Too high a surplus would starve the learner, and so put off the generation that corrects it.
        """
        before, now = recorded.get("actor_cores"), self.actor_cores
        if before and now and now >= before:
            self.surplus = self._bounded(recorded.get("surplus", 1.0))

    @property
    def reuse(self) -> float:
        return self._usual_reuse / self._freshness

    @property
    def depth(self) -> float:
        """The factor on the scheduled readouts."""
        return min(self.surplus / self._freshness, self.most_depth)

    @property
    def _freshness(self) -> float:
        """The factor on the games played. It takes half of the surplus, or more if it must."""
        wanted = max(math.sqrt(self.surplus), self.surplus / self.most_depth)
        return min(wanted, self._most_freshness)

    def adjust(self, positions: int, samples: int, seconds: Mapping[str, float]) -> None:
        """Takes what a generation has played and trained on, and its time by phase."""
        playing, learning = (seconds["total"] - seconds[idle] for idle in ("paused", "wait"))
        actors_sat_out = not positions and playing < ROUNDING_SECONDS
        if actors_sat_out or min(playing, learning, samples) <= 0:
            return
        supplied, needed = self.reuse * positions / playing, samples / learning
        ratio = min(supplied / needed, MOST_RATIO)
        self.surplus = self._bounded(self.surplus * (1 + GAIN * (ratio - 1)))

    def _bounded(self, surplus: float) -> float:
        return max(1.0, min(surplus, self._most_freshness * self.most_depth))
