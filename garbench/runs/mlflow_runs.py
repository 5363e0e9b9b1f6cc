"""What MLflow shows of a seed, of a row and of a board's page."""

import base64
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from garbench.core.digest import digest
from garbench.core.errors import printable
from garbench.reporting.boards.cells import flags_of
from garbench.reporting.boards.formats import as_markdown, render
from garbench.reporting.boards.leaderboard import Leaderboard
from garbench.reporting.boards.numbers import OLD, decimals, mean_and_margin, rank_text
from garbench.reporting.boards.rows import Row
from garbench.reporting.pages import descriptions
from garbench.storage import formats
from garbench.storage.files import sealed
from garbench.storage.private import may_show_samples, shareable
from garbench.storage.results import Result
from garbench.storage.workspace import TRACEBACK, WEIGHTS, Workspace
from garbench.tracking.runs import JOB, PARENT, RESULT_COPY, ROW, Files, Run

PAGE, PAGE_FILE = "leaderboard", "board.html"
_TERMS = ("dataset", "attr", "conditional", "preset", "precision", "steps", "batch_size", "ema")


def job_run(blank: Result) -> Run:
    """While it trains."""
    tags = {JOB: blank.key, PARENT: None}
    return Run(blank.subject[1], blank.kind, blank.label, "RUNNING", _params(blank), tags)


def seed_run(result: Result, row: Sequence[Result], workspace: Workspace, images: str) -> Run:
    """With those of its weights and pictures that may go there. `row` has its other seeds."""

    def files() -> Files:
        folder, copy = workspace.job(result.key), shareable(result, images, row)
        return {
            **{
                name: folder / name
                for name in ([TRACEBACK] if result.error else [WEIGHTS, result.grid])
            },
            **{f"during-training/{path.name}": path for path in folder.glob("samples-*.png")},
            **({} if images == "all" else _pictures(copy)),  # in place of the grid
            RESULT_COPY: sealed(formats.RESULT, copy.model_dump(mode="json")).encode(),
        }

    run = job_run(result)
    tags = {f"provenance.{name}": value for name, value in result.provenance.items()}
    tags |= {"flags": ",".join(result.flags), "error": "; ".join(result.problems)}
    tags |= {"doubts": " ".join(result.board.doubts + result.warnings) or None}
    return replace(
        run,
        status="FAILED" if result.problems else "FINISHED",
        tags={**run.tags, **tags},
        values=result.values | ({"seconds": result.seconds} if result.seconds else {}),
        step=result.board.steps,
        curves=result.shown_history(),
        board=result.board,
        files=files,
        stamp=(digest(result), may_show_samples([result, *row], images)),
    )


def row_run(row: Row, on: Leaderboard, seeds: dict[str, str], images: str) -> Run:
    """`seeds` has the addresses of their runs, by their names."""
    first, board, ranks = row.first, on.board, rank_text(row)
    means = {name: estimate.mean for name, estimate in row.metrics.items()}
    means |= {"seconds": row.seconds} if row.seconds else {}
    # The UI prints every digit.
    values = {name: float(f"{mean:.6g}") for name, mean in means.items()}
    values |= {} if row.queries is None else {"queries": row.queries}
    # Under names of their own, so that a search for a method's runs finds only its seeds.
    params = {"row.method": first.method, "row.trials": first.trials}
    params |= {f"row.options.{name}": value for name, value in first.options.items()}
    seeded = ((r, f" (seed {r.seed})" * (r.seed is not None)) for r in row.results)
    errors = dict.fromkeys(why + seed for result, seed in seeded for why in result.problems)
    score = mean_and_margin(row, on.ranked_by, decimals(on, on.ranked_by), [board.drift or ""])[0]
    lead = f"[{ranks}] " if ranks else "† " * bool(row.flags)
    tags: dict[str, object] = {"label": row.label, "ranks": ranks, "seeds": row.seeds}
    tags |= {"doubts": " ".join(board.doubts + row.warnings) or None}
    tags |= {"flags": ",".join(flags_of(row))}
    links = ", ".join(f"[{as_markdown(name)}]({address})" for name, address in seeds.items())
    pictures = _pictures(_shareable(row, images).first)
    return Run(
        digest(first.row_key, row.published and not row.is_reference),
        ROW,
        f"{lead}{score} {row.label}" + OLD * row.old_drift,
        "FAILED" if errors else "FINISHED",
        params,
        tags | {"needs": first.learns_from or None, "error": "; ".join(errors) or None},
        note=f"Curves, grids and weights: {links}" if links else None,
        values=values | ({"rank": row.rank} if row.rank else {}),
        board=board,
        files=lambda: pictures,
        stamp=[picture.hex() for picture in pictures.values()],
    )


def page_run(key: str, leaderboard: Leaderboard, images: str) -> Run:
    tables = {f"{PAGE}.{form}": render([leaderboard], form) for form in ("md", "csv", "json")}

    def files() -> Files:
        from garbench.reporting.figures import drift, figures, trade_off  # slow to import
        from garbench.reporting.pages.chapter import Chapter
        from garbench.reporting.pages.page import page

        rows = [_shareable(row, images) for row in leaderboard.rows]
        painters = [drift.against_drift, trade_off.trade_off, drift.fooling]
        shared = replace(leaderboard, rows=rows, shown=rows)
        chapter = Chapter.of(shared, figures(shared, painters=painters))
        texts = tables | {PAGE_FILE: page([chapter], alone=True)}
        drawn = {f"figures/{figure.file}": figure.content for figure in chapter.figures}
        return drawn | {name: printable(text).encode() for name, text in texts.items()}

    note = descriptions.of_run(leaderboard)
    return Run(key, PAGE, PAGE, note=note, board=leaderboard.board, files=files, stamp=tables)


def _pictures(result: Result) -> dict[str, bytes]:
    return {
        f"samples{f'-{number}' * bool(number)}.jpg": base64.b64decode(preview.samples.jpeg)
        for number, preview in enumerate(result.previews)
        if preview.samples
    }


def _shareable(row: Row, images: str) -> Row:
    if row.published and images != "none":
        return row
    return replace(row, results=[shareable(result, images, row.results) for result in row.results])


def _params(result: Result) -> dict[str, Any]:
    board, own = result.board, ("method", "seed", "trials", "samples", "package", "version", "code")
    return {
        **{k: getattr(result, k) for k in own},
        **{f"method.{k}": v for k, v in result.options.items()},
        **{
            k: getattr(board, k)
            for k in (*_TERMS, "preferred_fraction", "target_shares", "reference")
        },
        **{f"{role}.{k}": v for role, options in board.options.items() for k, v in options.items()},
        **{f"data.{k}": v for k, v in board.facts.items()},
        **{f"{role}.weights_hash": report.weights for role, report in board.rankers.items()},
        **{f"{role}.accuracy": report.accuracy for role, report in board.rankers.items()},
    }
