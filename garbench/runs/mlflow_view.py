"""Shows the record in MLflow: for each board, an experiment of its rows and one of its seeds."""

import time
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from garbench.core.digest import digest
from garbench.core.version import __version__
from garbench.reporting.boards.leaderboard import Leaderboard, make_leaderboards
from garbench.reporting.pages import descriptions
from garbench.runs.mlflow_runs import PAGE, PAGE_FILE, job_run, page_run, row_run, seed_run
from garbench.runs.published import published_results
from garbench.storage import record
from garbench.storage.files import write_bytes
from garbench.storage.private import seeds_of
from garbench.storage.results import Board, Point, Result
from garbench.storage.workspace import ANY_KEY, Workspace
from garbench.tracking.connection import without_password
from garbench.tracking.experiment import Experiment, experiments_of
from garbench.tracking.runs import ROW, Files, Run
from garbench.tracking.views import address, board_view, seeds_view
from garbench.tracking.writer import Writer

SEEDS = "Seeds · "


class MlflowView(Writer):
    """The workspace's own MLflow gets whole boards, and a server only the seeds that are sent."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        # A folder for each of the server's boards, with an empty file for each seed that it lacks.
        self._outbox = workspace.path("outbox", digest(without_password(self.server or "")))
        self._started: dict[tuple[str, str], float] = {}

    def watch(self, blank: Result, history: Sequence[Point] = (), killed: bool = False) -> None:
        self._started.setdefault(blank.subject, time.time())
        run = replace(job_run(blank), curves=history, status="KILLED" if killed else "RUNNING")
        self.post(blank.subject, partial(self._put_alone, blank, run, time.time()))

    def send(self, result: Result) -> None:
        """A result that was just recorded. One that was not watched waits for its board."""
        if self.server:
            with suppress(OSError):  # on a full disk, which recording it has reported
                write_bytes(self._outbox.joinpath(*result.subject), b"")
        if result.subject in self._started:
            # Under the other settings, its row's other seeds decide nothing.
            row = seeds_of(result, self.workspace) if self.images == "generated" else []
            run = seed_run(result, row, self.workspace, self.images)
            self.post(result.subject, partial(self._put_alone, result, run, time.time()))

    def show(self, boards: Iterable[str], built: Collection[Leaderboard] = ()) -> bool:
        """Bring these boards up to date, and any that a server missed. Returns if that worked.

        `built` may have them already, with their published rows.
        """
        missed = (path.parent.name for path in self._outbox.glob(f"{ANY_KEY}/{ANY_KEY}"))
        for key in dict.fromkeys([*boards, *missed]):
            self.post(key, partial(self._show, key, built))
        return self.flush()

    def show_pooled(self, leaderboard: Leaderboard) -> bool:
        """Its rows and its page. Its seeds are with their own boards."""
        board = leaderboard.board
        self.post(board.key, lambda: self._show_board(leaderboard, self._seeds(board)))
        return self.flush()

    def may_have(self, board: str) -> bool:
        """Whether this MLflow was ever meant to get the board."""
        return not self.server or (self._outbox / board).is_dir()

    def first_page(self, keys: Iterable[str]) -> str:
        """The address of the first of the experiments with these keys that MLflow has."""
        for key in keys:
            for each in experiments_of(self.client, key):
                if each.lifecycle_stage == "active":
                    return address(each.experiment_id)
        return address(None)

    def is_current(self, board: str) -> bool:
        """Known without opening MLflow, which takes seconds."""
        with suppress(OSError):
            state = self._state(self._stats(f"results/{board}/[!.]*"))
            return not self.server and self._note(board).read_bytes() == state
        return False

    def add_to_page(self, board: Board, files: Files) -> None:
        def write() -> None:
            seeds = self._seeds(board, only=(key := self.own_key(PAGE)))
            seeds.log_files(seeds.put(Run(key, PAGE, PAGE)), files)

        self.post((board.key, PAGE), write)

    def _seeds(self, board: Board, only: str | None = None) -> Experiment:
        return self.experiment(board.key, SEEDS + board.title, only)

    def _put_alone(self, result: Result, run: Run, now: float) -> None:
        watched = self._started[result.subject], now
        self._seeds(result.board, run.key).put(replace(run, watched=watched))

    def _show(self, key: str, built: Collection[Leaderboard]) -> None:
        due = {path.name: path for path in (self._outbox / key).glob(ANY_KEY)}
        recorded = self._stats(f"results/{key}/[!.]*")
        stored = record.entries(self.workspace, key)
        if not (entries := list(filter(None, stored.values()))):
            return
        board, results = entries[-1].result.board, record.shown(stored)
        seeds, page = self._seeds(board), self.own_key(PAGE)
        for result in (r for r in results if not self.server or r.subject[1] in due):
            row = [each for each in results if each.row_key == result.row_key]
            seeds.put(seed_run(result, row, self.workspace, self.images))
        if results:
            self._show_board(self._leaderboard(results, built), seeds)
        else:
            self.experiment(self.own_key(key), board.title).delete_others([ROW])
        # A server's seeds stay, since a teammate may have run the same.
        own = [] if self.server else [entry.result.subject[1] for entry in entries]
        seeds.delete_others([ROW], [*own, page, PAGE])  # garbench 0.1 kept rows here too
        for path in due.values():
            path.unlink(missing_ok=True)
        if self.server:
            (self._outbox / key).mkdir(parents=True, exist_ok=True)
        else:
            write_bytes(self._note(key), self._state(recorded))

    def _leaderboard(self, results: list[Result], built: Collection[Leaderboard]) -> Leaderboard:
        board = results[-1].board
        for each in (each for each in built if each.board.key == board.key):
            if set(map(digest, each.results)) == set(map(digest, results)):
                return each
        published = published_results([board.key] if board.official else [])
        return make_leaderboards(results, published, record.boards(self.workspace))[0]

    def _show_board(self, leaderboard: Leaderboard, seeds: Experiment) -> None:
        name, headline, page = leaderboard.name, leaderboard.headline, self.own_key(PAGE)
        seeds.put(page_run(page, leaderboard, self.images))
        followed = {curve for row in leaderboard.rows for curve in row.curves}
        curves = [m for m in dict.fromkeys([*headline, *leaderboard.columns]) if m in followed]
        # First, since garbench 0.1 gave this experiment the name that the rows' now has.
        about = descriptions.OF_SEEDS.format(address(seeds.id))
        seeds.describe(SEEDS + name, about, seeds_view(headline, curves[:4]))
        rows = self.experiment(self.own_key(leaderboard.board.key), name)
        for row in reversed(leaderboard.rows):  # without our view, the UI puts the newest first
            links = {r.label: at for r in row.results if (at := seeds.address_of(r.subject[1]))}
            rows.put(row_run(row, leaderboard, links, self.images))
        rows.delete_others([ROW])
        link = f"{seeds.address_of(page)}/artifacts/{PAGE_FILE}"
        about = descriptions.of_experiment(leaderboard, link, address(rows.id), address(seeds.id))
        rows.describe(name, about, board_view(headline))

    def _note(self, board: str) -> Path:
        return self.workspace.path("cache", f"mlflow-{board}")

    def _state(self, recorded: object) -> bytes:
        database = self._stats(self.workspace.database.name)
        return digest(__version__, recorded, database).encode()

    def _stats(self, pattern: str) -> dict[str, tuple[int, int]]:
        stats = {str(path): path.stat() for path in self.workspace.root.glob(pattern)}
        return {path: (stat.st_size, stat.st_mtime_ns) for path, stat in stats.items()}
