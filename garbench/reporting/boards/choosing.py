"""The boards, rows and columns that a user names."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from garbench.core.errors import unknown
from garbench.reporting.boards.leaderboard import Leaderboard
from garbench.reporting.boards.rows import Row


def picked(what: str, texts: Sequence[str], known: Collection[str]) -> list[str]:
    """Each text is a name, which may hold commas, or else a list of names."""
    names = []
    for text in texts:
        parts = text.split(",")
        while parts:
            starts = (",".join(parts[:count]) for count in range(len(parts), 0, -1))
            start = next((each for each in starts if each.strip() in known), None)
            if start is None and parts[0].strip():
                raise unknown(what, parts[0].strip(), known)
            names += [start.strip()] if start else []
            parts = parts[(start or "").count(",") + 1 :]
    return list(dict.fromkeys(names))


def named_boards(leaderboards: Sequence[Leaderboard], texts: Sequence[str]) -> list[Leaderboard]:
    """By name, or by the first eight characters of the key, or by all of it."""
    known = {name: each for each in leaderboards for name in (each.name, each.board.key[:8])}
    whole = {each.board.key: each.name for each in leaderboards}
    names = picked("board", [whole.get(text, text) for text in texts], known)
    return list({known[name].board.key: known[name] for name in names}.values())


def boards_with(
    leaderboards: Sequence[Leaderboard], bases: Sequence[str], votes: Sequence[str]
) -> list[Leaderboard]:
    """Those on these bases, or on `none`, and with so many votes, or with `all`."""
    found = list(leaderboards)
    traits = {
        "base": (bases, {each.board.key: each.board.base_name or "none" for each in found}),
        "number of votes": (
            votes,
            {each.board.key: str(each.board.votes or "all") for each in found},
        ),
    }
    for what, (texts, by_key) in traits.items():
        if texts and found:
            wanted = picked(f"recorded {what}", texts, set(by_key.values()))
            found = [each for each in found if by_key[each.board.key] in wanted]
    return found


def main_boards(leaderboards: Sequence[Leaderboard]) -> list[Leaderboard]:
    """Of each task's boards the official one, or else that with the most runs."""
    by_task: dict[tuple[object, ...], list[Leaderboard]] = {}
    for each in leaderboards:
        board = each.board
        by_task.setdefault((board.dataset, board.attr, board.conditional), []).append(each)
    return [max(boards, key=weight) for boards in by_task.values()]


def weight(leaderboard: Leaderboard) -> tuple[int, bool, int]:
    board, runs = leaderboard.board, sum(len(row.seeds) for row in leaderboard.rows)
    return board.official or 0, board.preset != "smoke", runs


def row_names(leaderboards: Sequence[Leaderboard], texts: Sequence[str]) -> list[str]:
    rows = (row for each in leaderboards for row in each.rows)
    known = {name for row in rows for name in (row.label, row.name, row.first.method)}
    return picked("row", texts, known)


def named_rows(leaderboard: Leaderboard, names: Sequence[str]) -> list[Row]:
    """A method's name stands for all its rows, unless one row has just that name.

    Of a published row and the user's own, the name without its mark is the user's.
    """
    rows = [
        row
        for name in names
        for row in [r for r in leaderboard.rows if r.label == name]
        or [r for r in leaderboard.rows if name in (r.name, r.first.method)]
    ]
    return list(dict.fromkeys(rows))


def narrowed(
    leaderboards: Sequence[Leaderboard], rows: Sequence[str], columns: Sequence[str]
) -> list[Leaderboard]:
    """In the order named. Ranks and marks stay those of the whole board."""
    names = row_names(leaderboards, rows)
    metrics = picked("column", columns, {name for each in leaderboards for name in each.columns})
    found = []
    for each in leaderboards:
        shown = named_rows(each, names) if names else each.rows
        if shown:
            found.append(replace(each, shown=shown, chosen_columns=metrics))
    return found
