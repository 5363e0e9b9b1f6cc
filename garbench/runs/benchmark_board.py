"""A benchmark's one board, from those of its tasks."""

from collections import Counter
from collections.abc import Iterable, Sequence

from garbench.core.errors import InputError
from garbench.interfaces.benchmark import Benchmark
from garbench.planning.benchmarks import find_benchmark
from garbench.planning.registry import installed
from garbench.reporting.boards.leaderboard import Leaderboard, make_leaderboards
from garbench.reporting.boards.pooling import pooled
from garbench.storage.official import OfficialTasks
from garbench.storage.results import Board, Result
from garbench.storage.rules import BUDGET

_TERMS = ("steps", "batch_size", "ema", "samples", "queries", "precision", "backbone")


def benchmark_board(
    name: str, own: Iterable[Result], published: Iterable[Result] = ()
) -> Leaderboard:
    """Of the runs among these that are on its draws, and were scaled to the budget."""
    benchmark = find_benchmark(name)
    own, published = ([r for r in each if _counts(r, benchmark)] for each in (own, published))
    # A method that is published on some of its boards alone has no row here.
    runs = Counter(result.method for result in published if result.kind == "method")
    published = [r for r in published if r.kind != "method" or runs[r.method] == max(runs.values())]
    boards = {(e.board.dataset, e.board.attr): e for e in make_leaderboards(own, published)}
    if all(row.is_reference for each in boards.values() for row in each.rows):
        raise InputError(f"Nothing is recorded for it yet. Run `garbench run --benchmark {name}`.")
    ordered = [boards[task] for task in benchmark.boards if task in boards]
    usual = all(is_on(each.board, benchmark) for each in ordered)
    title = benchmark.title if usual else f"{name}, on other terms"
    return pooled(ordered, title, sum(map(len, benchmark.boards.values())), name)


def benchmark_of(results: Iterable[Result]) -> str | None:
    """The name of the first benchmark on which one of these runs counts."""
    runs = [result for result in results if result.board.votes and result.scaled_to == BUDGET]
    known = installed().conventions("quick").benchmarks if runs else ()
    return next((b.name for b in known for r in runs if is_on(r.board, b) and _counts(r, b)), None)


def on_benchmark(name: str, results: Sequence[Result]) -> list[Result]:
    benchmark = find_benchmark(name)
    return [result for result in results if is_on(result.board, benchmark)]


def is_on(board: Board, benchmark: Benchmark) -> bool:
    terms = board.preset, board.base_name, board.votes
    listed = (board.dataset, board.attr) in benchmark.boards
    if not listed or terms != ("quick", benchmark.base, benchmark.votes):
        return False
    if not benchmark.validated:
        return bool(board.official)
    # Without a judge it is not official, but a shorter trial must not take its place.
    tasks = OfficialTasks.of(installed().get("dataset", board.dataset), *terms[1:])
    usual = not tasks or all(
        getattr(board, term) == tasks.terms["--" + term.replace("_", "-")] for term in _TERMS
    )
    return usual and "judge" not in board.rankers


def _counts(result: Result, benchmark: Benchmark) -> bool:
    seeds = benchmark.boards.get((result.board.dataset, result.board.attr), ())
    return result.kind == "reference" or (result.seed in seeds and result.scaled_to == BUDGET)
