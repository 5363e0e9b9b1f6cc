"""A leaderboard as plain text cells, which every format then escapes in its own way."""

import re
from collections.abc import Sequence
from itertools import zip_longest

import pandas as pd

from garbench.reporting.boards.captions import cost_mark, findings, terms
from garbench.reporting.boards.leaderboard import Leaderboard
from garbench.reporting.boards.numbers import decimals, duration, mean_and_margin, number
from garbench.reporting.boards.rows import Row
from garbench.storage.rules import AT_BUDGET, BUDGET

ARROWS = {"higher": "↑", "lower": "↓"}
Table = tuple[str, pd.DataFrame, list[str]]
"""A title, the cells, and the lines that go under them."""


def brief_table(leaderboard: Leaderboard, costs: bool = False) -> Table:
    """With `costs` if there is room for them."""
    if leaderboard.has_budget and not costs:
        return _tight_table(leaderboard)
    rows = leaderboard.shown
    cells = {
        "rank": [rank_text(row) for row in rows],
        "method": [row.label + cost_mark(row) for row in rows],
        **_metric_cells(leaderboard, leaderboard.headline),
        "flags": [", ".join(flags_of(row)) for row in rows],
        "time": [duration(row.seconds) for row in rows],
        **(cost_cells(leaderboard) if costs or leaderboard.board.queries is not None else {}),
    }
    return leaderboard.name, pd.DataFrame(cells), findings(leaderboard)


def _tight_table(leaderboard: Leaderboard) -> Table:
    """To fit 80 columns, flags stand in place of a rank, and only the first metric has its ±."""
    rows, costs = leaderboard.shown, cost_cells(leaderboard)
    if leaderboard.board.queries is None:
        del costs["queries"]
    cells = {
        "rank": [" ".join([rank_text(row), *flags_of(row)]).strip() for row in rows],
        "method": [row.label + cost_mark(row) for row in rows],
        **_metric_cells(leaderboard, leaderboard.headline, tight=True),
        **costs,
    }
    return leaderboard.name, pd.DataFrame(cells), findings(leaderboard, timed=False)


def wide_table(leaderboard: Leaderboard) -> Table:
    rows = leaderboard.shown
    trials = {"trials": [str(row.first.trials) if row.seeds else "" for row in rows]}
    cells = {
        "method": [row.label + cost_mark(row) + " †" * bool(row.flags) for row in rows],
        "rank": [rank_text(row) for row in rows],
        **_metric_cells(
            leaderboard, list(dict.fromkeys([*leaderboard.headline, *leaderboard.columns]))
        ),
        "seeds": [str(len(row.seeds) or "") for row in rows],
        **(trials if any(row.first.trials for row in rows) else {}),
        "time": [duration(row.seconds) for row in rows],
        **cost_cells(leaderboard),
        "notes": [", ".join(_notes(row)) for row in rows],
    }
    flagged = ["† marks a flagged row: see its notes."] * any(row.flags for row in rows)
    return (
        leaderboard.name,
        pd.DataFrame(cells),
        [*findings(leaderboard), *flagged, *terms(leaderboard)],
    )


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


def cost_cells(leaderboard: Leaderboard) -> dict[str, list[str]]:
    """What each row took of the preferences, on the boards that compare methods by that."""
    if not leaderboard.board.base and leaderboard.board.queries is None:
        return {}
    rows = leaderboard.shown
    return {
        "needs": [row.first.learns_from for row in rows],
        "queries": ["" if row.queries is None else f"{row.queries:,}" for row in rows],
    }


def heading(leaderboard: Leaderboard, metric: str) -> str:
    name = f"at {BUDGET:g} nats" if metric == AT_BUDGET else metric
    return f"{name} {ARROWS[leaderboard.columns[metric]]}"


def rank_text(row: Row) -> str:
    return "–".join(map(str, dict.fromkeys(row.ranks or [row.rank or ""])))


def flags_of(row: Row) -> list[str]:
    """What even a brief view must say."""
    return row.flags + ["external"] * (row.first.kind == "external")


def one_line(text: object) -> str:
    return re.sub(r"[\x00-\x1f\x7f-\x9f]+", " ", str(text))


def _metric_cells(
    leaderboard: Leaderboard, metrics: Sequence[str], tight: bool = False
) -> dict[str, list[str]]:
    cells = {}
    for metric in metrics:
        digits, parts = decimals(leaderboard, metric), 1 if tight and metric != metrics[0] else 2
        texts = (mean_and_margin(row, metric, digits, metrics) for row in leaderboard.shown)
        cells[heading(leaderboard, metric)] = [" ± ".join(each[:parts]) for each in texts]
    return cells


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
