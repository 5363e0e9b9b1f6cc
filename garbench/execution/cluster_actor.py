"""A job's side of a Ray cluster: it works in a scratch folder, and sends its files back."""

import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path
from queue import SimpleQueue
from typing import NamedTuple

from garbench.core.errors import describe
from garbench.evaluation.prepared_task import PreparedTask
from garbench.execution.job import Job
from garbench.execution.parcel import Parcel
from garbench.execution.remote import Failed, Guest, Message
from garbench.planning.spec import Resources
from garbench.storage.files import write_bytes
from garbench.training.events import Written


class File(NamedTuple):
    name: str
    """Its path within the job's folder."""
    content: bytes


def files_in(folder: Path, without: str | None = None) -> Iterator[File]:
    for path in sorted(folder.rglob("[!.]*")):
        if path.is_file() and path.suffix != without:
            yield File(path.relative_to(folder).as_posix(), path.read_bytes())


class Actor:
    """Runs one job on a thread, so that it can answer `receive` meanwhile."""

    def start(
        self, share: Resources, job: Parcel[Job], prepared: Parcel[PreparedTask], files: list[File]
    ) -> None:
        self.outbox: SimpleQueue[Message | File] = SimpleQueue()
        self.guest = Guest(share, self._send)
        threading.Thread(target=self._work, args=(job, prepared, files), daemon=True).start()

    def receive(self, stop: bool) -> Message | File:
        if stop:
            self.guest.stopping.set()
        return self.outbox.get()

    def _work(self, job: Parcel[Job], prepared: Parcel[PreparedTask], files: list[File]) -> None:
        try:
            with tempfile.TemporaryDirectory(prefix="garbench-") as scratch:
                self.folder = Path(scratch, "job")
                for file in files:
                    write_bytes(self.folder / file.name, file.content)
                outcome = self.guest.run(job, prepared, self.folder)
                # Measurements, or a traceback. Tensors went as they were written.
                for file in files_in(self.folder, without=".safetensors"):
                    self.outbox.put(file)
        except BaseException as error:  # without a last message, the driver would wait for ever
            outcome = Failed(describe(error))
        self.outbox.put(outcome)

    def _send(self, message: Message) -> None:
        if isinstance(message, Written):
            self.outbox.put(File(message.name, (self.folder / message.name).read_bytes()))
        self.outbox.put(message)
