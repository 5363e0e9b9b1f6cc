"""What a board's page says first: the task in words, and whose pictures to look at."""

import math
from dataclasses import replace
from itertools import groupby

from garbench.reporting.boards.glossary import dataset_words
from garbench.reporting.boards.leaderboard import Leaderboard
from garbench.reporting.boards.numbers import number
from garbench.reporting.boards.rows import Row
from garbench.storage.results import BASE_SAMPLES
from garbench.storage.rules import BUDGET, WIN_RATE

UNTOUCHED_METHOD, MOST_OWN = "base", 3
_BY_REWARD = "The reward itself scores the pictures, and is both proxy and judge."
_BY_JUDGE = (
    "Methods may learn from the proxy, a scorer that is fitted to their comparisons. The judge, "
    "another that none of them sees, scores their pictures."
)
_DRIFT = (
    f" Drift is KL divergence from the generator, in nats. A method may drift {BUDGET:g} nats, as "
    f"far as keeping one picture in {math.exp(BUDGET):.0f} would."
)


def task_in_words(leaderboard: Leaderboard) -> str:
    board = leaderboard.board
    data, question = dataset_words(board)
    aim = f"win the question “{question}”" if question else f"are preferred for {board.attr}."
    if board.target_shares:
        aim = "fall into the classes in the shares that were asked for."
    votes = f"gets {board.votes:,} votes between two pictures and " if board.votes else ""
    start = "starts from one pretrained generator" if board.base else "starts from nothing"
    if leaderboard.parts:
        return f"Each method {votes}{start}, and must draw pictures that are preferred."
    return f"{data} Each method {votes}{start}. It must draw pictures that {aim}"


def terms_in_words(leaderboard: Leaderboard) -> str:
    """Each word that the page goes on to use."""
    scorers = _BY_REWARD if leaderboard.singles[0].board.self_judged else _BY_JUDGE
    wins = f" The win rate is how often the judge prefers them to {_rival(leaderboard)}."
    return scorers + wins * (leaderboard.preference == WIN_RATE) + _DRIFT * leaderboard.has_budget


def highlights(leaderboard: Leaderboard) -> list[tuple[str, Row, str]]:
    """Titles, rows and scores: of the base, the best for what a reader has, and their own."""
    ranked = [row for row in leaderboard.rows if row.rank]
    pairs = [row for row in ranked if row.first.learns_from == "pairs"][:1]
    reward = [row for row in ranked if row.first.learns_from in ("scores", "gradients")][:1]
    before = [row for row in ranked if row.first.method == UNTOUCHED_METHOD][:1]
    groups = {
        "Before": before,
        "Best": [row for row in ranked[:1] if row not in pairs + reward],
        "Best with comparisons alone": pairs,
        "Best with a reward": reward,
    }
    if leaderboard.parts:
        groups = {"Before": before, "After": [row for row in ranked[:1] if row not in before]}
    groups["Yours"] = leaderboard.own[:MOST_OWN]
    found = [(k, row) for k, rows in groups.items() for row in rows if row in leaderboard.shown]
    if not leaderboard.parts:
        return [(title, row, _score(leaderboard, row)) for title, row in found]
    # Each dataset's first task. A score beside its pictures would be taken for the row's.
    boards = [each.board for each in leaderboard.singles]
    return [
        (f"{title} · {dataset_words(task)[1] or task.attr}", replace(row, results=runs), "")
        for task in (next(own) for _, own in groupby(boards, lambda board: board.dataset))
        for title, row in found
        if (runs := [result for result in row.results if result.board.key == task.key])
    ]


def _score(on: Leaderboard, row: Row) -> str:
    if not row.metrics.keys() >= {on.preference, on.ranked_by}:
        return ""
    if on.preference != WIN_RATE:
        return f"{on.ranked_by} {number(row.metrics[on.ranked_by].mean)}"
    whole, ranked = (f"{row.metrics[name].mean:.0%}" for name in (WIN_RATE, on.ranked_by))
    within = f", or {ranked} within the budget" * (ranked != whole)
    return f"beats {_rival(on)} {whole} of the time{within}"


def _rival(leaderboard: Leaderboard) -> str:
    return "the base" if leaderboard.board.dataset == BASE_SAMPLES else "a real picture"
