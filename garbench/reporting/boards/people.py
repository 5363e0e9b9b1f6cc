"""What people said of a row, in blind tests."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from garbench.reporting.boards.leaderboard import Leaderboard
from garbench.reporting.boards.rows import Row
from garbench.storage.results import REAL, Tally

Z = 1.96


class Verdict(NamedTuple):
    against: str
    attr: str
    win_rate: float
    """A tie is half a win."""
    low: float
    high: float
    votes: int
    judge_agreed: float | None
    """Of the votes that were no tie."""
    question: str

    @classmethod
    def of(cls, against: str, attr: str, tallies: list[Tally]) -> "Verdict":
        """With Wilson's 95% interval."""
        won, lost, tied, agreed = (
            sum(getattr(tally, name) for tally in tallies)
            for name in ("won", "lost", "tied", "judge_agreed")
        )
        n = won + lost + tied
        rate = (won + tied / 2) / n
        centre = (n * rate + Z**2 / 2) / (n + Z**2)
        margin = Z * (n * rate * (1 - rate) + Z**2 / 4) ** 0.5 / (n + Z**2)
        low, high = max(0, centre - margin), min(1, centre + margin)
        judge_agreed = agreed / (n - tied) if n > tied else None
        return cls(against, attr, rate, low, high, n, judge_agreed, tallies[0].question)


def verdicts(leaderboard: Leaderboard, row: Row) -> list[Verdict]:
    """Against the real images first, and then against other rows. Only seeds are pooled."""
    names = {
        r.key: each.name for each in leaderboard.rows if not each.published for r in each.results
    }
    names, pooled = names | {REAL: REAL}, defaultdict(list)
    for tally in (tally for result in row.results for tally in result.people):
        if names.get(tally.against, row.name) != row.name and tally.won + tally.lost + tally.tied:
            pooled[names[tally.against], tally.attr, tally.question or tally.source].append(tally)
    found = [Verdict.of(against, attr, tallies) for (against, attr, _), tallies in pooled.items()]
    return sorted(found, key=lambda verdict: verdict.against != REAL)


def people_record(leaderboard: Leaderboard, row: Row) -> dict[str, Any]:
    found = [verdict._asdict() for verdict in verdicts(leaderboard, row)]
    return {"people": found} if any(r.people for r in leaderboard.results) else {}


def people_lines(leaderboard: Leaderboard) -> Iterator[str]:
    told = set()
    for row in leaderboard.shown:
        told.add(row.name)
        for each in verdicts(leaderboard, row):
            if each.against == REAL or each.against not in told:
                on = f" on {each.attr}" * ("," in leaderboard.board.attr)
                agreed = each.judge_agreed
                judge = "" if agreed is None else f" The judge agreed with {agreed:.0%}."
                asked = f" Asked: {each.question}" * bool(each.question)
                yield (
                    f"People's win rate{on}, {row.name} against {each.against}: "
                    f"{each.win_rate:.2f} ({each.low:.2f} to {each.high:.2f}), "
                    f"in {each.votes:,} votes.{judge}{asked}"
                )
