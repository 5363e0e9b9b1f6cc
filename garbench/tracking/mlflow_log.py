"""Writes runs to MLflow, in an experiment for each board.

Every write first looks at what is there, under a lock, so repeating one doubles nothing.
"""

import itertools
import json
import re
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from garbench.core.digest import digest
from garbench.core.errors import printable, warn
from garbench.storage.files import lock_for, within, write_bytes
from garbench.storage.private import SETTING, allowed_images, shareable_files
from garbench.storage.results import Board, Point
from garbench.storage.workspace import PLAIN_KEY, Workspace
from garbench.tracking.connection import BOARD_TAG, connect, server_uri, without_password

if TYPE_CHECKING:
    from mlflow.entities import Experiment, Run

KEY_TAG, KIND_TAG, JOB_TAG = "garbench.key", "garbench.kind", "garbench.job"
NAME_TAG, NOTE_TAG, PARENT_TAG = "garbench.name", "mlflow.note.content", "mlflow.parentRunId"
STAMP_TAG, _STEP_TAG = "garbench.recorded", "garbench.logged_step"
ACTIVE, DELETED, ALL = 1, 2, 3  # mlflow.entities.ViewType's
_SENT = {
    "all": "real pictures and weights too",
    "generated": f"no real pictures and no weights, unless {SETTING}=all",
    "none": "no pictures and no weights",
}


class MlflowLog:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self.local = workspace, server_uri() is None
        self.images = "all" if self.local else allowed_images()
        self.client, self.lock = connect(workspace), lock_for(workspace.database)
        if uri := server_uri():
            warn(f"Results go to MLflow at {without_password(uri)}, with {_SENT[self.images]}.")
        self._boards: dict[str, str] = {}

    def experiments(self, board_key: str | None = None, view: int = ACTIVE) -> "list[Experiment]":
        """Newest first."""
        query = f"tags.`{BOARD_TAG}` " + (f"= '{_plain(board_key)}'" if board_key else "LIKE '%'")
        how = {"view_type": view, "filter_string": query, "order_by": ["creation_time DESC"]}
        found = list(_pages(self.client.search_experiments, **how))
        self._boards |= {each.experiment_id: each.tags[BOARD_TAG] for each in found}
        return found

    def runs(
        self, tag: str, value: str, board: str | None = None, view: int = ACTIVE
    ) -> "list[Run]":
        experiments = [each.experiment_id for each in self.experiments(board, view)]
        query = f"tags.`{tag}` = '{_plain(value)}'"
        search = partial(self.client.search_runs, experiments, query, view)
        return list(_pages(search)) if experiments else []

    def runs_in(self, experiment: "Experiment") -> "list[Run]":
        return list(_pages(partial(self.client.search_runs, [experiment.experiment_id])))

    def board_of(self, run: "Run") -> str:
        return self._boards[run.info.experiment_id]

    def open_run(
        self,
        board: Board,
        key: str,
        name: str,
        tags: Mapping[str, Any],
        params: Mapping[str, Any] | None = None,
        start: int | None = None,
    ) -> "Run":
        """The board's run with this key, created if there is none. Hold `lock` while you use it."""
        name = _text(name)[:250]
        run = next(iter(self.runs(KEY_TAG, key, board.key)), None) or self.client.create_run(
            self.experiment(board).experiment_id,
            start_time=start,
            tags={KEY_TAG: key, NAME_TAG: name, **tags},
            run_name=name,
        )
        if params and not run.data.params:
            self._log(run, params=params)
        return run

    def annotate(
        self,
        run: "Run",
        name: str,
        values: Mapping[str, float],
        tags: Mapping[str, str],
        first: str = "",
    ) -> None:
        """Writes only what differs. A name that the user gave it stays.

        `first` is the name that the first release, which did not note it, would have given.
        """
        name, had = _text(name)[:250], run.data.tags
        if name != run.info.run_name == had.get(NAME_TAG, first[:250]):
            self.client.update_run(run.info.run_id, name=name)
        points = [
            Point(k, 0, v) for k, v in values.items() if run.data.metrics.get(safe_key(k)) != v
        ]
        if (
            new := {k: v for k, v in {**tags, NAME_TAG: name}.items() if had.get(k) != v}
        ) or points:
            self._log(run, points, int(time.time() * 1000), tags=new)

    def log_dataset(self, run: "Run", board: Board) -> None:
        from mlflow.entities import Dataset, DatasetInput

        if not (run.inputs and run.inputs.dataset_inputs):
            name = _text(f"{board.dataset} · {board.attr}")[:250]
            dataset = Dataset(
                name, board.key[:8], "garbench", "{}", profile=_text(board.facts)[:4000]
            )
            self.client.log_inputs(run.info.run_id, [DatasetInput(dataset)])

    def describe(self, experiment: "Experiment", note: str, tags: Mapping[str, str]) -> None:
        """A description that the user wrote stays."""
        had = experiment.tags
        if (found := had.get(NOTE_TAG)) is None or digest(found) == had.get(STAMP_TAG):
            tags = {**tags, NOTE_TAG: (note := _text(note)[:5000]), STAMP_TAG: digest(note)}
        for key, value in tags.items():
            if had.get(key) != value:
                self.client.set_experiment_tag(experiment.experiment_id, key, value)

    def name_experiments(self, names: Mapping[str, str]) -> None:
        """By their boards' keys. A name that the user gave stays."""
        with self.lock:
            for each in self.experiments():
                key, given = each.tags[BOARD_TAG], each.tags.get(NAME_TAG)
                # The first release's have no such tag, and end in a part of the key.
                start = re.escape(names.get(key, "").partition(" · ")[0])
                first = rf"{start} · .* · {key[:8]}( \(\d+\))?"
                ours = given == each.name if given else re.fullmatch(first, each.name)
                if (
                    key in names
                    and ours
                    and each.name != (name := self._free(names[key], each.name))
                ):
                    self.client.rename_experiment(each.experiment_id, name)
                    self.client.set_experiment_tag(each.experiment_id, NAME_TAG, name)

    def log_curves(self, run: "Run", history: Sequence[Point]) -> None:
        logged = int(run.data.tags.get(_STEP_TAG, -1))
        if new := [point for point in history if point.step > logged]:
            # The timestamp is the run's own, so that MLflow drops a point that is sent twice.
            self._log(run, new, run.info.start_time, tags={_STEP_TAG: new[-1].step})

    def mark(self, run: "Run", running: bool) -> None:
        """As running again, or as interrupted."""
        if running and run.info.status in ("FAILED", "KILLED"):
            self.client.update_run(run.info.run_id, "RUNNING")
        elif not running and run.info.status == "RUNNING":
            self.client.set_terminated(run.info.run_id, "KILLED")

    def finish(
        self,
        run: "Run",
        stamp: str,
        files: Mapping[str, bytes | Path],
        values: Sequence[Point] = (),
        tags: Mapping[str, Any] | None = None,
        checked: Sequence[str] = (),
    ) -> None:
        """End a run, as failed if it has an `error` tag. `stamp` is a hash of what is logged."""
        ended = run.info.status in ("FINISHED", "FAILED")
        if ended and run.data.tags.get(STAMP_TAG) == stamp and not self.lacks(run, files):
            return
        changed = [p for p in values if run.data.metrics.get(safe_key(p.name)) != p.value]
        self._log(run, changed, int(time.time() * 1000), tags=tags)
        self.log_files(run, files, checked)
        failed = tags and tags.get("error")
        self.client.set_terminated(run.info.run_id, "FAILED" if failed else "FINISHED")
        self.client.set_tag(run.info.run_id, STAMP_TAG, stamp)

    def log_files(
        self, run: "Run", files: Mapping[str, bytes | Path], checked: Sequence[str] = ()
    ) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            folder = self.folder(run) if self.local else Path(scratch)
            for name, content in _contents(shareable_files(files, self.images, checked)):
                write_bytes(within(folder, name), content)
            if not self.local:
                self.client.log_artifacts(run.info.run_id, scratch)

    @contextmanager
    def artifact(self, run: "Run", name: str) -> Iterator[Path]:
        """Its path, at which there is no file if the run lacks it."""
        with tempfile.TemporaryDirectory() as scratch:
            run_id = run.info.run_id
            if not self.local and name in [f.path for f in self.client.list_artifacts(run_id)]:
                self.client.download_artifacts(run_id, name, scratch)
            yield (self.folder(run) if self.local else Path(scratch)) / name

    def folder(self, run: "Run") -> Path:
        """Of a run's artifacts in the workspace. The path that the database holds is never used."""
        return self.workspace.path("artifacts", self.board_of(run), run.info.run_id, "artifacts")

    def folders_of_deleted_runs(self) -> list[Path]:
        experiments = [each.experiment_id for each in self.experiments(view=ALL)]
        search = partial(self.client.search_runs, experiments, "", DELETED)
        folders = (self.folder(run).parent for run in (_pages(search) if experiments else ()))
        return [folder for folder in folders if folder.exists()]

    def lacks(self, run: "Run", files: Mapping[str, bytes | Path]) -> bool:
        """Whether an artifact in the workspace is gone or torn."""
        return self.local and any(
            not (path := self.folder(run) / name).is_file() or path.read_bytes() != content
            for name, content in _contents(files)
        )

    def experiment(self, board: Board) -> "Experiment":
        """Created if there is none. Hold `lock`."""
        if not (found := self.experiments(board.key)):
            name, kind = self._free(board.title), "custom_model_development"
            tags = {BOARD_TAG: board.key, NAME_TAG: name, "mlflow.experimentKind": kind}
            location = self.workspace.path("artifacts", board.key).as_uri() if self.local else None
            self.client.create_experiment(name, location, tags)
        return (found or self.experiments(board.key))[0]

    def _free(self, wanted: str, own: str = "") -> str:
        """A deleted experiment keeps its name, and restoring it would bring back its runs."""
        wanted = _text(wanted)[:240]
        names = (wanted if count == 1 else f"{wanted} ({count})" for count in itertools.count(1))
        return next(n for n in names if n == own or not self.client.get_experiment_by_name(n))

    def _log(
        self,
        run: "Run",
        points: Sequence[Point] = (),
        when: int = 0,
        params: Mapping[str, Any] | None = None,
        tags: Mapping[str, Any] | None = None,
    ) -> None:
        from mlflow.entities import Metric, Param, RunTag

        self.client.log_batch(
            run.info.run_id,
            [Metric(safe_key(point.name), point.value, when, point.step) for point in points],
            [Param(safe_key(name), _text(value)[:6000]) for name, value in (params or {}).items()],
            [RunTag(safe_key(name), _text(value)[:5000]) for name, value in (tags or {}).items()],
        )


def safe_key(name: str) -> str:
    """A name that MLflow accepts; one that had to change gets a hash, to stay distinct."""
    safe = re.sub(r"[^\w\-./ ]", "_", name)
    safe = "/".join(part.strip(".") or "_" for part in safe.split("/"))[:230]
    return name if safe == name else f"{safe}-{digest(name)[:6]}"


def _contents(files: Mapping[str, bytes | Path]) -> Iterator[tuple[str, bytes]]:
    """Without the files that do not exist."""
    for name, file in files.items():
        if isinstance(file, bytes) or file.is_file():
            yield name, file if isinstance(file, bytes) else file.read_bytes()


def _pages(search: Callable[..., Any], **how: Any) -> Iterator[Any]:
    yield from (page := search(**how))
    while page.token:
        yield from (page := search(**how, page_token=page.token))


def _text(value: object) -> str:
    return printable(value) if isinstance(value, str) else json.dumps(value)


def _plain(value: str) -> str:
    """Only garbench's own keys go into a query, never a user's text."""
    if not re.fullmatch(PLAIN_KEY, value):
        raise ValueError(f"not a key: {value!r}")
    return value
