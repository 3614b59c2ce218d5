"""How many processors and how much memory this process may use: the machine's, or its container's if that is less."""

import contextlib
import math
import os
import sys
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

_MEMBERSHIP, _MOUNT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def _control_groups(controller: str) -> Iterator[Path]:
    """The folders of this process's cgroup and of those above it, in version 1 or 2. Each of their limits applies."""
    with contextlib.suppress(OSError):
        for line in os.fsdecode(_MEMBERSHIP.read_bytes()).splitlines():
            _, controllers, name = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                # A container may be told its path on the host, while its own group is mounted as the root.
                group = PurePosixPath(name.lstrip("/"))
                yield from (_MOUNT / controllers / level for level in (group, *group.parents))


def _numbers(*paths: Path) -> list[int]:
    """The numbers in these files. There are none if a file is missing or says that there is no limit: max, or -1."""
    try:
        words = [word for path in paths for word in path.read_bytes().split()]
    except OSError:
        return []
    return list(map(int, words)) if all(map(bytes.isdigit, words)) else []


def usable_processors() -> int:
    counts = [len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1]
    for group in _control_groups("cpu"):
        if share := _numbers(group / "cpu.max") or _numbers(group / "cpu.cfs_quota_us", group / "cpu.cfs_period_us"):
            quota, period = share
            counts.append(math.ceil(quota / period))
    return min(counts)


def usable_memory() -> int:
    """In bytes."""
    # Windows has no sysconf, and needs none: it does not promise memory that it lacks.
    sizes = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") if hasattr(os, "sysconf") else sys.maxsize]
    for group in _control_groups("memory"):
        sizes += _numbers(group / "memory.max") or _numbers(group / "memory.limit_in_bytes")
    return min(sizes)
