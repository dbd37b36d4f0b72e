"""The memory and the cores that this process may use: the machine's, or its cgroup's if less."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

_ROOT = Path("/")


def memory_bytes(root: Path = _ROOT) -> int:
    limits = [psutil.virtual_memory().total]
    for folder in _cgroup_folders(root, "memory"):
        limits += _numbers_in(folder / "memory.max", folder / "memory.limit_in_bytes")
    return min(limits)


def cores(root: Path = _ROOT) -> float:
    """A quota can make it a fraction."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    limits = [float(allowed or 1)]
    for folder in _cgroup_folders(root, "cpu"):
        names = ("cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")
        match _numbers_in(*(folder / name for name in names)):
            case [quota, period]:
                limits.append(quota / period)
    return min(limits)


def _cgroup_folders(root: Path, controller: str) -> Iterator[Path]:
    """This process's cgroup and all above it, in both versions of cgroups."""
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                top, own = root / "sys/fs/cgroup" / controllers, Path(path.lstrip("/"))
                yield from (top / each for each in (own, *own.parents))


def _numbers_in(*files: Path) -> list[int]:
    """Where there is no limit, a file is absent or holds `max` or -1."""
    words = []
    for file in files:
        with suppress(OSError):
            words += file.read_text().split()
    return [int(word) for word in words if word.isdigit()]
