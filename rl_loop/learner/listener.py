"""What the learner tells those who only watch: the metrics, the display and the report."""

from dataclasses import dataclass

from rl_loop.learner.publishing import Candidate
from rl_loop.learner.state import LoopState


@dataclass(frozen=True)
class Generation:
    """What is known of a generation only as its training ends. The rest is in the `LoopState`."""

    train_costs: dict[str, float] | None
    is_validated: bool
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

    def on_generation(self, generation: Generation) -> None:
        """A generation's training has ended. Its model is made beside the next one's steps."""

    def before_storing(self, candidate: Candidate) -> None:
        """Its model is about to be stored. This alone is called in the publisher's thread."""

    def on_published(self, candidate: Candidate) -> None:
        """Its model is stored."""

    def on_finish(self) -> None:
        """All is saved, and the actors have stopped."""

    def close(self) -> None:
        """Comes last, also after an error."""
