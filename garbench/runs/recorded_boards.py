"""The boards that a command or a call asks for, of those recorded and those published."""

from collections.abc import Sequence
from pathlib import Path

from garbench.core.errors import InputError, warn
from garbench.reporting.boards.choosing import boards_with, main_boards, named_boards
from garbench.reporting.boards.leaderboard import Leaderboard, make_leaderboards
from garbench.reporting.boards.pooling import pooled_alike
from garbench.runs.history import open_workspace, recorded_results
from garbench.runs.published import published_beside, published_results
from garbench.runs.selection import Wanted, only
from garbench.storage.workspace import NoWorkspaceError

NOTHING_RECORDED = "No run is recorded yet. Start one with `garbench run`."
ALONE = "--benchmark says which boards to show. Drop the other flags that choose some."


def recorded_boards(
    workspace: str | Path | None,
    published: bool | None,
    dataset: Wanted = None,
    attr: Wanted = None,
    preset: Wanted = None,
    board: Sequence[str] | None = None,
    main: bool = False,
    base: Sequence[str] | None = None,
    votes: Sequence[str] | None = None,
    pool: bool | None = False,
    benchmark: str | None = None,
) -> list[Leaderboard]:
    """`published=None` adds those rows to the recorded boards, and `True` adds their boards too.

    `pool=None` pools them if several datasets, attributes or boards were named.
    """
    if benchmark and any((dataset, attr, preset, board, main, base, votes)):
        raise InputError(ALONE)
    try:
        results = recorded_results(open_workspace(workspace))
    except NoWorkspaceError:
        if not (published or benchmark):
            raise
        results = []
    if benchmark:
        # This imports torch, which other boards are spared.
        from garbench.runs.benchmark_board import benchmark_board, on_benchmark

        shipped = [] if published is False else published_results()
        own, shipped = (on_benchmark(benchmark, each) for each in (results, shipped))
        return [benchmark_board(benchmark, own, shipped)]
    shipped = published_beside(results, published)
    by_key = {each.board.key: each for each in make_leaderboards(results, shipped)}
    wanted = dict.fromkeys(r.board.key for r in only(results + shipped, dataset, attr, preset))
    if not (found := [by_key[key] for key in wanted]):
        warn(NOTHING_RECORDED)
    found = boards_with(found, base or (), votes or ())
    found = named_boards(found, board) if board else found
    found = main_boards(found) if main else found
    if pool is None:
        fields = {"dataset": dataset, "attr": attr, "key": board}
        named = [field for field, own in fields.items() if own]
        pool = any(len({getattr(each.board, field) for each in found}) > 1 for field in named)
    return pooled_alike(found, every=bool(board)) if pool else found
