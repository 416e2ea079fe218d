"""This machine's cores and memory, within the limits of a container or a SLURM job."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

_MEMBERSHIPS, _CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def usable_cores() -> int:
    """The cores that this process may run on, or as many as it may keep busy if that is fewer."""
    limits = [len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1]
    for group in _control_groups("cpu"):
        match _numbers(group, "cpu.max") or _numbers(group, "cpu.cfs_quota_us", "cpu.cfs_period_us"):
            case [quota, period]:
                limits.append(math.ceil(quota / period))
    allotted = os.environ.get("SLURM_CPUS_PER_TASK") or os.environ.get("SLURM_CPUS_ON_NODE", "")
    if allotted.isdecimal():  # not every cluster enforces it
        limits.append(int(allotted))
    return max(1, min(limits))


def total_memory() -> int:
    """Bytes of memory, or the container's limit if that is lower."""
    import psutil

    limits = [psutil.virtual_memory().total]
    for group in _control_groups("memory"):
        limits += _numbers(group, "memory.max") or _numbers(group, "memory.limit_in_bytes")
    return min(limits)


def _control_groups(controller: str) -> Iterator[Path]:
    """The folders of this process's cgroup and of all above it, as the limits of each apply.

    Version 1 has a tree for each controller. Version 2 has one tree, on a line that names none.
    """
    lines = []
    with suppress(OSError):
        lines = os.fsdecode(_MEMBERSHIPS.read_bytes()).splitlines()
    for _, controllers, path in (line.split(":", 2) for line in lines):
        if not controllers or controller in controllers.split(","):
            root, names = _CGROUPS / controller if controllers else _CGROUPS, PurePosixPath(path).parts[1:]
            while names and not os.path.isdir(root.joinpath(*names)):  # noqa: PTH112 (never raises)
                names = names[1:]  # a container sees only its own branch of the tree
            yield from (root.joinpath(*names[:depth]) for depth in range(len(names) + 1))


def _numbers(group: Path, *files: str) -> list[int]:
    """The numbers in these files. None if a file is absent, or says "max" or -1 for no limit."""
    try:
        words = [word for file in files for word in (group / file).read_text().split()]
    except OSError:
        return []
    return [int(word) for word in words] if all(word.isdecimal() for word in words) else []
