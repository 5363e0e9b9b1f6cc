"""Leaderboards for programs. Keys and columns are promised: add to the end, and never rename."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from garbench.reporting.boards.leaderboard import Leaderboard
from garbench.reporting.boards.people import people_record
from garbench.reporting.boards.rows import Row

_OF_A_SEED = ("method", "seed", "variant", "kind", "trials", "seconds")
_OF_A_POOLED_ROW = ("flagged_runs", "missing_runs")


def records(leaderboards: Sequence[Leaderboard]) -> list[dict[str, Any]]:
    return [
        _measured(each, row) | _standing(each, row) for each in leaderboards for row in each.shown
    ]


def frame(leaderboards: Sequence[Leaderboard]) -> pd.DataFrame:
    """A metric's mean is under its name, and its interval in `_low` and `_high`."""
    measured, standing = [], []
    for leaderboard in leaderboards:
        for row in leaderboard.shown:
            record = _measured(leaderboard, row) | {"board": leaderboard.board.key}
            del record["metrics"]
            for name, (mean, low, high) in row.metrics.items():
                record |= {name: mean, f"{name}_low": low, f"{name}_high": high}
            measured.append(record)
            standing.append(_standing(leaderboard, row))
    return _joined(measured, standing)


def seed_frame(leaderboards: Sequence[Leaderboard]) -> pd.DataFrame:
    """A line for each seed of each row."""
    measured, standing = [], []
    for leaderboard in (own for each in leaderboards for own in each.singles):
        board = leaderboard.board
        for row in leaderboard.shown:
            for result in row.results:
                values = {} if result.error else result.values
                measured.append(
                    {name: getattr(result, name) for name in _OF_A_SEED}
                    | {"flags": replace(row, results=[result]).flags}
                    | {"run": result.key, "errors": result.problems}
                    | {"dataset": board.dataset, "attr": board.attr, "board": board.key}
                    | {name: values.get(name) for name in row.metrics}
                )
                standing.append(_standing(leaderboard, row) | {"queries": result.queries})
    return _joined(measured, standing).astype({"seed": "Int64"} if measured else {})


def headline_first(table: pd.DataFrame, leaderboards: Sequence[Leaderboard]) -> pd.DataFrame:
    """A wide DataFrame prints only its first and last columns."""
    headline = [metric for each in leaderboards for metric in each.headline]
    wanted = ["method", *headline, "seed", "rank", "flags", "rank_low", "rank_high", "name"]
    return table[list(dict.fromkeys([*(c for c in wanted if c in table), *table.columns]))]


def _joined(measured: list[dict[str, Any]], standing: list[dict[str, Any]]) -> pd.DataFrame:
    left, right = pd.DataFrame(measured), pd.DataFrame(standing)
    right = right.astype(
        dict.fromkeys(("rank", "rank_low", "rank_high", "queries"), "Int64") if standing else {}
    )
    return left.join(right.drop(columns=left.columns, errors="ignore"))  # a metric keeps its name


def _standing(leaderboard: Leaderboard, row: Row) -> dict[str, Any]:
    return {
        "board_name": leaderboard.name,
        "learns_from": row.first.learns_from,
        "queries": row.queries,
        "name": row.name,
        "published": row.published,
        "near_best": row.near_best,
        "rank": row.rank,
        "rank_low": row.ranks and row.ranks[0],
        "rank_high": row.ranks and row.ranks[1],
        "lower_bounds": [name for name in [leaderboard.board.drift] if name in row.metrics],
        "old_drift": row.old_drift,
        "cost_over_base": row.cost_over_base,
        "aim": row.first.aim and row.first.aim.model_dump(),
        **people_record(leaderboard, row),
        "doubts": leaderboard.board.doubts + row.warnings,
        **{name: getattr(row, name) for name in _OF_A_POOLED_ROW if leaderboard.parts},
    }


def _measured(leaderboard: Leaderboard, row: Row) -> dict[str, Any]:
    first, board = row.first, leaderboard.board if leaderboard.parts else row.first.board
    shared = ("kind", "trials", "samples", "own_network", "sampling_cost", "package", "code")
    return {
        "method": first.method,
        "variant": first.variant,
        "options": first.options,
        "dataset": board.dataset,
        "attr": board.attr,
        "preset": board.preset,
        "seeds": row.seeds,
        "flags": row.flags,
        "metrics": {name: estimate._asdict() for name, estimate in row.metrics.items()},
        **{name: getattr(first, name) for name in shared},
        "version": next((r.version for r in row.results if r.version), None),
        "predicted_shares": first.predicted_shares,
        "hardware": row.hardware,
        "seconds": row.seconds,
        "runs": [result.key for result in row.finished],
        "errors": [problem for result in row.results for problem in result.problems],
        "board": board.model_dump(mode="json"),
    }
