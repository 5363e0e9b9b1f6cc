"""The file of votes that `garbench collect` writes, and that its user may edit."""

import csv
import io
import re
from pathlib import Path

from garbench.core.errors import InputError
from garbench.storage.files import write_bytes
from garbench.storage.results import REAL

COLUMNS = ("left", "right", "choice", "annotator", "question", "ballot", "time")
CHOICES = ("left", "right", "tie", "skip")
BLIND_NAME = re.compile(rf"({REAL}|[0-9a-f]{{16}})/\d+")  # of an image in a blind test

Vote = dict[str, str]
"""A row of the file."""


def read_votes(file: Path) -> list[Vote]:
    if not (file.exists() and file.stat().st_size):
        return []
    try:
        text = file.read_bytes().decode("utf-8-sig")
        reader = csv.DictReader(io.StringIO(text, newline=""), restval="", strict=True)
        votes = list(reader)
        if not set(COLUMNS) <= set(reader.fieldnames or ()) or any(None in v for v in votes):
            raise csv.Error(f"its columns are not {','.join(COLUMNS)}")
    except (UnicodeError, csv.Error) as error:
        raise InputError(
            f"{file} is not as `garbench collect` writes it: {error}. Save it as UTF-8 with "
            "commas, or name another --out."
        ) from error
    typed = [{name: _as_meant(name, cell) for name, cell in vote.items()} for vote in votes]
    return [vote for vote in typed if any(vote.values())]


def write_votes(file: Path, votes: list[Vote]) -> None:
    columns = dict.fromkeys([*COLUMNS, *(name for vote in votes[:1] + votes[-1:] for name in vote)])
    writer = csv.DictWriter(text := io.StringIO(), list(columns), lineterminator="\n")
    writer.writeheader()
    writer.writerows(votes)
    write_bytes(file, text.getvalue().encode())


def question_of(vote: Vote) -> str:
    """Without the apostrophe that keeps a spreadsheet from running it."""
    return vote["question"].removeprefix("'")


def _as_meant(column: str, cell: str) -> str:
    word = cell.strip().lower()
    return word if column in ("choice", "judge") and word in CHOICES else cell.strip()
