"""Progress, on standard error: bars in a terminal, and a line now and then in a log."""

import threading
import time
from collections.abc import Hashable, Iterator

from rich import progress
from rich.console import Console

from garbench.reporting.boards.numbers import duration
from garbench.reporting.boards.terminal import plain
from garbench.training.events import Progress

LOG_SECONDS = 30


class Display:
    """One display for every job of a command. Safe to update from any thread."""

    def __init__(self, quiet: bool = False) -> None:
        self.console = Console(stderr=True, quiet=quiet)
        self._live = not quiet and (self.console.is_terminal or self.console.is_jupyter)
        self._bars = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TaskProgressColumn(),
            progress.TimeRemainingColumn(),
            console=self.console,
            transient=True,
            refresh_per_second=2,
            redirect_stdout=False,
        )
        self._shown: dict[Hashable, tuple[progress.TaskID, str]] = {}
        self._logged: dict[Hashable, float] = {}
        self._said: set[str] = set()
        self._lock = threading.RLock()

    def __enter__(self) -> "Display":
        if self._live:
            self._bars.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._live:
            self._bars.stop()

    def say(self, message: str) -> None:
        self.console.print(plain(message), soft_wrap=True)

    def say_once(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            self.say(message)

    def update(self, key: Hashable, name: str, event: Progress) -> None:
        text = str(plain(f"{name}: {event.activity}"))
        with self._lock:
            if key not in self._shown or self._shown[key][1] != text:
                self.remove(key)
                bar = self._bars.add_task(text, total=event.total, completed=event.done)
                self._shown[key] = bar, text
            bar = self._shown[key][0]
            self._bars.update(bar, completed=event.done)
            last = self._logged.get(key)
            if not self._live and (last is None or time.monotonic() - last > LOG_SECONDS):
                self._logged[key] = time.monotonic()
                left = next(task.time_remaining for task in self._bars.tasks if task.id == bar)
                count = f" {event.done:,}/{event.total:,}" if event.total else ""
                self.say(text + count + (f", {duration(left)} left" if left else ""))

    def remove(self, key: Hashable) -> None:
        with self._lock:
            self._logged.pop(key, None)
            if shown := self._shown.pop(key, None):
                self._bars.remove_task(shown[0])

    def track(self, steps: range, name: str, activity: str = "training") -> Iterator[int]:
        for done, step in enumerate(steps):
            self.update(name, name, Progress(activity, done, len(steps)))
            yield step
        self.remove(name)
