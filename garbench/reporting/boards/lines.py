"""Which rows of several boards are one entrant's."""

import re
from collections import Counter
from collections.abc import Sequence

from garbench.reporting.boards.leaderboard import Leaderboard
from garbench.reporting.boards.names import row_names
from garbench.reporting.boards.rows import Row
from garbench.storage.results import Result

Line = dict[str, Row]
"""By the key of their board."""


def lines_across(leaderboards: Sequence[Leaderboard]) -> list[tuple[str, Line]]:
    """With their names. Rows share one if they have the same options, or else were asked alike."""
    lines: list[Line] = []
    for each in leaderboards:
        key, left = each.board.key, list(each.rows)
        for alike in (_resolved, _asked):
            free = {alike(r): own for own in lines[::-1] if key not in own for r in own.values()}
            for row in list(left):
                if key not in (line := free.get(alike(row), {key: row})):
                    line[key] = row
                    left.remove(row)
        lines += [{key: row} for row in left]
    if len(leaderboards) == 1:
        return [(row.name, line) for line in lines for row in line.values()]
    return list(zip(_names(lines), lines, strict=True))


def _names(lines: Sequence[Line]) -> list[str]:
    """Rows that only a number parts keep those of the board that has the most of them."""
    counts = Counter((key, row.first.method) for line in lines for key, row in line.items())

    def turn(index: int) -> tuple[int, int, str]:
        rows = lines[index].items()
        return min((-counts[key, row.first.method], len(row.name), row.name) for key, row in rows)

    order = sorted(range(len(lines)), key=turn)
    firsts = [next(iter(lines[index].values())) for index in order]
    names = row_names([(_across_tasks(row.first), row.published) for row in firsts])
    return [name for _, name in sorted(zip(order, names, strict=True))]


def _resolved(row: Row) -> object:
    """Whichever of its options were defaults, since datasets and backbones have their own."""
    first = row.first
    options = repr(sorted(first.options.items()))
    return _method(row), first.code, first.scaled_to, first.trials, options


def _asked(row: Row) -> object:
    """With the same flags, or equal tuning. A published row has what its authors chose for each."""
    first = _across_tasks(row.first)
    ran_here = first.kind == "method" and not row.published
    return _method(row), ran_here and (first.code, first.scaled_to, first.trials or first.variant)


def _method(row: Row) -> object:
    return row.first.kind, row.first.method, row.published and not row.is_reference


def _across_tasks(result: Result) -> Result:
    """In garbench 0.2, `--drift` found a strength for each task. The drift stands in its place."""
    if result.aim is None or result.aim.scale or not result.strength:
        return result
    others = re.sub(rf"(^| ){re.escape(result.strength)}=\S+", "", result.variant)
    return result.model_copy(update={"variant": f"drift={result.aim.drift:g} {others}".strip()})
