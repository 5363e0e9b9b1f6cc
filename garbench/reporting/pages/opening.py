"""What a board's page says first: the task in words, and whose pictures to look at."""

from collections.abc import Sequence
from typing import NamedTuple

from garbench.reporting.boards.captions import mean_over
from garbench.reporting.boards.glossary import dataset_words
from garbench.reporting.boards.leaderboard import Leaderboard
from garbench.reporting.boards.numbers import number
from garbench.reporting.boards.rows import Row
from garbench.storage.results import BASE_SAMPLES
from garbench.storage.rules import BUDGET, WIN_RATE

UNTOUCHED_METHOD, MOST_OWN = "base", 3


class Highlight(NamedTuple):
    title: str
    row: Row
    on: Leaderboard

    @property
    def score(self) -> str:
        on, metrics = self.on, self.row.metrics
        if on.preference != WIN_RATE or on.parts:
            return f"{on.ranked_by} {number(metrics[on.ranked_by].mean)}"
        whole, ranked = (f"{metrics[name].mean:.0%}" for name in (WIN_RATE, on.ranked_by))
        rival = "the base" if on.board.dataset == BASE_SAMPLES else "a real picture"
        within = f", or {ranked} within the budget" * (ranked != whole)
        return f"beats {rival} {whole} of the time{within}"


def task_in_words(leaderboard: Leaderboard) -> str:
    board = leaderboard.board
    if leaderboard.parts:
        first = task_in_words(leaderboard.singles[0])
        return f"{mean_over(leaderboard)} The pictures are from the first. {first}"
    data, question = dataset_words(board)
    aim = f"win the question “{question}”" if question else f"are preferred for {board.attr}"
    if board.target_shares:
        aim = "fall into the classes in the shares that were asked for"
    votes = f"gets {board.votes:,} of people's votes and " if board.votes else ""
    start = "starts from one pretrained generator" if board.base else "starts from nothing"
    lines = [data, f"Each method {votes}{start}. It must draw pictures that {aim}"]
    lines[-1] += "" if aim.endswith("”") else "."
    if board.preferences == "proxy" and not board.self_judged:
        lines.append("Its comparisons come from a proxy, which has learned the preference.")
    if leaderboard.has_budget:
        lines.append(f"It may drift {BUDGET:g} nats from that generator.")
    unseen = "A judge that no method sees scores them."
    return " ".join([*lines, "The reward itself scores them." if board.self_judged else unseen])


def highlights(leaderboard: Leaderboard, others: Sequence[Leaderboard] = ()) -> list[Highlight]:
    """The untouched base, the best for what a reader has, and the reader's own."""
    board, ranked = leaderboard.board, _ranked(leaderboard)
    # A proxy of a few votes is a poor reward, so that question goes to the board with them all.
    whole = (e for e in others if _task(e) == _task(leaderboard) and not e.board.votes)
    rewarded = next(whole, leaderboard) if board.votes else leaderboard
    reward = "Best with a reward" + ", on the board with every vote" * (rewarded is not leaderboard)
    bests = [
        *_first("Best with comparisons alone", leaderboard, "pairs"),
        *_first(reward, rewarded, "scores", "gradients"),
    ]
    shown = [each.row for each in bests]
    groups = {
        "Before": [row for row in ranked if row.first.method == UNTOUCHED_METHOD][:1],
        "Best": [row for row in ranked[:1] if row not in shown],
    }
    own = [Highlight("Yours", row, leaderboard) for row in leaderboard.own if row.rank]
    first = [Highlight(title, row, leaderboard) for title, rows in groups.items() for row in rows]
    return [each for each in first + bests + own[:MOST_OWN] if each.row in each.on.shown]


def _first(title: str, leaderboard: Leaderboard, *needs: str) -> list[Highlight]:
    rows = [row for row in _ranked(leaderboard) if row.first.learns_from in needs]
    return [Highlight(title, row, leaderboard) for row in rows[:1]]


def _task(leaderboard: Leaderboard) -> tuple[object, ...]:
    return leaderboard.board.dataset, leaderboard.board.attr, leaderboard.board.base


def _ranked(leaderboard: Leaderboard) -> list[Row]:
    return [row for row in leaderboard.rows if row.rank]
