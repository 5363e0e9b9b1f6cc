"""The boards of a report: a benchmark first, then those that it does not stand for."""

from collections.abc import Sequence

from garbench.core.paths import without_folders
from garbench.reporting.boards.choosing import boards_with
from garbench.reporting.boards.leaderboard import Leaderboard, make_leaderboards
from garbench.reporting.boards.pooling import pooled_alike
from garbench.runs.benchmark_board import benchmark_board, benchmark_of, on_benchmark
from garbench.runs.published import published_beside, published_results
from garbench.runs.selection import Wanted, fullest, on_boards, only
from garbench.storage.results import Result


def report_boards(
    results: list[Result],
    published: bool | None,
    images: str,
    benchmark: str | None = None,
    dataset: Wanted = None,
    attr: Wanted = None,
    preset: Wanted = None,
    base: Sequence[str] = (),
    votes: Sequence[str] = (),
    pool: bool = False,
) -> list[Leaderboard]:
    """With the pictures that may be shown. `published` is as for `published_beside`."""
    public = "none" if images == "none" else "all"  # their pictures are published already
    boards, results = [without_folders(r.board) for r in results], fullest(results)
    shipped, whole = published_beside(results, published), []
    keys = {result.board.key for result in only(results + shipped, dataset, attr, preset)}
    chosen = any((dataset, attr, preset, base, votes, pool))
    offered = [] if chosen else results + shipped * bool(published)
    if name := benchmark or benchmark_of(offered):
        own = on_benchmark(name, results)
        theirs = on_benchmark(name, published_results() if published is None else shipped)
        whole = [benchmark_board(name, on_boards(own, images), on_boards(theirs, public))]
        keys = _boards_beside(whole[0], own, own if benchmark else offered)
    mine, others = ([r for r in each if r.board.key in keys] for each in (results, shipped))
    found = whole + make_leaderboards(on_boards(mine, images), on_boards(others, public), boards)
    found = boards_with(found, base, votes)
    return pooled_alike(found) if pool and not benchmark else found


def _boards_beside(benchmark: Leaderboard, own: list[Result], runs: list[Result]) -> set[str]:
    """The keys of those with a run that it leaves out, and of the user's only one."""
    counted = {result.subject for row in benchmark.rows for result in row.results}
    keys = {r.board.key for r in runs if r.kind != "reference" and r.subject not in counted}
    tried = {result.board.key for result in own}
    return keys | tried if len(tried) == 1 else keys
