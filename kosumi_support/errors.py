"""The three ways a command ends early. The command line gives each its exit status."""

import signal

SAVED = "Finished work is saved."
DISK_ADVICE = (
    "Make room on the disk, or make it writable, and run the same command again. "
    "What was saved before is intact."
)


class UserError(ValueError):
    """A mistake in what was asked for. The message names the cause and the way out."""


class RunError(RuntimeError):
    """A failure while working, such as a worker that died or a loss that diverged."""


class Interrupted(KeyboardInterrupt):
    """SIGINT or SIGTERM ended the command, after it had saved its work."""

    def __init__(self, signal_number: int = signal.SIGINT, note: str = SAVED) -> None:
        super().__init__(signal.Signals(signal_number).name)
        self.signal_number, self.note = signal_number, note
