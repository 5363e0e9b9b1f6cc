"""Results in MLflow: a run for each, which carries a copy of it."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from garbench.core.digest import digest
from garbench.core.errors import describe, warn
from garbench.storage import formats, record
from garbench.storage.files import DamagedFileError, read_record, sealed
from garbench.storage.private import may_show_samples, seeds_of, shareable
from garbench.storage.record import Entry
from garbench.storage.results import Point, Result
from garbench.storage.workspace import GRID, TRACEBACK, WEIGHTS
from garbench.tracking.connection import RESULT_COPY
from garbench.tracking.mlflow_log import ALL, JOB_TAG, KEY_TAG, KIND_TAG, STAMP_TAG, MlflowLog

if TYPE_CHECKING:
    from mlflow.entities import Run

_TERMS = ("dataset", "attr", "conditional", "preset", "precision", "steps", "batch_size", "ema")


class ResultRuns(MlflowLog):
    at_odds = False
    """Whether it and the record were found to differ in a way that could not be mended."""

    def log_progress(self, blank: Result, history: Sequence[Point]) -> None:
        with self.lock:
            self.mark(run := self._run_of(blank), running=True)
            self.log_curves(run, history)

    def mark_interrupted(self, blank: Result) -> None:
        with self.lock:
            for run in self.runs(KEY_TAG, blank.subject[1], blank.board.key):
                self.mark(run, running=False)

    def log_result(self, result: Result) -> None:
        """With those of its weights and pictures that may go there."""
        with self.lock:
            run, folder = self._run_of(result), self.workspace.job(result.key)
            # A server's copy may have a teammate's metrics.
            copy = result if self.local else result.on_top_of(self._copy_in(run))
            row = seeds_of(copy, self.workspace) if self.images == "generated" else []
            copy = shareable(copy, self.images, row)
            files: dict[str, bytes | Path] = {
                **{n: folder / n for n in ([TRACEBACK] if result.error else [WEIGHTS, GRID])},
                **{f"during-training/{path.name}": path for path in folder.glob("samples-*.png")},
                RESULT_COPY: sealed(formats.RESULT, copy.model_dump(mode="json")).encode(),
            }
            values = result.values | ({"seconds": result.seconds} if result.seconds else {})
            tags = {f"provenance.{name}": value for name, value in result.provenance.items()}
            tags |= {"flags": ",".join(result.flags), "error": "; ".join(result.problems)}
            final = [Point(name, result.board.steps, value) for name, value in values.items()]
            self.log_curves(run, result.shown_history())
            checked = [GRID] if may_show_samples(row, self.images) else []
            stamp = _stamp(result) if self.local else digest(_stamp(result), self.images, checked)
            self.finish(run, stamp, files, final, tags, checked)

    def by_subject(self, board: str | None = None) -> "dict[Any, Run]":
        """Each result's run: a deleted one only if it has no other. This writes nothing."""
        kinds = ("method", "reference", "external")
        found = [run for kind in kinds for run in self.runs(KIND_TAG, kind, board, ALL)]
        found.sort(key=lambda run: (not is_deleted(run), run.info.start_time))
        return {(self.board_of(run), run.data.tags.get(KEY_TAG)): run for run in found}

    def reconcile(self, board: str | None = None) -> tuple[list[Entry], set[str]]:
        """Returns what is on the boards, and the keys of those that this has changed.

        MLflow has the last word on which of its runs are deleted, and the record on all else.
        The workspace's own database and the record each get what only the other has. A server's
        results are only read, and it is sent only those that a command asks for.
        """
        with self.lock:
            runs = self.by_subject(board)
            stored = filter(None, record.entries(self.workspace, board).values())
            entries: dict[Any, Entry] = {entry.result.subject: entry for entry in stored}
            theirs, changed = list[Entry](), set[str]()
            for subject, run in runs.items():
                entry, removed = entries.get(subject), is_deleted(run)
                if not self.local and not removed:
                    theirs += filter(None, [self._entry_in(run, needed=entry is None)])
                if entry and entry.removed == removed:
                    continue
                if entry := entry or (self._entry_in(run, needed=True) if self.local else None):
                    with formats.passing_over():
                        entries[subject] = record.adopt(self.workspace, entry, removed)
                        changed.add(subject[0])
            if self.local:
                changed |= self._catch_up(entries.values(), runs)
        shown = [entry for entry in entries.values() if not entry.removed]
        return shown + theirs, changed

    def _catch_up(self, entries: Iterable[Entry], runs: "Mapping[Any, Run]") -> set[str]:
        """Log what the database lacks. Returns the boards that this has changed.

        `mlflow gc` leaves no trace of a run, so the default experiment's tags note each one.
        """
        noted, changed = self.client.get_experiment("0").tags, set()
        for entry in sorted((e for e in entries if not e.removed), key=lambda e: e.recorded):
            result = entry.result
            run, note = runs.get(result.subject), ".".join(["garbench", *result.subject])
            try:
                if note in noted and not run:
                    entry.removed = record.adopt(self.workspace, entry, removed=True).removed
                    changed.add(result.board.key)
                elif not run or run.data.tags.get(STAMP_TAG) != _stamp(result):
                    self.log_result(result)
                    changed.add(result.board.key)
                if note not in noted:
                    with suppress(Exception):  # someone may have deleted that experiment
                        self.client.set_experiment_tag("0", note, "logged")
            except Exception as error:
                self.at_odds = True
                warn(f"MLflow does not take {result.label} ({describe(error):.200}).")
        return changed

    def _run_of(self, result: Result) -> "Run":
        tags = {KIND_TAG: result.kind, JOB_TAG: result.key}
        return self.open_run(result.board, result.subject[1], result.label, tags, _params(result))

    def _entry_in(self, run: "Run", needed: bool) -> Entry | None:
        try:
            result = self._copy_in(run)
        except formats.UnknownFormatError as error:
            warn(f"Leaving out {run.info.run_name}: {error}")
            return None
        if result:
            return Entry(result=result, recorded=(run.info.end_time or 0) / 1000)
        if needed and STAMP_TAG in run.data.tags and not is_deleted(run):
            self.at_odds = True
            warn(f"The record of {run.info.run_name} is missing. Rerun it to restore it.")
        return None

    def _copy_in(self, run: "Run") -> Result | None:
        if STAMP_TAG in run.data.tags:
            with suppress(DamagedFileError), self.artifact(run, RESULT_COPY) as path:
                return read_record(path, formats.RESULT, Result)
        return None


def is_deleted(run: "Run") -> bool:
    return bool(run.info.lifecycle_stage != "active")


def _stamp(result: Result) -> str:
    return digest(result.model_dump(mode="json", exclude_defaults=True))


def _params(result: Result) -> dict[str, Any]:
    board, own = result.board, ("method", "seed", "trials", "samples", "package", "version", "code")
    return {
        **{k: getattr(result, k) for k in own},
        **{f"method.{k}": v for k, v in result.options.items()},
        **{
            k: getattr(board, k)
            for k in (*_TERMS, "preferred_fraction", "target_shares", "reference")
        },
        **{f"{role}.{k}": v for role, options in board.options.items() for k, v in options.items()},
        **{f"data.{k}": v for k, v in board.facts.items()},
        **{f"{role}.weights_hash": report.weights for role, report in board.rankers.items()},
        **{f"{role}.accuracy": report.accuracy for role, report in board.rankers.items()},
    }
