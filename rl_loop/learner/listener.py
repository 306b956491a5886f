"""What the learner tells those who only watch: the metrics, the display and the report."""

from dataclasses import dataclass
from typing import Any

from rl_loop.learner.state import LoopState


@dataclass(frozen=True)
class Generation:
    """What is known of a generation only as it ends. The rest is in the `LoopState`."""

    model_figures: dict[str, Any]
    train_costs: dict[str, float] | None
    is_validated: bool
    holdout_costs: dict[str, float] | None  # None also where nothing has been held out yet.
    holdout_positions: int
    positions: int  # Of the whole run, as are the samples.
    samples: int
    seconds: dict[str, float]  # By phase, since the generation before.
    evaluations: int


class Listener:
    """The methods are in the order in which the learner calls them."""

    def __init__(self, state: LoopState) -> None:
        self._state = state

    def on_start(self) -> None:
        """The checkpoint has been restored."""

    def on_tick(self) -> None:
        """Comes before each step, and again and again while the learner waits. It must be quick."""

    def before_storing(self, generation: Generation) -> None:
        """The generation's model is about to be stored."""

    def on_generation(self, generation: Generation) -> None:
        """Its model is stored."""

    def on_finish(self) -> None:
        """All is saved, and the actors have stopped."""

    def close(self) -> None:
        """Comes last, also after an error."""
