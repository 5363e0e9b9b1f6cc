"""Keeps the record's tallies of blind tests equal to what the files of votes last held."""

import secrets
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pydantic import BaseModel, Field

from garbench.core.digest import digest
from garbench.core.errors import InputError, describe, warn, writing_to
from garbench.storage import formats, record
from garbench.storage.files import DamagedFileError, lock_for, read_record, write_record
from garbench.storage.results import Result, Tally
from garbench.storage.votes import BLIND_NAME, CHOICES, Vote, question_of, read_votes
from garbench.storage.workspace import Workspace

INDEX, FORMAT = "blind-tests.json", formats.Format("lists of blind tests", 1)


class _Index(BaseModel):
    source: str = Field(default_factory=lambda: secrets.token_hex(8))
    """Tells the tallies that were counted here from imported ones."""
    tests: list[tuple[str, str, Path]] = []
    """A board's key, an attribute and a file, which is relative if it is in the workspace."""


def usual_file(workspace: Workspace, board: str, attr: str) -> Path:
    return workspace.path("votes", digest(board, attr), suffix=".csv")


def follow(workspace: Workspace, board: str, attr: str, file: Path) -> None:
    """From now on, the board counts the votes in this file."""
    test, path = (board, attr, _as_listed(workspace, file)), workspace.root / INDEX
    if test not in _index(workspace).tests:
        with writing_to(path), lock_for(path):
            (index := _index(workspace)).tests.append(test)
            write_record(path, FORMAT, index)


def refuse_if_lost(workspace: Workspace, board: str, attr: str, file: Path) -> None:
    """A new file in the place of a missing one would take its votes off the board."""
    test, listed = _Test(workspace, board, attr), _as_listed(workspace, file)
    with writing_to(file):
        if not (workspace.root / listed).exists() and test.has_counts_of(listed):
            raise InputError(
                f"{file} is missing, and the board holds the only count of its votes. Put it "
                "back, or change --out. To drop those votes, make an empty file there."
            )


def recount(workspace: Workspace) -> None:
    """Call it before results are read from the record."""
    files = defaultdict(list)
    with _keeping_last_counts():
        # A file in its usual place counts even if it was only copied there.
        for found in record.boards(workspace) if (workspace.root / "votes").is_dir() else ():
            for attr in found.attr.split(","):
                with _keeping_last_counts():
                    if (file := usual_file(workspace, found.key, attr)).exists():
                        follow(workspace, found.key, attr, file)
        for board, attr, file in _index(workspace).tests:
            files[board, attr].append(file)
    for (board, attr), its_files in files.items():
        with _keeping_last_counts():
            _Test(workspace, board, attr).recount(its_files)


class _Test:
    """One attribute of one board. Files are named as the index lists them."""

    def __init__(self, workspace: Workspace, board: str, attr: str) -> None:
        self.workspace, self.board, self.attr = workspace, board, attr
        self.salt = _index(workspace).source
        self.usual = _as_listed(workspace, usual_file(workspace, board, attr))

    def recount(self, files: list[Path]) -> None:
        """Only a file that can be read takes votes away."""
        held: dict[Path, dict[str, Vote]] = {}
        for file in files:
            with _keeping_last_counts():
                if (path := self.workspace.root / file).exists():
                    held[file] = _by_ballot(path)
        votes = {ballot: vote for each in held.values() for ballot, vote in each.items()}
        counted = self._tallies(votes, held)

        def now(result: Result) -> list[Tally]:
            stale = [tally for file in held for tally in self._counts_of(file, result)]
            stale += [t for t in result.people if t.attr == self.attr and t.first_ballot in votes]
            return [tally for tally in result.people if tally not in stale] + counted[result.key]

        for path, entry in record.entries(self.workspace, self.board).items():
            if entry and set(map(repr, now(entry.result))) != set(map(repr, entry.result.people)):
                with lock_for(path):
                    entry = read_record(path, formats.RESULT, record.Entry)
                    entry.result.people = now(entry.result)
                    write_record(path, formats.RESULT, entry)
        for file in (file for file in files if file not in held):
            with _keeping_last_counts():
                if not (path := self.workspace.root / file).exists() and self.has_counts_of(file):
                    raise InputError(f"{path} is missing. If it moved, give it as --out.")

    def has_counts_of(self, file: Path) -> bool:
        entries = filter(None, record.entries(self.workspace, self.board).values())
        return any(self._counts_of(file, entry.result) for entry in entries)

    def _counts_of(self, file: Path, result: Result) -> list[Tally]:
        sources = [digest(self.salt, file)]
        if self.workspace.job(result.key).is_dir():  # the first release's, unless imported
            sources.append("" if file == self.usual else digest(self.workspace.root / file))
        return [t for t in result.people if t.attr == self.attr and t.source in sources]

    def _tallies(
        self, votes: dict[str, Vote], held: dict[Path, dict[str, Vote]]
    ) -> dict[str, list[Tally]]:
        """By run. Votes that several files hold count once, and apart from each file's others."""
        found: dict[object, Tally] = {}
        by_run = defaultdict(list)
        for ballot, vote in (item for item in votes.items() if item[1]["choice"] != "skip"):
            files, question = tuple(f for f in held if ballot in held[f]), question_of(vote)
            for side, other in (("left", "right"), ("right", "left")):
                run, against = vote[side].partition("/")[0], vote[other].partition("/")[0]
                if not (tally := found.get(key := (run, against, question, files))):
                    tally = found[key] = Tally(against=against, attr=self.attr, question=question)
                    tally.source, tally.first_ballot = digest(self.salt, files[0]), ballot
                    by_run[run].append(tally)
                tally.won += vote["choice"] == side
                tally.lost += vote["choice"] == other
                tally.tied += vote["choice"] == "tie"
                tally.judge_agreed += vote["choice"] == vote.get("judge") != "tie"
        return by_run


def _by_ballot(file: Path) -> dict[str, Vote]:
    for vote in (votes := read_votes(file)):
        if vote["choice"] not in CHOICES:
            raise InputError(f"{file} has the choice {vote['choice']!r}. Use {', '.join(CHOICES)}.")
        for name in (n for n in (vote["left"], vote["right"]) if not BLIND_NAME.fullmatch(n)):
            raise InputError(f"{file} names {name!r}, which is no image of a blind test.")
    return {vote["ballot"] or digest(vote): vote for vote in votes}


@contextmanager
def _keeping_last_counts() -> Iterator[None]:
    try:
        yield
    except (InputError, OSError, DamagedFileError) as error:
        warn(f"Some votes are shown as they were last counted. {describe(error)}")


def _as_listed(workspace: Workspace, file: Path) -> Path:
    file = file.expanduser().resolve()
    return file.relative_to(workspace.root) if file.is_relative_to(workspace.root) else file


def _index(workspace: Workspace) -> _Index:
    try:
        return read_record(workspace.root / INDEX, FORMAT, _Index)
    except DamagedFileError:
        return _Index()
