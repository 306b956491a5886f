"""What this process may use: cores, memory and fresh randomness."""

import atexit
import contextlib
import gc
import math
import os
import platform
import re
import secrets
from collections.abc import Iterator
from pathlib import Path

from kosumi_support import cgroups

PROCESSOR_INFO = Path("/proc/cpuinfo")
SEED_BITS = 48  # These survive readers that take every JSON number as a double.


def allowed_cores() -> int:
    """The cores left by the affinity mask and by the quota of a container or a job."""
    affinity = getattr(os, "sched_getaffinity", None)
    cores = len(affinity(0)) if affinity else os.cpu_count() or 1
    return math.ceil(min(cores, cgroups.core_limit()))


def processor_name() -> str:
    """Python's `platform` names only the architecture on Linux."""
    info = PROCESSOR_INFO.read_text() if PROCESSOR_INFO.exists() else ""
    found = re.search(r"^model name\s*: (.+)", info, re.MULTILINE)
    return found[1] if found else platform.processor()


def collect_garbage_seldom() -> None:
    """For Kosumi's own processes. TensorFlow and Numba make millions of small objects as they
    start, and looking for garbage after every 700 of them takes a third of that time.
    """
    gc.set_threshold(100_000)
    # Python would otherwise spend most of a second on taking them apart as it exits.
    atexit.register(gc.freeze)


@contextlib.contextmanager
def making_lasting_objects() -> Iterator[None]:
    """For a large import, among whose objects the garbage collector would search in vain."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if not gc.get_freeze_count():  # A program that has frozen objects wants them to stay so.
            gc.freeze()
            gc.unfreeze()  # This puts them all in the oldest generation, which is seldom searched.
        if was_enabled:
            gc.enable()


def fresh_seed() -> int:
    return secrets.randbits(SEED_BITS)
