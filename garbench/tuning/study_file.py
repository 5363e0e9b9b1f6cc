"""Keeps a study in the workspace, where any number of commands may work on it at once.

The study is one file, replaced whole under a lock. A running trial has a lock of its own, which
the system frees when its process dies: so a killed trial is taken up at once, with no heartbeat.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from garbench.core.errors import InputError, warn
from garbench.storage import formats
from garbench.storage.files import DamagedFileError, lock_for, read_record, write_record
from garbench.storage.workspace import Workspace
from garbench.tuning.study import Study, Trial

STUDIES, STUDY = "studies", "study.json"


@dataclass
class StudyFile:
    folder: Path
    _claims: dict[int, FileLock] = field(default_factory=dict)

    @classmethod
    def open(cls, workspace: Workspace, blank: Study) -> "StudyFile":
        """The workspace's study with this one's key, begun if there is none."""
        study_file = cls(workspace.path(STUDIES, blank.key))
        with lock_for(study_file.path):
            study = _read_or_warn(study_file.path) or blank
            study_file._write(
                study.model_copy(
                    update={"opened": time.time(), "real": blank.real, "board": blank.board}
                )
            )
        return study_file

    @property
    def path(self) -> Path:
        return self.folder / STUDY

    def read(self) -> Study:
        return read_record(self.path, formats.STUDY, Study)

    def claim(self, total: int, draw: Callable[[Study], dict[str, Any] | None]) -> Trial | None:
        """A trial for this process alone: an abandoned one, or else a new one, up to `total`."""
        with self._editing() as study:
            for trial in study.trials[:total]:
                if trial.state == "running" and self._take(trial.number):
                    return trial
            number = len(study.trials)
            if number < total and (options := draw(study)) is not None and self._take(number):
                study.trials.append(Trial(number=number, options=options))
                return study.trials[number]
        return None

    def finish(self, trial: Trial) -> None:
        with self._editing() as study:
            study.trials[trial.number] = trial
        self._claims.pop(trial.number).release()

    def reopen(self, wanted: Callable[[Trial], bool]) -> None:
        """Have these trials run again, with the same options and seeds."""
        with self._editing() as study:
            for trial in filter(wanted, study.trials):
                study.trials[trial.number] = Trial(number=trial.number, options=trial.options)

    def share(self, floors: dict[str, float]) -> None:
        with self._editing() as study:
            study.shared_floors = floors

    def abandon(self) -> list[int]:
        """Leave this process's unfinished trials to whoever comes next. Returns their numbers."""
        numbers = list(self._claims)
        for number in numbers:
            self._claims.pop(number).release()
        return numbers

    def _take(self, number: int) -> bool:
        lock = lock_for(self.folder / f"trial-{number}")
        with suppress(Timeout):
            lock.acquire(blocking=False)
            self._claims[number] = lock
        return lock.is_locked

    @contextmanager
    def _editing(self) -> Iterator[Study]:
        with lock_for(self.path):
            study = self.read()
            before = list(study.trials), study.shared_floors
            yield study
            if (study.trials, study.shared_floors) != before:
                self._write(study)

    def _write(self, study: Study) -> None:
        try:
            write_record(self.path, formats.STUDY, study)
        except OSError as error:
            raise InputError(
                f"Cannot write {self.path}: {error.strerror}. The same command resumes the study."
            ) from error


def studies(workspace: Workspace) -> list[Study]:
    """Every study in a workspace; the last is the one that `garbench tune` worked on last."""
    found = []
    for path in workspace.root.glob(f"{STUDIES}/*/{STUDY}"):
        with formats.passing_over():
            found.append(_read_or_warn(path))
    return sorted(filter(None, found), key=lambda study: study.opened)


def _read_or_warn(path: Path) -> Study | None:
    try:
        return read_record(path, formats.STUDY, Study)
    except DamagedFileError:
        if path.exists():
            warn(f"{path} is damaged. `garbench tune` begins it again, and reuses finished jobs.")
        return None
