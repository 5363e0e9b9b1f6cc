"""The cores and memory that this process may use: the machine's, or its container's."""

import math
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil
import torch

OWN_GROUPS, GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# For versions 2 and 1 of Linux's control groups.
_CPU_FILES = (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"])
_MEMORY_FILES = (
    ("memory.max", "memory.current", ""),
    ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
)


class Memory(NamedTuple):
    free: int
    total: int


def usable_threads() -> int:
    """Those of torch, which sees no quota of processor time."""
    threads = torch.get_num_threads()
    for group in _groups():
        for names in _CPU_FILES:
            with suppress(OSError, ValueError):  # no limit is "max", or -1
                quota, period = (int(w) for n in names for w in (group / n).read_text().split())
                threads = min(threads, math.ceil(quota / period)) if quota > 0 else threads
    return threads


def usable_memory() -> Memory:
    machine = psutil.virtual_memory()
    free, total = machine.available, machine.total
    for group in _groups():
        for *names, prefix in _MEMORY_FILES:
            with suppress(OSError, ValueError):
                limit, used = (int((group / name).read_text()) for name in names)
                stat = dict(map(str.split, (group / "memory.stat").read_text().splitlines()))
                # Cached files count as used, but give way.
                cached = sum(int(stat.get(f"{prefix}{k}_file", 0)) for k in ("active", "inactive"))
                free, total = min(free, max(0, limit - used + cached)), min(total, limit)
    return Memory(free, total)


def _groups() -> Iterator[Path]:
    """This process's and those above them, since each one's limit binds."""
    with suppress(OSError):  # not on Linux
        for line in OWN_GROUPS.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            own = Path(path.lstrip("/"))
            yield from (GROUPS / controllers / each for each in (own, *own.parents))
