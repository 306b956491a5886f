"""Where the loop's time goes, and which side holds the other up."""

import contextlib
import time
from collections.abc import Iterator, Mapping

IN_TURN = ("train", "wait", "records")  # The other phases of the learner run beside these.
LEARNER_PHASES = (*IN_TURN, "checkpoint", "export", "validation", "gate")
IDLE_SHARE = 0.1  # A side that is idle for less of the time is not held up.


class Clock:
    """The time since a call began."""

    def __init__(self) -> None:
        self._started, self._cpu_started = time.monotonic(), time.process_time()

    def seconds(self) -> float:
        return time.monotonic() - self._started

    def cpu_seconds(self) -> float:
        """Of this process alone."""
        return time.process_time() - self._cpu_started


class Stopwatch:
    """Seconds by phase, in laps of one generation."""

    def __init__(self) -> None:
        self.totals = dict.fromkeys((*LEARNER_PHASES, "paused", "report"), 0.0)
        self._at_last_lap: dict[str, float] = {}
        self._looked_at, self.actors_are_paused = time.monotonic(), False

    @contextlib.contextmanager
    def timing(self, phase: str) -> Iterator[None]:
        started = time.monotonic()
        yield
        self.totals[phase] += time.monotonic() - started

    def note_actors(self, are_paused: bool) -> None:
        """Says whether the actors are paused from now on."""
        self._count_pause()
        self.actors_are_paused = are_paused

    def _count_pause(self) -> None:
        """Adds the time since the last count, if the actors have been paused for it."""
        before, self._looked_at = self._looked_at, time.monotonic()
        self.totals["paused"] += self.actors_are_paused * (self._looked_at - before)

    def lap(self, **counted_elsewhere: float) -> dict[str, float]:
        """How much each total has grown since the last lap."""
        self._count_pause()  # A pause that is still going on belongs partly to this lap.
        before, self._at_last_lap = self._at_last_lap, self.totals | counted_elsewhere
        return {name: round(t - before.get(name, 0), 3) for name, t in self._at_last_lap.items()}


def bottleneck(seconds: Mapping[str, float]) -> tuple[str, str]:
    """`selfplay`, `training` or `neither`, and the same in words."""
    waited, paused = (seconds[name] / max(seconds["total"], 1e-9) for name in ("wait", "paused"))
    if max(waited, paused) < IDLE_SHARE:
        return "neither", "neither side"
    if waited > paused:
        return "selfplay", f"self-play (the learner waits {waited:.0%} of the time)"
    return "training", f"training (the actors wait {paused:.0%} of the time)"
