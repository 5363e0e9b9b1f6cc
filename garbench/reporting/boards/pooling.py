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


def pooled(leaderboards: Sequence[Leaderboard], name: str) -> Leaderboard:
    """Each board is a task, and has a column such as `win_rate/open`."""
    first, metric = leaderboards[0], leaderboards[0].ranked_by
    if not metric or any(each.ranked_by != metric for each in leaderboards):
        ranking = "; ".join(f"{each.name} by {each.ranked_by or 'none'}" for each in leaderboards)
        raise InputError(f"Boards pool only if one metric ranks them all, unlike these: {ranking}.")
    tasks = zip(_task_names(leaderboards), leaderboards, strict=True)
    parts = {f"{metric}/{task}": each for task, each in tasks}
    columns = dict.fromkeys([metric, *parts], first.columns[metric])
    columns |= {k: v for k, v in first.columns.items() if all(k in e.columns for e in leaderboards)}
    due = {draw for each in leaderboards for draw in _draws(each)}
    rows = [_row(*line, parts, due) for line in lines_across(leaderboards)]
    results = [result for each in leaderboards for result in each.results]
    board = _board([each.board for each in leaderboards])
    return ranked(Leaderboard(board, name, rows, columns, metric, results, parts=parts))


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


def _row(name: str, line: Line, parts: dict[str, Leaderboard], due: set[Draw]) -> PooledRow:
    rows, flagged = list(line.values()), 0
    # Classes are those of one dataset.
    shared = [m for m in rows[0].metrics if not m.startswith("share/") and len(rows) == len(parts)]
    scores = {
        metric: {draw: value for row in rows for draw, value in row.scores[metric].items()}
        for metric in shared
        if all(metric in row.metrics for row in rows)
    }
    for column, part in parts.items():
        if row := line.get(part.board.key):
            counted, capped = _counted(row, part)
            scores, flagged = scores | {column: counted}, flagged + capped
    runs = {draw: value for column in parts for draw, value in scores.get(column, {}).items()}
    scores[part.ranked_by] = runs if all(map(scores.get, parts)) else {}
    return PooledRow(
        [result for row in rows for result in row.results],
        {metric: Seeds.over(values).estimate for metric, values in scores.items() if values},
        name,
        all(row.published for row in rows),
        old_drift=any(row.old_drift for row in rows),
        scores=scores,
        flagged_runs=flagged,
        missing_runs=0 if rows[0].is_reference else len(due - runs.keys()),
    )


def _counted(row: Row, part: Leaderboard) -> tuple[Scores, int]:
    """Its runs' scores, and how many of them are held to the base's."""
    scores = dict(row.scores.get(part.ranked_by, {}))
    flagged = [draw_of(each) for each in row.results if replace(row, results=[each]).flags]
    for draw in flagged:
        base = _base_score(part, row, draw)
        scores[draw] = _worst(part, [base, scores.get(draw, base)])
    return scores, len(flagged)


def _base_score(part: Leaderboard, row: Row, draw: Draw) -> float:
    """In that direction. Where there is no base, the real images stand for it."""
    sources = [(each, UNTOUCHED) for each in (row, *part.rows) if part.preference == WIN_RATE]
    sources += [(real, part.ranked_by) for real in [part.reference(REAL)] if real]
    for source, metric in sources:
        known = {d: v for d, v in source.scores.get(metric, {}).items() if d[:2] == draw[:2]}
        if known:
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


def _task_names(leaderboards: Sequence[Leaderboard]) -> list[str]:
    """The briefest that tell them apart."""
    boards = [each.board for each in leaderboards]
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
