"""A leaderboard as plain text cells, which every format then escapes in its own way."""

import re
from collections.abc import Sequence
from itertools import zip_longest

import pandas as pd

from garbench.reporting.boards.leaderboard import Estimate, Leaderboard, Row

ARROWS = {"higher": "↑", "lower": "↓"}
_RECIPE = "Batch size {batch_size:,}; ema {ema:g}; preferred fraction {preferred_fraction:g}."
Table = tuple[str, pd.DataFrame, list[str]]
"""A title, the cells, and the lines that go under them."""


def cells(leaderboard: Leaderboard) -> pd.DataFrame:
    """Strings for people to read."""
    tuned = any(row.first.trials for row in leaderboard.rows)
    ranked = _has_published(leaderboard)
    return pd.DataFrame(
        {
            "method": _marked(row),
            **({"rank": str(row.rank or "")} if ranked else {}),
            **{
                f"{name} {ARROWS[way]}": _estimate(row.metrics.get(name))
                for name, way in leaderboard.columns.items()
            },
            "seeds": str(len(row.seeds) or ""),
            **({"trials": str(row.first.trials) if row.seeds else ""} if tuned else {}),
            "time": duration(row.seconds),
            "notes": ", ".join(notes(row)),
        }
        for row in leaderboard.rows
    )


def tables(leaderboard: Leaderboard) -> list[Table]:
    found = [(leaderboard.board.title, cells(leaderboard), caption(leaderboard))]
    if not (shares := share_cells(leaderboard)).empty:
        found.append(("Class shares, best class first", shares, []))
    return found


def share_cells(leaderboard: Leaderboard) -> pd.DataFrame:
    """Measured shares (values named share/0, share/1, …) beside the target and any predictions."""
    target, classes = leaderboard.board.target_shares, range(leaderboard.board.classes or 0)
    lines: list[tuple[str, Sequence[float]]] = [("target", target)] if target else []
    for row in leaderboard.rows:
        predicted = row.first.predicted_shares
        if "share/0" in row.metrics and row.first.kind != "reference" and (target or predicted):
            measured = [row.metrics[f"share/{k}"].mean for k in classes]
            kinds = [("measured", measured), *predicted.items()]
            lines += [(f"{row.name}: {kind}", s) for kind, s in kinds if len(s) == len(classes)]
    return pd.DataFrame(
        {
            "method": label,
            **{str(k): number(s) for k, s in zip_longest(classes, shares, fillvalue=0)},
        }
        for label, shares in lines
    )


def frame(leaderboards: Sequence[Leaderboard]) -> pd.DataFrame:
    """Numbers for programs: a metric's mean under its name, its interval in `_low` and `_high`."""
    records = []
    for row in (row for leaderboard in leaderboards for row in leaderboard.rows):
        record = row.as_json()
        record["board"] = row.first.board.key
        del record["metrics"]
        for name, (mean, low, high) in row.metrics.items():
            record |= {name: mean, f"{name}_low": low, f"{name}_high": high}
        records.append(record)
    return pd.DataFrame(records)


def notes(row: Row) -> list[str]:
    first = row.first
    marks = {
        "external": first.kind == "external",
        f"n={first.samples:,}": first.kind != "method",
        "own network": first.own_network,
        f"{first.sampling_cost:g}× sampling": first.sampling_cost != 1,
    }
    return [*row.flags, *(mark for mark, applies in marks.items() if applies)]


def caption(leaderboard: Leaderboard) -> list[str]:
    """The terms of the comparison, a line each."""
    board, rows = leaderboard.board, leaderboard.rows
    precision = "" if board.precision == "float32" else f" in {board.precision}"
    tuning = "" if any(row.first.trials for row in rows) else " Methods are untuned."
    lines = [
        f"{board.steps:,} steps on {board.backbone}{precision}; preferences: {board.preferences}; "
        f"{board.samples:,} samples.{tuning}",
        f"Distances: {board.encoder} features, to {board.reference}.",
        *(f"{role}: {r.name} {r.weights[:8]}, {r.summary}." for role, r in board.rankers.items()),
    ]
    if board.preferred_fraction:  # the first release did not record it
        lines.insert(1, _RECIPE.format(**dict(board)))
    if _has_published(leaderboard):
        last = sum(row.rank is not None for row in rows)
        lines += [
            f"Your {row.name} ranks {row.rank} of {last}, by {board.sort_by}."
            for row in rows
            if row.rank and not row.published
        ]
    if rewards_blur(leaderboard):
        lines.append(
            f"This judge rewards blur (see real-blurred): read {board.quality} beside "
            f"{board.sort_by}, and look at the samples."
        )
    if len(hardware := sorted({name for row in rows for name in row.hardware})) > 1:
        lines.append(f"Times are not comparable: they come from {', '.join(hardware)}.")
    if board.target_shares:
        lines.append(f"Target shares: {', '.join(f'{s:.3g}' for s in board.target_shares)}.")
    if any(len(row.seeds) > 1 for row in rows):
        lines.append("± is the 95% interval over training seeds.")
    if any(len(row.seeds) == 1 for row in rows):
        lines.append("A row with one seed has no interval.")
    if any(row.flags for row in rows):
        lines.append("† marks a flagged row: see its notes.")
    return lines


def rewards_blur(leaderboard: Leaderboard) -> bool:
    """Whether blurring the real images gains over half of what picking the preferred ones does."""
    metric = leaderboard.board.sort_by
    means = {
        row.first.method: row.metrics[metric].mean
        for row in leaderboard.rows
        if row.first.kind == "reference" and metric in row.metrics
    }
    # A distance from a target mix says nothing of what the judge prefers.
    if leaderboard.board.target_shares or not means.keys() >= {"real", "real-top", "real-blurred"}:
        return False
    by_picking, by_blur = (means[name] - means["real"] for name in ("real-top", "real-blurred"))
    return by_picking != 0 and by_blur / by_picking > 0.5


def number(value: float) -> str:
    digits = 0 if abs(value) >= 100 else 1 if abs(value) >= 10 else 3
    return f"{round(value, digits) + 0.0:.{digits}f}"  # adding zero turns -0.0 into 0.0


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    if seconds < 600:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


def one_line(text: object) -> str:
    return re.sub(r"[\x00-\x1f\x7f-\x9f]+", " ", str(text))


def _marked(row: Row) -> str:
    """The last columns may be out of sight, so the name carries what must not be missed."""
    published = " (published)" * (row.published and row.first.kind != "reference")
    return row.label + " (tuned)" * bool(row.first.trials) + published + " †" * bool(row.flags)


def _has_published(leaderboard: Leaderboard) -> bool:
    return any(row.published and row.first.kind != "reference" for row in leaderboard.rows)


def _estimate(estimate: Estimate | None) -> str:
    if estimate is None:
        return "–"
    if estimate.high is None:
        return number(estimate.mean)
    return f"{number(estimate.mean)} ± {number(estimate.high - estimate.mean)}"
