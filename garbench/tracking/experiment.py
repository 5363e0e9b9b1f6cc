"""An experiment of garbench's in MLflow, and its runs.

Every write first looks at what is there. So repeating one doubles nothing, and mends whatever
was deleted. A name or a description that the user wrote stays.
"""

import itertools
import math
import shutil
import tempfile
import time
from collections.abc import Collection, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from garbench.core.digest import digest
from garbench.storage.files import within, write_bytes
from garbench.storage.private import shareable_files
from garbench.storage.workspace import TRACEBACK
from garbench.tracking.connection import ALL, pages
from garbench.tracking.runs import (
    BOARD,
    KEY,
    KIND,
    NOTE,
    PARENT,
    ROW,
    Files,
    Run,
    as_text,
    is_deleted,
    key_of,
    safe_key,
)
from garbench.tracking.views import VIEW_TAG

if TYPE_CHECKING:
    from mlflow import MlflowClient
    from mlflow.entities import Run as Logged

# What garbench last wrote: the name, a hash of the description, one of the files, and a step.
_NAMED, _NOTED = "garbench.name", "garbench.recorded"
_FILES, _STEP = "garbench.files", "garbench.logged_step"


class Experiment:
    """Created if there is none. `folder` is for its artifacts, unless a server keeps them.

    With `only`, it looks at the run with that key alone, which is quicker.
    """

    def __init__(
        self,
        client: "MlflowClient",
        key: str,
        title: str,
        folder: Path | None,
        images: str,
        only: str | None = None,
    ) -> None:
        self.client, self.key, self.folder, self.images = client, key, folder, images
        found = experiments_of(client, key)
        # MLflow keeps absolute paths and cannot change them, so a moved workspace starts anew.
        location = folder.as_uri() if folder else None
        self._moved = [each for each in found if location not in (None, each.artifact_location)]
        here = [each for each in found if each not in self._moved]
        self.logged = here[0] if here else self._create(key, title, location)
        self.id: str = self.logged.experiment_id
        if self.logged.lifecycle_stage != "active":
            client.restore_experiment(self.id)
        query = f"tags.`{KEY}` = '{only}'" if only else ""
        self.runs: list[Logged] = list(pages(client.search_runs, [self.id], query, ALL))
        self._put: dict[str, str] = {}

    def address_of(self, key: str) -> str | None:
        found = self._find(key, self.runs)
        run_id = self._put.get(key) or (found and found.info.run_id)
        return f"#/experiments/{self.id}/runs/{run_id}" if run_id else None

    def describe(self, name: str, note: str, view: str) -> None:
        had, tags = self.logged.tags, {VIEW_TAG: view} | _own_note(note, self.logged.tags)
        if had.get(_NAMED) == self.logged.name != (name := self._free(name, self.logged.name)):
            self.client.rename_experiment(self.id, name)
            tags[_NAMED] = name
        for key, value in tags.items() - had.items():
            self.client.set_experiment_tag(self.id, key, value)

    def put(self, run: Run) -> str:
        """Returns its id in MLflow."""
        name = as_text(run.name, 250)
        logged = self._find(run.key, self.runs) or self._start(run, name)
        run_id, tags = logged.info.run_id, {KEY: run.key, KIND: run.kind, **run.tags}
        self._put[run.key] = run_id
        if is_deleted(logged):
            self.client.restore_run(run_id)
        if logged.data.tags.get(_NAMED) == logged.info.run_name != name:
            self.client.update_run(run_id, name=name)
            tags[_NAMED] = name
        self._log_data(run, logged, tags | _own_note(run.note, logged.data.tags))
        if run.files and logged.data.tags.get(_FILES) != self._stamp(run, run_id):
            self.log_files(run_id, files := run.files())
            if TRACEBACK not in files:
                self._drop_traceback(run_id)
            self.client.set_tag(run_id, _FILES, self._stamp(run, run_id))
        if logged.info.status != run.status:
            if run.watched and run.status != "RUNNING":
                self.client.set_terminated(run_id, run.status, int(run.watched[1] * 1000))
            else:
                self.client.update_run(run_id, run.status)
        return str(run_id)

    def log_files(self, run_id: str, files: Files) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            folder = self._artifacts(run_id) or Path(scratch)
            for name, file in shareable_files(files, self.images).items():
                if isinstance(file, bytes) or file.is_file():
                    content = file if isinstance(file, bytes) else file.read_bytes()
                    write_bytes(within(folder, name), content)
            if not self.folder:
                self.client.log_artifacts(run_id, scratch)

    def _drop_traceback(self, run_id: str) -> None:
        if folder := self._artifacts(run_id):
            within(folder, TRACEBACK).unlink(missing_ok=True)
        # MLflow's client can replace a server's file, but not delete it.
        elif any(file.path == TRACEBACK for file in self.client.list_artifacts(run_id)):
            self.log_files(run_id, {TRACEBACK: b"A later attempt succeeded.\n"})

    def _artifacts(self, run_id: str) -> Path | None:
        """In the workspace. The path that the database holds is never used."""
        return self.folder and within(self.folder, run_id, "artifacts")

    def delete_others(self, kinds: Collection[str], keys: Collection[str] = ()) -> None:
        """The runs of these kinds, and those with these keys, that were not `put`."""
        for run in (run for run in self.runs if not is_deleted(run)):
            kind = run.data.params.get(KIND) or run.data.tags.get(KIND)
            if run.info.run_id not in self._put.values() and (kind in kinds or key_of(run) in keys):
                self.client.delete_run(run.info.run_id)

    def _create(self, key: str, title: str, location: str | None) -> Any:
        """After a move, with the name and the tags that it had."""
        name = self._free(title)
        tags = {BOARD: key, _NAMED: name, "mlflow.experimentKind": "custom_model_development"}
        for old in (each for each in self._moved if each.lifecycle_stage == "active"):
            self.client.rename_experiment(old.experiment_id, self._free(f"Moved: {old.name}"))
            self.client.delete_experiment(old.experiment_id)
            name, tags = old.name, old.tags
        return self.client.get_experiment(self.client.create_experiment(name, location, tags))

    def _start(self, run: Run, name: str) -> "Logged":
        """After a move, with the name, tags, files and curves that it had."""
        tags = {KEY: run.key, KIND: run.kind, _NAMED: name}
        if old := self._find(run.key, self._runs_before_the_move):
            name = old.info.run_name
            tags |= {k: v for k, v in old.data.tags.items() if k not in (_STEP, PARENT)}
        start = int(run.watched[0] * 1000) if run.watched else None
        new: Logged = self.client.create_run(self.id, start, tags, name)
        if old and self.folder and (files := within(self.folder, old.info.run_id)).exists():
            shutil.move(files, within(self.folder, new.info.run_id))
        if old and run.kind != ROW and not run.curves:  # only MLflow keeps a trial's
            for metric in old.data.metrics:
                history = self.client.get_metric_history(old.info.run_id, metric)
                self.client.log_batch(new.info.run_id, history)
            return self.client.get_run(new.info.run_id)
        return new

    @cached_property
    def _runs_before_the_move(self) -> "list[Logged]":
        ids = [each.experiment_id for each in self._moved[:1]]  # the newest
        return list(pages(self.client.search_runs, ids, "", ALL)) if ids else []

    def _log_data(self, run: Run, logged: "Logged", tags: dict[str, Any]) -> None:
        from mlflow.entities import Dataset, DatasetInput, Metric, Param, RunTag

        run_id, had, now = logged.info.run_id, logged.data, int(time.time() * 1000)
        # At the run's own time, so that MLflow drops a point that is sent twice.
        points = [
            Metric(safe_key(point.name), point.value, logged.info.start_time, point.step)
            for point in run.curves
            if point.step > int(had.tags.get(_STEP, -1))
        ]
        reached = points[-1].step if points else None
        values = {safe_key(name): value for name, value in run.values.items()}
        if run.kind == ROW:  # MLflow cannot drop a value, such as the rank of a flagged row
            values = {k: math.nan for k, v in had.metrics.items() if not math.isnan(v)} | values
        points += [Metric(k, v, now, run.step) for k, v in values.items() - had.metrics.items()]
        params = _as_texts({KEY: run.key, KIND: run.kind, **run.params})
        new_params = [Param(k, v) for k, v in params.items() if k not in had.params]
        kept = _as_texts({key: value for key, value in tags.items() if value is not None})
        new_tags = [RunTag(*pair) for pair in kept.items() - had.tags.items()]
        if points or new_params or new_tags:
            self.client.log_batch(run_id, points, new_params, new_tags)
        if reached is not None:  # not in the batch, whose tags MLflow sends with its first chunk
            self.client.set_tag(run_id, _STEP, reached)
        for key in (tags.keys() - kept.keys()) & had.tags.keys():
            self.client.delete_tag(run_id, key)
        if (board := run.board) and not (logged.inputs and logged.inputs.dataset_inputs):
            name, facts = as_text(f"{board.dataset} · {board.attr}", 250), as_text(board.facts)
            dataset = Dataset(name, board.key[:8], "garbench", "{}", profile=facts[:4000])
            self.client.log_inputs(run_id, [DatasetInput(dataset)])

    def _stamp(self, run: Run, run_id: str) -> str:
        files = folder.rglob("*") if (folder := self._artifacts(run_id)) else ()
        sizes = {path.name: path.stat().st_size for path in files if path.is_file()}
        return digest(run.stamp, self.images, sizes)

    def _free(self, wanted: str, own: str = "") -> str:
        """A deleted experiment keeps its name."""
        wanted = as_text(wanted, 240)
        names = (wanted if count == 1 else f"{wanted} ({count})" for count in itertools.count(1))
        return next(n for n in names if n == own or not self.client.get_experiment_by_name(n))

    @staticmethod
    def _find(key: str, runs: "list[Logged]") -> "Logged | None":
        found = (run for run in runs if key_of(run) == key)
        return min(found, key=lambda run: (is_deleted(run), run.info.start_time), default=None)


def experiments_of(client: "MlflowClient", key: str) -> list[Any]:
    """Newest first, with the deleted ones."""
    query = f"tags.`{BOARD}` = '{key}'"
    return list(pages(client.search_experiments, ALL, filter_string=query))


def _own_note(note: str | None, tags: Mapping[str, str]) -> dict[str, str]:
    """The tags that set a description, unless the user wrote the one that is there."""
    if note is None or (NOTE in tags and digest(tags[NOTE]) != tags.get(_NOTED)):
        return {}
    return {NOTE: as_text(note), _NOTED: digest(as_text(note))}


def _as_texts(values: Mapping[str, Any]) -> dict[str, str]:
    return {safe_key(name): as_text(value) for name, value in values.items()}
