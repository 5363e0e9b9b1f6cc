"""Keeps the record's tallies of blind tests equal to what the files of votes hold now."""

import secrets
from collections import defaultdict
from pathlib import Path

from pydantic import BaseModel, Field

from garbench.core.digest import digest
from garbench.core.errors import InputError, describe, warn, writing_to
from garbench.storage import formats, record
from garbench.storage.files import DamagedFileError, lock_for, read_record, write_record
from garbench.storage.results import Tally
from garbench.storage.votes import Vote, question_of, read_votes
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
    file, path = file.expanduser().resolve(), workspace.root / INDEX
    inside = file.is_relative_to(workspace.root)
    test = board, attr, file.relative_to(workspace.root) if inside else file
    if test not in _index(workspace).tests:
        with writing_to(path), lock_for(path):
            (index := _index(workspace)).tests.append(test)
            write_record(path, FORMAT, index)


def recount(workspace: Workspace) -> None:
    """Call it before results are read from the record."""
    try:
        # A file in its usual place counts even if it was only copied there.
        for found in record.boards(workspace) if (workspace.root / "votes").is_dir() else ():
            for attr in found.attr.split(","):
                if (file := usual_file(workspace, found.key, attr)).exists():
                    follow(workspace, found.key, attr, file)
        index, files = _index(workspace), defaultdict(list)
        for board, attr, file in index.tests:
            files[board, attr].append(workspace.root / file)
        for (board, attr), its_files in files.items():
            _recount(workspace, board, attr, its_files, index.source)
    except (InputError, OSError, DamagedFileError) as error:
        warn(f"People's votes are shown as they were last counted. {describe(error)}")


def _recount(workspace: Workspace, board: str, attr: str, files: list[Path], source: str) -> None:
    # By ballot, so that a copy of a file adds nothing.
    votes = {vote["ballot"] or str(vote): vote for file in files for vote in read_votes(file)}
    counted = _tallies(list(votes.values()), attr, source)
    usual = usual_file(workspace, board, attr)
    earlier_sources = {"" if file == usual else digest(str(file)) for file in files}

    def now(entry: record.Entry) -> list[Tally]:
        key, people = entry.result.key, entry.result.people
        own = {source} | (earlier_sources if workspace.job(key).is_dir() else set())
        kept = [t for t in people if t.source not in own and t.first_ballot not in votes]
        return [t for t in people if t.attr != attr or t in kept] + counted[key]

    fewer = False
    for path, entry in record.entries(workspace, board).items():
        if entry and sorted(map(repr, now(entry))) != sorted(map(repr, entry.result.people)):
            with lock_for(path):
                entry = read_record(path, formats.RESULT, record.Entry)
                fewer |= _total(people := now(entry)) < _total(entry.result.people)
                entry.result.people = people
                write_record(path, formats.RESULT, entry)
    for file in files:
        if fewer and not file.exists():
            warn(f"{file} is gone, so its votes left the board. If it moved, give it as --out.")


def _total(tallies: list[Tally]) -> int:
    return sum(tally.won + tally.lost + tally.tied for tally in tallies)


def _tallies(votes: list[Vote], attr: str, source: str) -> dict[str, list[Tally]]:
    """By run, one for each opponent and question."""
    found: dict[tuple[str, str, str], Tally] = {}
    by_run = defaultdict(list)
    for vote in (vote for vote in votes if vote["choice"] in ("left", "right", "tie")):
        for side, other in (("left", "right"), ("right", "left")):
            run, against = vote[side].partition("/")[0], vote[other].partition("/")[0]
            if (key := (run, against, question_of(vote))) not in found:
                found[key] = Tally(against=against, attr=attr, question=key[2], source=source)
                found[key].first_ballot = vote["ballot"]
                by_run[run].append(found[key])
            tally = found[key]
            tally.won += vote["choice"] == side
            tally.lost += vote["choice"] == other
            tally.tied += vote["choice"] == "tie"
            tally.judge_agreed += vote["choice"] == vote.get("judge") != "tie"
    return by_run


def _index(workspace: Workspace) -> _Index:
    try:
        return read_record(workspace.root / INDEX, FORMAT, _Index)
    except DamagedFileError:
        return _Index()
