"""A leaderboard as plain text cells, which every format then escapes in its own way."""

import re
from collections.abc import Sequence
from itertools import zip_longest

import pandas as pd

from garbench.reporting.boards.captions import cost_mark, findings, terms
from garbench.reporting.boards.leaderboard import Leaderboard
from garbench.reporting.boards.numbers import decimals, duration, mean_and_margin, number, rank_text
from garbench.reporting.boards.rows import Row
from garbench.storage.rules import AT_BUDGET, BUDGET

ARROWS = {"higher": "↑", "lower": "↓"}
Table = tuple[str, pd.DataFrame, list[str]]
"""A title, the cells, and the lines that go under them."""


def brief_table(leaderboard: Leaderboard, roomy: bool = False) -> Table:
    """Unless it is `roomy`, it fits 80 columns."""
    cells, board = _cells(leaderboard, leaderboard.headline), leaderboard.board
    left_out = ["seeds", "trials", "notes"]
    if board.queries is None and not roomy:
        left_out += ["queries"] + ["needs"] * bool(leaderboard.parts or not leaderboard.has_budget)
    if tight := bool(leaderboard.has_budget or leaderboard.parts) and not roomy:
        # Flags stand in place of a rank, and only the first metric has its ±.
        cells["rank"] = (cells["rank"] + " " + cells["flags"].str.replace(",", "")).str.strip()
        left_out += ["flags", "time"]
    for metric in leaderboard.headline[1:] if tight or leaderboard.parts else ():
        column = heading(leaderboard, metric)
        cells[column] = cells[column].str.partition(" ± ")[0]
    cells = cells.drop(columns=left_out, errors="ignore")
    return leaderboard.name, cells, findings(leaderboard, timed=not tight)


def wide_table(leaderboard: Leaderboard) -> Table:
    cells = _cells(leaderboard, [*dict.fromkeys([*leaderboard.headline, *leaderboard.columns])])
    flagged = [bool(row.flags) for row in leaderboard.shown]
    cells.loc[flagged, "method"] += " †"
    cells.insert(0, "method", cells.pop("method"))
    notes = findings(leaderboard) + ["† marks a flagged row: see its notes."] * any(flagged)
    return leaderboard.name, cells.drop(columns="flags"), notes + terms(leaderboard)


def all_tables(leaderboard: Leaderboard) -> list[Table]:
    found = [wide_table(leaderboard)]
    if not (shares := share_cells(leaderboard)).empty:
        found.append(("Class shares, best class first", shares, []))
    return found


def share_cells(leaderboard: Leaderboard) -> pd.DataFrame:
    """Measured shares (values named share/0, share/1, …) beside the target and any predictions."""
    target, classes = leaderboard.board.target_shares, range(leaderboard.board.classes or 0)
    lines: list[tuple[str, Sequence[float]]] = [("target", target)] if target else []
    for row in leaderboard.shown:
        predicted = row.first.predicted_shares
        if "share/0" in row.metrics and not row.is_reference and (target or predicted):
            measured = [row.metrics[f"share/{k}"].mean for k in classes]
            kinds = [("measured", measured), *predicted.items()]
            lines += [(f"{row.label}: {kind}", s) for kind, s in kinds if len(s) == len(classes)]
    return pd.DataFrame(
        {
            "method": label,
            **{str(k): number(s, 3) for k, s in zip_longest(classes, shares, fillvalue=0)},
        }
        for label, shares in lines
    )


def heading(leaderboard: Leaderboard, metric: str) -> str:
    if metric in leaderboard.parts:  # with a capital, which none of our own columns has
        return (task := metric.partition("/")[2])[0].upper() + task[1:]
    name = f"at {BUDGET:g} nats" if metric == AT_BUDGET else metric
    return f"{name} {ARROWS[leaderboard.columns[metric]]}"


def flags_of(row: Row) -> list[str]:
    """What even a brief view must say."""
    return row.flags + ["external"] * (row.first.kind == "external")


def one_line(text: object) -> str:
    return re.sub(r"[\x00-\x1f\x7f-\x9f]+", " ", str(text))


def _cells(leaderboard: Leaderboard, metrics: Sequence[str]) -> pd.DataFrame:
    """Every column that a table of these metrics may have."""
    rows, board = leaderboard.shown, leaderboard.board
    cells = {
        "rank": [rank_text(row) for row in rows],
        "method": [row.label + cost_mark(row) for row in rows],
    }
    for metric in metrics:
        digits = decimals(leaderboard, metric)
        texts = (mean_and_margin(row, metric, digits, metrics) for row in rows)
        cells[heading(leaderboard, metric)] = [" ± ".join(each) for each in texts]
    cells["flags"] = [", ".join(flags_of(row)) for row in rows]
    cells["seeds"] = [str(len(row.seeds) or "") for row in rows]
    if any(row.first.trials for row in rows):
        cells["trials"] = [str(row.first.trials) if row.seeds else "" for row in rows]
    cells["time"] = [duration(row.seconds) for row in rows]
    if board.base or board.queries is not None:  # such boards compare what methods were given
        cells["needs"] = [row.first.learns_from for row in rows]
        cells["queries"] = ["" if row.queries is None else f"{row.queries:,}" for row in rows]
    cells["notes"] = [", ".join(_notes(row)) for row in rows]
    return pd.DataFrame(cells)


def _notes(row: Row) -> list[str]:
    first = row.first
    marks = {
        f"n={first.samples:,}": first.kind != "method",
        "own network": first.own_network and not first.board.base,
        "out of queries": any("out_of_queries_at" in result.provenance for result in row.finished),
        f"{first.sampling_cost:g}× sampling": first.sampling_cost != 1
        and first.cost_over_base is None,
    }
    return [*flags_of(row), *(mark for mark, applies in marks.items() if applies)]
