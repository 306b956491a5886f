"""What happens when TensorFlow loses its session, as when a parameter server restarts.

TensorFlow would start a new one by itself: in silence, deaf to signals, and without end. So its
errors are turned into one that it does not know, which leaves `Estimator.train`.
"""

import logging
import threading
from typing import Any

from kosumi_support.errors import RunError
from kosumi_support.tf import tf

log = logging.getLogger("kosumi")

CLOSING_SECONDS = 3
MOST_IN_A_ROW = 3  # Recoveries from one and the same checkpoint.


class SessionLost(Exception):
    pass


TRANSIENT_ERRORS = (
    tf.errors.AbortedError,
    tf.errors.UnavailableError,
    tf.errors.DeadlineExceededError,
)
LOST_SESSION_ERRORS = (SessionLost, *TRANSIENT_ERRORS)


def take_over(session: Any) -> None:
    """Has `session` raise `SessionLost` where TensorFlow would recover. No hook sees an error."""
    run, closer = session.run, threading.Thread(target=session.close, daemon=True)

    def close_or_give_up() -> None:
        """Closing waits for the parameter servers, and one of them may never come back."""
        if closer.ident is None:
            closer.start()
            closer.join(CLOSING_SECONDS)  # Python aborts if it exits just as the thread returns.

    def run_or_leave(*arguments: Any, **keywords: Any) -> Any:
        try:
            return run(*arguments, **keywords)
        except TRANSIENT_ERRORS as error:
            session.close = close_or_give_up
            raise SessionLost(type(error).__name__) from error

    session.run = run_or_leave


class Recoveries:
    """Says each recovery aloud, and gives up on those that get nowhere."""

    def __init__(self) -> None:
        self._checkpoint_step, self._in_a_row = -1, 0

    def note(self, error: Exception, step: int, checkpoint_step: int) -> None:
        cause = str(error) if isinstance(error, SessionLost) else type(error).__name__
        self._in_a_row = self._in_a_row + 1 if checkpoint_step == self._checkpoint_step else 1
        self._checkpoint_step = checkpoint_step
        if self._in_a_row > MOST_IN_A_ROW:
            raise RunError(
                f"TensorFlow lost its session ({cause}) {self._in_a_row} times in a row, so "
                f"training gives up. The checkpoint of step {checkpoint_step} is intact, and the "
                "same command goes on from it."
            )
        log.warning(
            "TensorFlow lost its session at step %d (%s). Training goes on from the newest "
            "checkpoint, that of step %d.",
            *(step, cause, checkpoint_step),
        )
