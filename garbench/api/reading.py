"""What has been recorded, as DataFrames."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from garbench.core.isolation import isolated
from garbench.reporting.boards.comparisons import compare_named
from garbench.reporting.boards.leaderboard import Leaderboard
from garbench.reporting.boards.records import frame, headline_first, seed_frame
from garbench.runs.recorded_boards import recorded_boards

Names = str | Sequence[str] | None


def leaderboard(
    *,
    benchmark: str | None = None,
    dataset: Names | Path = None,
    attr: Names = None,
    preset: Names = None,
    base: Names = None,
    votes: int | str | None = None,
    board: Names = None,
    main: bool = False,
    published: bool | None = None,
    per_seed: bool = False,
    pool: bool = False,
    workspace: str | Path | None = None,
) -> pd.DataFrame:
    """The rows of the recorded boards, best first, or with `per_seed` each of their seeds.

    `published` adds the official boards' published rows, and needs no workspace. A
    `benchmark` has them unless it is false. `pool` makes one board of the tasks.
    """
    boards, bases, counts = map(_listed, (board, base, votes))
    with isolated():
        which = dataset, attr, preset, boards, main, bases, counts, pool, benchmark
        found = recorded_boards(workspace, published if benchmark else bool(published), *which)
    return as_frame(found, per_seed)


def compare(
    *rows: str,
    metrics: Names = None,
    benchmark: str | None = None,
    dataset: Names | Path = None,
    attr: Names = None,
    preset: Names = None,
    base: Names = None,
    votes: int | str | None = None,
    board: Names = None,
    main: bool = False,
    published: bool | None = None,
    pool: bool | None = None,
    workspace: str | Path | None = None,
) -> pd.DataFrame:
    """The difference within each pair of these rows, or else between each row and the best.

    The 95% intervals, in `low` and `high`, are corrected for the pairs that were named, or else
    for all. Several named datasets, attributes or boards are pooled, unless `pool` is false.
    """
    boards, bases, counts = map(_listed, (board, base, votes))
    with isolated():
        which = dataset, attr, preset, boards, main, bases, counts, pool, benchmark
        found = recorded_boards(workspace, published if benchmark else bool(published), *which)
    by_board = compare_named(found, rows, _listed(metrics))
    return pd.DataFrame([each.as_json() for own in by_board for each in own])


def as_frame(leaderboards: Sequence[Leaderboard], per_seed: bool) -> pd.DataFrame:
    return headline_first((seed_frame if per_seed else frame)(leaderboards), leaderboards)


def _listed(names: Names | int) -> Sequence[str]:
    return [str(names)] if isinstance(names, str | int) else names or ()
