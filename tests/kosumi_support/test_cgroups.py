"""The limits of containers and jobs, on trees of files that stand in for the kernel's."""

import math
import os
from types import SimpleNamespace

import pytest

from dual_net import memory
from kosumi_support import cgroups, machine

GB = 10**9
NO_LIMIT_IN_V1 = 9223372036854771712
V2 = [("/", "", "cgroup2", "rw,nsdelegate")]
V1 = [("/", "memory", "cgroup", "rw,memory"), ("/", "cpu,cpuacct", "cgroup", "rw,cpu,cpuacct")]

# Each has the lines of /proc/self/cgroup, the mounts, the groups' files, and the cores and memory.
MACHINES = {
    "a container under v2": (
        ["0::/"],
        V2,
        {"cpu.max": "150000 100000", "memory.max": 2 * GB, "memory.high": "max"},
        (2, 2 * GB),
    ),
    "SLURM under v2, which limits an ancestor": (
        ["0::/slurm/job_7/step_0/task_0"],
        V2,
        {
            "slurm/cpu.max": "800000 100000",
            "slurm/job_7/cpu.max": "300000 100000",
            "slurm/job_7/memory.max": 4 * GB,
            "slurm/job_7/step_0/memory.max": 8 * GB,
            "slurm/job_7/step_0/task_0/cpu.max": "max 100000",
            "slurm/job_7/step_0/task_0/memory.max": "max",
            "slurm/job_8/memory.max": GB,
        },
        (3, 4 * GB),
    ),
    "a service that is throttled above some memory": (
        ["0::/a:b.service"],
        V2,
        {"a:b.service/memory.high": 3 * GB, "a:b.service/memory.max": "max"},
        (64, 3 * GB),
    ),
    "SLURM under v1, beside an empty v2": (
        ["5:memory:/slurm/job_7/step_0", "3:cpu,cpuacct:/user", "2:cpuset:/other", "0::/"],
        [*V1, ("/", "unified", "cgroup2", "rw"), ("/", "cpuset", "cgroup", "rw,cpuset")],
        {
            "memory/memory.limit_in_bytes": NO_LIMIT_IN_V1,
            "memory/slurm/job_7/memory.limit_in_bytes": 5 * GB,
            "memory/slurm/job_7/step_0/memory.limit_in_bytes": NO_LIMIT_IN_V1,
            "cpu,cpuacct/cpu.cfs_quota_us": -1,
            "cpu,cpuacct/cpu.cfs_period_us": 100000,
            "cpu,cpuacct/user/cpu.cfs_quota_us": 200000,
            "cpu,cpuacct/user/cpu.cfs_period_us": 50000,
        },
        (4, 5 * GB),
    ),
    "a container under v1, whose mounts show only its own group": (
        ["5:memory:/docker/abc", "3:cpu,cpuacct:/docker/abc"],
        [("/docker/abc", *mount[1:]) for mount in V1],
        {
            "memory/memory.limit_in_bytes": GB,
            "cpu,cpuacct/cpu.cfs_quota_us": 50000,
            "cpu,cpuacct/cpu.cfs_period_us": 100000,
        },
        (1, GB),
    ),
    "a mount of someone else's group": (
        ["0::/mine"],
        [("/theirs", "", "cgroup2", "rw")],
        {"memory.max": GB},
        (64, 256 * GB),
    ),
    "limits above what the machine has": (
        ["0::/"],
        V2,
        {"cpu.max": "9900000 100000", "memory.max": 999 * GB},
        (64, 256 * GB),
    ),
}


@pytest.mark.parametrize("name", MACHINES)
def test_the_lowest_limit_on_the_way_to_the_root_holds(name, tmp_path, monkeypatch):
    own_groups, mounts, limits, expected = MACHINES[name]
    top = tmp_path / "c groups"
    lines = ["22 1 8:1 / / rw - ext4 /dev/sda1 rw"]
    for root, folder, kind, options in mounts:
        mount_point = str(top / folder).replace(" ", r"\040")
        lines.append(f"30 22 0:26 {root} {mount_point} rw shared:9 - {kind} cgroup {options}")
    (tmp_path / "mountinfo").write_text("\n".join(lines) + "\n")
    (tmp_path / "cgroup").write_text("\n".join(own_groups) + "\n")
    for path, limit in limits.items():
        (top / path).parent.mkdir(parents=True, exist_ok=True)
        (top / path).write_text(f"{limit}\n")
    monkeypatch.setattr(cgroups, "PROCESS_INFO", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr(memory.psutil, "virtual_memory", lambda: SimpleNamespace(total=256 * GB))
    assert (machine.allowed_cores(), memory.limit()) == expected


def test_a_system_without_control_groups_has_no_limits(tmp_path, monkeypatch):
    monkeypatch.setattr(cgroups, "PROCESS_INFO", tmp_path / "missing")
    assert cgroups.core_limit() == cgroups.memory_limit() == math.inf
