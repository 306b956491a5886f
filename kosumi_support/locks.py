"""Lets one process at a time write to a directory, on file systems with and without `flock`.

`filelock.FileLock` would choose between the two kinds of lock itself. But without `flock` it never
frees the lock of a process that was killed on another host, which is how a cluster ends a job. It
also takes the empty file that `flock` leaves behind for a lock that is held.
"""

import contextlib
import errno
import fcntl
import logging
import os
import signal
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from kosumi_support.errors import UserError

if TYPE_CHECKING:
    import filelock

log = logging.getLogger("kosumi")

LOCK_NAME, LEASE_NAME = ".lock", ".lease"
NO_FLOCK = (errno.ENOSYS, errno.ENOLCK, errno.ENOTSUP, errno.EOPNOTSUPP)
# A lease that has not been renewed for this long is free. All releases have to agree on it.
LEASE_SECONDS = 20.0
RENEWALS_PER_LEASE = 10


@contextlib.contextmanager
def exclusive(directory: Path) -> Iterator[None]:
    """Refuses a second holder. A process that has died holds nothing."""
    with contextlib.ExitStack() as held:
        lock = held.enter_context((directory / LOCK_NAME).open("a"))
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise _second_writer(directory) from None
        except OSError as error:
            if error.errno not in NO_FLOCK:
                raise
            held.enter_context(_lease(directory))
        yield


def _lease(directory: Path) -> contextlib.AbstractContextManager[object]:
    """A file that its holder keeps touching. Only waiting tells a dead holder on another host."""
    import filelock  # Not at the top, since most file systems do without it.

    lease = filelock.SoftFileLease(
        directory / LEASE_NAME,
        lease_duration=LEASE_SECONDS,
        heartbeat_interval=LEASE_SECONDS / RENEWALS_PER_LEASE,
        on_compromise=_give_way,
    )
    with contextlib.suppress(filelock.Timeout):
        return lease.acquire(blocking=False)
    patience = 1.25 * LEASE_SECONDS
    log.info("%s is locked. Waiting up to %.0f s to see if its writer lives.", directory, patience)
    try:
        return lease.acquire(timeout=patience)
    except filelock.Timeout:
        raise _second_writer(directory) from None


def _give_way(loss: "filelock.LeaseCompromise") -> None:
    """A process that was suspended looked dead, so another may have taken its place."""
    if loss.reason != "refresh-failed":  # That is a stalled file system, which stalls rivals too.
        log.error("This process has lost its lock %s, and so it stops.", loss.lock_file)
        os.kill(os.getpid(), signal.SIGTERM)


def _second_writer(directory: Path) -> UserError:
    return UserError(
        f"Another process is writing to {directory}. Stop it, or use another directory."
    )
