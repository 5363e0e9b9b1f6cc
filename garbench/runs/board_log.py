"""Renders boards for MLflow."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from statistics import fmean

from garbench.core.errors import printable
from garbench.reporting.boards.cells import flags_of, rank_text
from garbench.reporting.boards.formats import render
from garbench.reporting.boards.leaderboard import Leaderboard, make_leaderboards
from garbench.reporting.boards.names import board_names
from garbench.reporting.boards.numbers import OLD
from garbench.reporting.boards.rows import Row
from garbench.reporting.pages import descriptions
from garbench.runs.published import beside_published
from garbench.storage import record
from garbench.storage.private import shareable
from garbench.storage.results import CURVE, Point, Result
from garbench.tracking.board_runs import PAGE_FILE, BoardRuns, RowRun
from garbench.tracking.mlflow_log import MlflowLog
from garbench.tracking.views import board_view


def log_boards(mlflow: MlflowLog, results: Sequence[Result]) -> None:
    """Those of these results, which must be all that are on them."""
    if results:
        boards = [*record.boards(mlflow.workspace), *(result.board for result in results)]
        for own in make_leaderboards(results, among=boards):
            _log(mlflow, own)
        mlflow.name_experiments(board_names(boards))  # a new board may rename its neighbours


def _log(mlflow: MlflowLog, own: Leaderboard) -> None:
    [shown] = beside_published([own])
    runs, rows = BoardRuns(mlflow, own.board), [_row_run(row) for row in shown.rows]
    runs.log_rows(rows)
    tables = {
        "md": render([shown], "md"),
        "csv": render([own], "csv"),
        "json": render([own], "json"),
    }
    files = {f"leaderboard.{form}": printable(text).encode() for form, text in tables.items()}
    followed = {point.name.removeprefix(CURVE) for row in rows for point in row.curves}
    curves = [name for name in dict.fromkeys([*shown.headline, *shown.columns]) if name in followed]
    runs.log_page(
        files,
        partial(_page, shown, mlflow.images),
        partial(descriptions.of_run, shown),
        partial(descriptions.of_experiment, shown),
        board_view(shown.headline, curves[:4]),
    )


def _row_run(row: Row) -> RowRun:
    first = row.first
    means = {name: estimate.mean for name, estimate in row.metrics.items()}
    means |= {"seconds": row.seconds} if row.seconds else {}
    # The UI prints every digit.
    values = {name: float(f"{mean:.6g}") for name, mean in means.items()}
    values |= {} if row.queries is None else {"queries": row.queries}
    # Under names of their own, so that a search for a method's runs finds only its seeds.
    params = {"row.method": first.method, "row.trials": first.trials, "row.seeds": row.seeds}
    params |= {f"row.options.{name}": value for name, value in first.options.items()}
    tags = {"rank": rank_text(row), "flags": ",".join(flags_of(row))}
    tags |= {"needs": first.learns_from} if first.learns_from else {}
    name = row.label + OLD * row.old_drift
    return RowRun(name, row.results, row.published, values, _mean_curves(row), params, tags)


def _mean_curves(row: Row) -> list[Point]:
    points = (
        Point(CURVE + name, step, fmean(values))
        for name, by_step in row.curves.items()
        for step, values in by_step.items()
    )
    return sorted(points, key=lambda point: (point.step, point.name))


def _page(leaderboard: Leaderboard, images: str) -> dict[str, bytes]:
    from garbench.reporting.figures import drift, trade_off  # matplotlib is slow to import
    from garbench.reporting.pages.chapter import Chapter
    from garbench.reporting.pages.page import page

    rows = [
        replace(row, results=[shareable(result, images, row.results) for result in row.results])
        if images == "none" or not row.published
        else row
        for row in leaderboard.rows
    ]
    painters = [trade_off.trade_off, drift.against_drift, drift.fooling]
    chapter = Chapter.of(replace(leaderboard, rows=rows, shown=rows), painters=painters)
    figures = {f"figures/{figure.file}": figure.content for figure in chapter.figures}
    return figures | {PAGE_FILE: printable(page([chapter], alone=True)).encode()}
