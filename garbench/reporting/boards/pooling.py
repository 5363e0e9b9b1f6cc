"""Several boards as one, on which a row's score is its mean over their tasks."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

from garbench.core.digest import digest
from garbench.core.errors import InputError
from garbench.reporting.boards.choosing import main_boards
from garbench.reporting.boards.differences import Draw, Seeds
from garbench.reporting.boards.leaderboard import Leaderboard, ranked
from garbench.reporting.boards.lines import Line, lines_across
from garbench.reporting.boards.rows import Row, draw_of
from garbench.storage.results import REAL, Board
from garbench.storage.rules import UNTOUCHED, WIN_RATE

Scores = dict[Draw, float]


@dataclass(frozen=True, eq=False)
class PooledRow(Row):
    """A flagged run lowers its score, and only a missing one takes its rank."""

    flagged_runs: int = 0
    missing_runs: int = 0

    @property
    def flags(self) -> list[str]:
        return ["partial"] * bool(self.missing_runs)

    @property
    def warnings(self) -> list[str]:
        flagged = f"{self.flagged_runs} of {len(self.results)} runs are flagged or failed"
        return [
            *[f"{flagged}, and count for no more than the base."] * bool(self.flagged_runs),
            *[f"It lacks {self.missing_runs} of the runs, so it has no rank."] * bool(self.flags),
            *super().warnings,
        ]


def pooled(
    leaderboards: Sequence[Leaderboard], name: str, runs: int = 0, benchmark: str = ""
) -> Leaderboard:
    """Each task has a column such as `win_rate/open`. A row needs at least so many `runs`."""
    first, metric = leaderboards[0], leaderboards[0].ranked_by
    if not metric or any(each.ranked_by != metric for each in leaderboards):
        ranking = "; ".join(f"{each.name} by {each.ranked_by or 'none'}" for each in leaderboards)
        raise InputError(f"Boards pool only if one metric ranks them all, unlike these: {ranking}.")
    tasks = _tasks(leaderboards)
    names = _task_names([first.board for first, *_ in tasks])
    parts = {f"{metric}/{name}": task for name, task in zip(names, tasks, strict=True)}
    columns = dict.fromkeys([metric, *parts], first.columns[metric])
    columns |= {k: v for k, v in first.columns.items() if all(k in e.columns for e in leaderboards)}
    due = {draw for each in leaderboards for draw in _draws(each)}
    rows = [_row(*line, parts, due, runs) for line in lines_across(leaderboards)]
    results = [result for each in leaderboards for result in each.results]
    board = _board([each.board for each in leaderboards])
    made = Leaderboard(
        board, name, rows, columns, metric, results, parts=parts, benchmark=benchmark
    )
    return ranked(made)


def pooled_alike(leaderboards: Sequence[Leaderboard], every: bool = False) -> list[Leaderboard]:
    """Pools `every` board, or else the tasks' main boards for each kind of terms."""
    kinds = defaultdict(list)
    for each in leaderboards:
        board = each.board
        kinds[every or (each.ranked_by, board.preset, board.base_name, board.votes)].append(each)
    found = []
    for alike in kinds.values():
        tasks = alike if every else main_boards(alike)
        name = " · ".join(map(_joined, zip_longest(*(each.name.split(" · ") for each in tasks))))
        found += [pooled(tasks, name)] if tasks[1:] else tasks
        found += [each for each in alike if not any(each is task for task in tasks)]
    return found


def _tasks(leaderboards: Sequence[Leaderboard]) -> list[list[Leaderboard]]:
    """Each board is one, unless every attribute comes with its opposite."""
    tasks = defaultdict(list)
    for each in sorted(leaderboards, key=lambda each: each.board.attr.startswith("not-")):
        tasks[each.board.dataset, each.board.attr.removeprefix("not-")].append(each)
    paired = all([e.board.attr for e in own] == [a, f"not-{a}"] for (_, a), own in tasks.items())
    return list(tasks.values()) if paired else [[each] for each in leaderboards]


def _row(
    name: str, line: Line, parts: dict[str, list[Leaderboard]], due: set[Draw], least: int
) -> PooledRow:
    rows, flagged, runs = list(line.values()), 0, Scores()
    whole = len(rows) == sum(map(len, parts.values()))
    # Classes are those of one dataset.
    shared = [m for m in rows[0].metrics if not m.startswith("share/") and whole]
    scores = {
        metric: {draw: value for row in rows for draw, value in row.scores[metric].items()}
        for metric in shared
        if all(metric in row.metrics for row in rows)
    }
    for column, boards in parts.items():
        counted = [_counted(line[e.board.key], e) for e in boards if e.board.key in line]
        own = {draw: value for each, _ in counted for draw, value in each.items()}
        scores[column] = own if len({draw.board for draw in own}) == len(boards) else {}
        runs, flagged = runs | own, flagged + sum(capped for _, capped in counted)
    scores[boards[0].ranked_by] = runs if all(map(scores.get, parts)) else {}
    return PooledRow(
        [result for row in rows for result in row.results],
        {metric: Seeds.over(values).estimate for metric, values in scores.items() if values},
        name,
        all(row.published for row in rows),
        old_drift=any(row.old_drift for row in rows),
        scores=scores,
        flagged_runs=flagged,
        missing_runs=0 if rows[0].is_reference else max(len(due - runs.keys()), least - len(runs)),
    )


def _counted(row: Row, part: Leaderboard) -> tuple[Scores, int]:
    """Its runs' scores, and how many of them are held to the base's."""
    scores = dict(row.scores.get(part.ranked_by, {}))
    flagged = [
        draw_of(run)
        for run in ([] if row.is_reference else row.results)
        if replace(row, results=[run], board_flags=part.flags_for(run.values)).flags
    ]
    for draw in flagged:
        base = _base_score(part, row, draw)
        scores[draw] = _worst(part, [base, scores.get(draw, base)])
    return scores, len(flagged)


def _base_score(part: Leaderboard, row: Row, draw: Draw) -> float:
    """Where there is no base, the real images stand for it."""
    sources = [(each, UNTOUCHED) for each in (row, *part.rows) if part.preference == WIN_RATE]
    sources += [(real, part.ranked_by) for real in [part.reference(REAL)] if real]
    for source, metric in sources:
        if known := source.scores.get(metric):
            return known.get(draw, Seeds.over(known).mean)
    seen = [value for each in part.rows for value in each.scores.get(part.ranked_by, {}).values()]
    return _worst(part, seen)


def _worst(part: Leaderboard, scores: Sequence[float]) -> float:
    return min(scores) if part.columns[part.ranked_by] == "higher" else max(scores)


def _draws(part: Leaderboard) -> set[Draw]:
    """That a row must have. A user's further seeds take no published row's rank."""
    rows = [row for row in part.rows if not row.is_reference]
    rows = [row for row in rows if row.published] or rows
    return {draw_of(result) for row in rows for result in row.results if result.seed is not None}


def _task_names(boards: Sequence[Board]) -> list[str]:
    """The briefest that tell them apart."""
    spellings = [(b.attr, f"{b.dataset} {b.attr}", f"{b.attr} {b.key[:8]}") for b in boards]
    return list(max(zip(*spellings, strict=True), key=lambda names: len(set(names))))


def _board(boards: Sequence[Board]) -> Board:
    """With the terms of the first, where theirs differ. Views take those from the parts."""
    own: dict[str, object] = {"rankers": {}, "facts": {}, "options": {}}
    own |= dict.fromkeys(("official", "classes", "target_shares"))
    own |= {k: _joined(getattr(board, k) for board in boards) for k in ("dataset", "attr")}
    own["doubts"] = [*dict.fromkeys(doubt for board in boards for doubt in board.doubts)]
    return boards[0].model_copy(update=own | {"key": digest(sorted(b.key for b in boards))})


def _joined(words: Iterable[str | None]) -> str:
    return ", ".join(filter(None, dict.fromkeys(words)))
