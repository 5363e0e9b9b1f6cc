"""The file of votes, and the ballots that are handed out for it."""

import csv
import io
import random
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from garbench.collecting.contest import Contest, Vote
from garbench.core.digest import digest
from garbench.core.errors import InputError, printable, writing_to
from garbench.reporting.boards.formats import no_formula
from garbench.storage.files import lock_for, write_bytes

COLUMNS = ("left", "right", "choice", "annotator", "question", "ballot", "time")
REPEATED = 0.15  # of pairs are ones that someone else had, which shows how far people agree
TRIES = 30  # at a pair that is new to the voter


class StaleBallotError(Exception):
    """It was handed out for other images."""


class BallotBox:
    """The file is the only state, so tabs, servers and restarts all see the same votes.

    A ballot is a random name that decides a pair and its sides. It is stored with the vote, so
    one that is sent twice counts once.
    """

    def __init__(self, contest: Contest, file: Path, question: str | None) -> None:
        self.contest, self.file = contest, file.expanduser().resolve()
        self.prefix = f"b{digest('ballots', contest.identity)[:8]}"
        with self._open() as votes:
            before = votes[0]["question"] if votes else None
            self.question = _line(question or "") or (
                before or contest.usual_question
            ).removeprefix("'")
            if before is not None and before.lstrip("'") != self.question.lstrip("'"):
                raise InputError(
                    f"{file} holds answers to {before!r}. Leave out --question, or change --out."
                )
            self._write(votes)  # so that a file which cannot be written is known now

    def pair(self, ballot: str) -> list[str]:
        if not (parts := re.fullmatch(f"{self.prefix}([0-9a-f]{{16}})[0-9a-f]{{8}}", ballot)):
            raise StaleBallotError
        names = self.contest.draw(random.Random(digest(self.contest.identity, parts[1])))
        random.Random(digest(self.contest.identity, ballot)).shuffle(names)
        return names

    def next(self, voter: str) -> tuple[str, int]:
        """A ballot, and how many votes this voter has given."""
        with self._open() as votes:
            own = [vote for vote in votes if vote["annotator"] == no_formula(_line(voter))]
        seen = {frozenset((vote["left"], vote["right"])) for vote in own}
        earlier = [vote["ballot"] for vote in votes if vote["ballot"].startswith(self.prefix)]
        chance = secrets.SystemRandom()
        for _ in range(TRIES):
            again = len(own) < len(votes) and earlier and chance.random() < REPEATED
            start = chance.choice(earlier)[:-8] if again else self.prefix + secrets.token_hex(8)
            if frozenset(self.pair(ballot := start + secrets.token_hex(4))) not in seen:
                break
        return ballot, sum(vote["choice"] != "skip" for vote in own)

    def cast(self, ballot: str, choice: str, voter: str) -> None:
        left, right = self.pair(ballot)
        now = datetime.now(UTC).isoformat(timespec="seconds")
        cells = (
            left,
            right,
            choice,
            no_formula(_line(voter)),
            no_formula(self.question),
            ballot,
            now,
        )
        with self._open() as votes:
            if all(vote["ballot"] != ballot for vote in votes):
                vote = dict(zip(COLUMNS, cells, strict=True))
                self._write([*votes, vote | self.contest.facts(left, right)])

    def withdraw(self, ballot: str) -> None:
        self.pair(ballot)
        with self._open() as votes:
            self._write([vote for vote in votes if vote["ballot"] != ballot])

    @contextmanager
    def _open(self) -> Iterator[list[Vote]]:
        with writing_to(self.file), lock_for(self.file):
            yield self._read() if self.file.exists() and self.file.stat().st_size else []

    def _read(self) -> list[Vote]:
        try:
            text = self.file.read_bytes().decode("utf-8-sig")
            reader = csv.DictReader(io.StringIO(text, newline=""), restval="", strict=True)
            votes = [vote for vote in reader if any(vote.values())]
            if not set(COLUMNS) <= set(reader.fieldnames or ()) or any(None in v for v in votes):
                raise csv.Error(f"its columns are not {','.join(COLUMNS)}")
        except (UnicodeError, csv.Error) as error:
            raise InputError(
                f"{self.file} is not as `garbench collect` writes it: {error}. Save it as UTF-8 "
                "with commas, or name another --out."
            ) from error
        return votes

    def _write(self, votes: list[Vote]) -> None:
        columns = dict.fromkeys(
            [*COLUMNS, *(name for vote in votes[:1] + votes[-1:] for name in vote)]
        )
        writer = csv.DictWriter(text := io.StringIO(), list(columns), lineterminator="\n")
        writer.writeheader()
        writer.writerows(votes)
        write_bytes(self.file, text.getvalue().encode())
        self.contest.changed(votes)


def _line(text: str) -> str:
    return " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", printable(text)).split())
