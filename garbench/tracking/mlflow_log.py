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
from garbench.core.errors import printable
from garbench.storage.files import lock_for, within, write_bytes
from garbench.storage.results import Board, Point
from garbench.storage.workspace import PLAIN_KEY, Workspace
from garbench.tracking.connection import BOARD_TAG, connect, server_uri

if TYPE_CHECKING:
    from mlflow.entities import Experiment, Run

KEY_TAG, KIND_TAG, JOB_TAG = "garbench.key", "garbench.kind", "garbench.job"
STAMP_TAG, _STEP_TAG = "garbench.recorded", "garbench.logged_step"
ACTIVE, DELETED, ALL = 1, 2, 3  # mlflow.entities.ViewType's


class MlflowLog:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self.local = workspace, server_uri() is None
        self.client, self.lock = connect(workspace), lock_for(workspace.database)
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

    def board_of(self, run: "Run") -> str:
        return self._boards[run.info.experiment_id]

    def open_run(
        self,
        board: Board,
        key: str,
        name: str,
        tags: Mapping[str, Any],
        params: Mapping[str, Any] | None = None,
    ) -> "Run":
        """The board's run with this key, created if there is none. Hold `lock` while you use it."""
        run = next(iter(self.runs(KEY_TAG, key, board.key)), None) or self.client.create_run(
            self._experiment(board), tags={KEY_TAG: key, **tags}, run_name=_text(name)[:250]
        )
        if params and not run.data.params:
            self._log(run, params=params)
        return run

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
    ) -> None:
        """End a run, as failed if it has an `error` tag. `stamp` is a hash of what is logged."""
        ended = run.info.status in ("FINISHED", "FAILED")
        if ended and run.data.tags.get(STAMP_TAG) == stamp and not self._lacks(run, files):
            return
        changed = [p for p in values if run.data.metrics.get(safe_key(p.name)) != p.value]
        self._log(run, changed, int(time.time() * 1000), tags=tags)
        self.log_files(run, files)
        failed = tags and tags.get("error")
        self.client.set_terminated(run.info.run_id, "FAILED" if failed else "FINISHED")
        self.client.set_tag(run.info.run_id, STAMP_TAG, stamp)

    def log_files(self, run: "Run", files: Mapping[str, bytes | Path]) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            folder = self.folder(run) if self.local else Path(scratch)
            for name, content in _contents(files):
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

    def _lacks(self, run: "Run", files: Mapping[str, bytes | Path]) -> bool:
        """Whether an artifact in the workspace is gone or torn."""
        return self.local and any(
            not (path := self.folder(run) / name).is_file() or path.read_bytes() != content
            for name, content in _contents(files)
        )

    def _experiment(self, board: Board) -> str:
        if found := self.experiments(board.key):
            return str(found[0].experiment_id)
        # A deleted experiment keeps its name, and restoring it would bring back its runs.
        title = f"{board.title[:200]} · {board.key[:8]}"
        names = (title if count == 1 else f"{title} ({count})" for count in itertools.count(1))
        name = next(name for name in names if not self.client.get_experiment_by_name(name))
        tags = {BOARD_TAG: board.key, "mlflow.experimentKind": "custom_model_development"}
        location = self.workspace.path("artifacts", board.key).as_uri() if self.local else None
        experiment: str = self.client.create_experiment(name, location, tags)
        self._boards[experiment] = board.key
        return experiment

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
