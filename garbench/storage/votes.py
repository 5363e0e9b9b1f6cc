"""The file of votes that `garbench collect` writes, and that its user may edit."""

import csv
import io
from pathlib import Path

from garbench.core.errors import InputError
from garbench.storage.files import write_bytes

COLUMNS = ("left", "right", "choice", "annotator", "question", "ballot", "time")

Vote = dict[str, str]
"""A row of the file."""


def read_votes(file: Path) -> list[Vote]:
    if not (file.exists() and file.stat().st_size):
        return []
    try:
        text = file.read_bytes().decode("utf-8-sig")
        reader = csv.DictReader(io.StringIO(text, newline=""), restval="", strict=True)
        votes = [vote for vote in reader if any(vote.values())]
        if not set(COLUMNS) <= set(reader.fieldnames or ()) or any(None in v for v in votes):
            raise csv.Error(f"its columns are not {','.join(COLUMNS)}")
    except (UnicodeError, csv.Error) as error:
        raise InputError(
            f"{file} is not as `garbench collect` writes it: {error}. Save it as UTF-8 with "
            "commas, or name another --out."
        ) from error
    return votes


def write_votes(file: Path, votes: list[Vote]) -> None:
    columns = dict.fromkeys([*COLUMNS, *(name for vote in votes[:1] + votes[-1:] for name in vote)])
    writer = csv.DictWriter(text := io.StringIO(), list(columns), lineterminator="\n")
    writer.writeheader()
    writer.writerows(votes)
    write_bytes(file, text.getvalue().encode())


def question_of(vote: Vote) -> str:
    """Without the apostrophe that keeps a spreadsheet from running it."""
    return vote["question"].removeprefix("'")
