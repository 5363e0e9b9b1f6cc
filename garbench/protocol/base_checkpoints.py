"""Resumes a base's training: `fit` runs again, and its loops skip the steps that were saved.

Each loop keeps a checkpoint of its own, so the code between two loops sees what it saw before.
"""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import torch

from garbench.core.errors import warn
from garbench.core.state import restore, snapshot
from garbench.interfaces.base import Base
from garbench.protocol.rankers import Track
from garbench.storage.files import DamagedFileError, read_tensors, write_tensors
from garbench.storage.formats import CHECKPOINT

CHECKPOINTS, CHECKPOINT_SECONDS = 10, 60  # so many in each loop, and at least this often
_RANDOM = "random:"


@dataclass
class BaseCheckpoints:
    base: Base
    file: Path
    """Of the finished base. The checkpoints lie beside it."""
    device: torch.device
    show: Track
    loops: int = 0

    def track(self, steps: range, name: str) -> Iterator[int]:
        self.loops += 1
        path = self.file.with_stem(f"{self.file.stem}-checkpoint-{self.loops}")
        if (done := self._resume(path)) >= len(steps):
            return
        self.drop(after=self.loops)  # they rest on steps that are now taken anew
        saved_at = time.monotonic()
        for step in self.show(steps[done:], f"{name}, from step {done:,}" if done else name):
            yield step
            done += 1
            due = done * CHECKPOINTS // len(steps) > (done - 1) * CHECKPOINTS // len(steps)
            if due or time.monotonic() - saved_at > CHECKPOINT_SECONDS:
                saved_at = time.monotonic()
                self._save(path, done)

    def drop(self, after: int = 0) -> None:
        for path in self.file.parent.glob(f"{self.file.stem}-checkpoint-*"):
            if int(path.stem.rpartition("-")[2]) > after:
                path.unlink()

    def _save(self, path: Path, done: int) -> None:
        tensors = snapshot(self.base) | {f"{_RANDOM}cpu": torch.get_rng_state()}
        if (kind := self.device.type) != "cpu":
            tensors[_RANDOM + kind] = torch.get_device_module(kind).get_rng_state(self.device)
        try:
            write_tensors(path, CHECKPOINT, tensors, done=done)
        except OSError as error:
            warn(f"Could not write {path} ({error.strerror}). Training goes on.")

    def _resume(self, path: Path) -> int:
        """Returns how many of the loop's steps are done."""
        try:
            tensors, facts = read_tensors(path, CHECKPOINT)
        except DamagedFileError:
            if path.exists():
                warn(f"The checkpoint {path} is damaged. Going back to an earlier step.")
            return 0
        restore(self.base, {k: v for k, v in tensors.items() if not k.startswith(_RANDOM)})
        torch.set_rng_state(tensors[f"{_RANDOM}cpu"])
        if (kind := self.device.type) != "cpu" and _RANDOM + kind in tensors:
            torch.get_device_module(kind).set_rng_state(tensors[_RANDOM + kind], self.device)
        return int(facts["done"])
