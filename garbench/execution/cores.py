"""How a command's jobs share this machine's cores, where the user does not say."""

from typing import NamedTuple

import psutil

from garbench.core.machine import usable_memory, usable_threads
from garbench.planning.spec import Resources


class Room(NamedTuple):
    cores: int
    idle: int
    workers: int
    """How many fit in the free memory."""

    @classmethod
    def now(cls) -> "Room":
        idle = round((psutil.cpu_count() or 1) * (1 - psutil.cpu_percent(0.1) / 100))
        # A worker holds the libraries and the task, as this process does, and then trains.
        each = psutil.Process().memory_info().rss + (500 << 20)
        return cls(usable_threads(), idle, usable_memory().free // each)


def share_cores(resources: Resources, jobs: int, untrained: int, room: Room) -> Resources:
    """Threads change a job's last digits, so they do not depend on what is idle or finished."""
    threads = resources.threads or max(1, room.cores // jobs)
    at_once = min(untrained, min(room.cores, room.idle) // threads, room.workers)
    return resources.model_copy(
        update={"threads": threads, "jobs": resources.jobs or max(1, at_once)}
    )
