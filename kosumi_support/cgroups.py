"""The limits that Linux's control groups put on this process, as containers and SLURM set them.

A limit on a group also holds for all the groups below it. SLURM, for one, limits the job and runs
the process two levels further down. So the lowest limit on the way up to the root counts.
"""

import math
import os
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

PROCESS_INFO = Path("/proc/self")
# Version 2 has `memory.high` too, above which a process is slowed almost to a halt.
MEMORY_FILES = ("memory.max", "memory.high", "memory.limit_in_bytes")
UNIFIED = ""  # Version 2 has one hierarchy for all controllers, and lists it without their names.


def memory_limit() -> float:
    """In bytes. It is infinite if there is none."""
    paths = (group / name for group in _groups("memory") for name in MEMORY_FILES)
    return min((int(text) for text in map(_read, paths) if text.isdecimal()), default=math.inf)


def core_limit() -> float:
    """The quota of processor time, in cores. It is infinite if there is none."""
    return min(map(_quota, _groups("cpu")), default=math.inf)


def _quota(group: Path) -> float:
    version_1 = [_read(group / "cpu.cfs_quota_us"), _read(group / "cpu.cfs_period_us")]
    quota, period = _read(group / "cpu.max").split() or version_1
    return int(quota) / int(period) if quota.isdecimal() else math.inf  # "max" and -1 mean none.


def _groups(controller: str) -> Iterator[Path]:
    """The directories of this process's group and of its ancestors, under both versions."""
    own_groups: dict[str, PurePosixPath] = {}
    for line in _read(PROCESS_INFO / "cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        own_groups |= dict.fromkeys(controllers.split(","), PurePosixPath(path))
    for hierarchy, root, mount_point in _mounts(controller):
        # A container's mount shows only a subtree, which starts at the group `root`.
        own = own_groups.get(hierarchy)
        if own and own.is_relative_to(root):
            below_root = own.relative_to(root)
            yield from (mount_point / group for group in (below_root, *below_root.parents))


def _mounts(controller: str) -> Iterator[tuple[str, str, Path]]:
    """The hierarchy, the root and the mount point of each mount that may have the controller."""
    for line in _read(PROCESS_INFO / "mountinfo").split("\n"):
        mount, _, file_system = line.partition(" - ")
        kind, options = file_system.partition(" ")[0], file_system.rpartition(" ")[2].split(",")
        if kind == "cgroup2" or (kind == "cgroup" and controller in options):
            root, mount_point = map(_unescaped, mount.split(" ")[3:5])
            yield UNIFIED if kind == "cgroup2" else controller, root, Path(mount_point)


def _unescaped(path: str) -> str:
    """The kernel writes a space or a backslash in a mount's path as three octal digits."""
    return re.sub(r"\\([0-7]{3})", lambda digits: chr(int(digits[1], 8)), path)


def _read(path: Path) -> str:
    """A group lacks the files of the controllers that it does not use, and macOS lacks them all."""
    try:
        return os.fsdecode(path.read_bytes()).strip()
    except OSError:
        return ""
