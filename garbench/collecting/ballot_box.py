"""The ballots that are handed out for a file of votes."""

import re
import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from garbench.collecting.contest import Contest
from garbench.core.digest import digest
from garbench.core.errors import InputError, printable, writing_to
from garbench.reporting.boards.formats import no_formula
from garbench.storage.files import lock_for
from garbench.storage.votes import COLUMNS, Vote, question_of, read_votes, write_votes

REPEATED = 0.15  # of pairs are ones that someone else had, which shows how far people agree
TRIES = 30  # at a pair that is new to the voter
SIDES = ("left", "right")


class StaleBallotError(Exception):
    """It was handed out for another question or other images."""


class Ballot(NamedTuple):
    """Hashes of all that a voter was shown, so that no answer is filed under anything else."""

    serial: str
    question: str
    left: str
    left_content: str
    right: str
    right_content: str

    @classmethod
    def read(cls, text: str) -> "Ballot | None":
        fields = text.split("-")
        return cls(*fields) if len(fields) == len(cls._fields) else None


class BallotBox:
    """The file is the only state, so tabs, servers and restarts all see the same votes.

    A ballot is stored with its vote, so one that is sent twice counts once. `vouched` says that
    the file is known to be meant for these images, even if its ballots cannot show that.
    """

    def __init__(
        self, contest: Contest, file: Path, question: str | None, vouched: bool = True
    ) -> None:
        self.contest, self.file = contest, file.expanduser().resolve()
        self.names = {self._hash(name): name for name in contest.names}
        self.checked: set[str] = set()
        """The ballots in the file that are known to belong there."""
        self._turn = threading.Lock()  # or a vote that polls for the file could follow its undo
        with self._open(may_begin=True) as votes:
            usual = question_of(votes[0]) if votes else contest.usual_question
            self.question = _line(question or "") or usual
            self._check(votes)
            proof = (v for v in votes if Ballot.read(v["ballot"]) and contest.content(v["left"]))
            if votes and not (vouched or any(proof)):
                raise InputError(
                    f"{self.file} holds votes on images of these names, which may be other "
                    "images. If they are these, give it as --out. If not, name another file."
                )
            write_votes(self.file, votes)  # so that a file which cannot be written is known now

    def pair(self, ballot: str) -> list[str]:
        if not (shown := Ballot.read(ballot)) or shown.question != self._hash(self.question):
            raise StaleBallotError("The question has changed, so that vote was not counted.")
        names = [self.names.get(name, "") for name in (shown.left, shown.right)]
        if not all(names) or self._ballot(shown.serial, *names) != ballot:
            raise StaleBallotError("Those images have changed, so that vote was not counted.")
        return names

    def next(self, voter: str) -> tuple[str, str]:
        """A ballot whose images can be shown, and why any other was passed over."""
        with self._open() as votes:
            seen = {_pair_of(vote) for vote in votes if _is_by(vote, voter)}
        known = set(self.contest.names)
        pairs = (p for p in map(_pair_of, votes) if p not in seen and known.issuperset(p))
        others = [pair for pair in pairs if self.contest.may_meet(*pair)]
        chance, trouble = secrets.SystemRandom(), ""
        for attempt in range(2 * TRIES):
            again = others and chance.random() < REPEATED
            names = list(chance.choice(others)) if again else self.contest.draw(chance)
            chance.shuffle(names)
            if tuple(sorted(names)) not in seen or attempt >= TRIES:
                try:
                    for name in names:
                        self.contest.image(name)
                    return self._ballot(f"b{secrets.token_hex(6)}", *names), trouble
                except InputError as error:
                    trouble = str(error)
        raise InputError(trouble)

    def count(self, voter: str) -> int:
        with self._open() as votes:
            return sum(_is_by(vote, voter) and vote["choice"] != "skip" for vote in votes)

    def cast(self, ballot: str, choice: str, voter: str) -> None:
        with self._open() as votes:
            if all(vote["ballot"] != ballot for vote in votes):
                left, right = self.pair(ballot)
                self._check(votes)  # another server may have written to it
                now = datetime.now(UTC).isoformat(timespec="seconds")
                texts = no_formula(_line(voter)), no_formula(self.question)
                vote = dict(zip(COLUMNS, (left, right, choice, *texts, ballot, now), strict=True))
                write_votes(self.file, [*votes, vote | self.contest.facts(left, right)])
                self.checked.add(ballot)

    def withdraw(self, ballot: str) -> bool:
        """Whether its pair can be shown again."""
        with self._open() as votes:
            write_votes(self.file, rest := [vote for vote in votes if vote["ballot"] != ballot])
        with suppress(StaleBallotError):
            return bool(self.pair(ballot))
        if rest == votes:
            raise StaleBallotError("That vote is not in this file of votes, so nothing was undone.")
        return False

    def _ballot(self, serial: str, *names: str) -> str:
        sides = [self._hash(part) for name in names for part in (name, self.contest.content(name))]
        return "-".join(Ballot(serial, self._hash(self.question), *sides))

    def _hash(self, text: str | None) -> str:
        return digest(self.contest.salt, text)[:12]

    def _check(self, votes: list[Vote]) -> None:
        """One file holds one question about one set of images."""
        new = [vote for vote in votes if vote["ballot"] not in self.checked]
        contents = {name: self.contest.content(name) for name in {v[s] for v in new for s in SIDES}}
        absent = sorted(name for name, content in contents.items() if content is None)
        if not self.checked and len(absent) > len(contents) / 2:
            raise InputError(
                f"{self.file} holds votes on other images, such as {absent[0]}. Change --out."
            )
        for vote in new:
            if (asked := question_of(vote)).lstrip("'") != self.question.lstrip("'"):
                raise InputError(
                    f"{self.file} holds answers to {asked!r}. "
                    "Leave out --question, or change --out."
                )
            if shown := Ballot.read(vote["ballot"]):
                for side, then in (("left", shown.left_content), ("right", shown.right_content)):
                    if (now := contents[vote[side]]) and self._hash(now) != then:
                        raise InputError(
                            f"{self.file} holds votes on another {vote[side]}. Change --out, or, "
                            "if you replaced that image, delete its rows."
                        )
        self.checked.update(vote["ballot"] for vote in new)

    @contextmanager
    def _open(self, may_begin: bool = False) -> Iterator[list[Vote]]:
        if not (may_begin or self.file.exists()):
            raise InputError(
                f"{self.file} is gone. Put it back, or restart garbench collect with --out and "
                "its new name."
            )
        with self._turn, writing_to(self.file), lock_for(self.file):
            yield read_votes(self.file)


def _pair_of(vote: Vote) -> tuple[str, ...]:
    return tuple(sorted(vote[side] for side in SIDES))


def _is_by(vote: Vote, voter: str) -> bool:
    return vote["annotator"] == no_formula(_line(voter))


def _line(text: str) -> str:
    return " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", printable(text)).split())
