"""The last lines under a board: where the samples are, and what to run next."""

import os
import shlex
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from garbench.reporting.boards.leaderboard import Leaderboard


def print_hints(
    leaderboards: "Sequence[Leaderboard]", workspace: Path | None, wide: bool, after_run: bool
) -> None:
    from garbench.core.errors import printable
    from garbench.reporting.boards.cells import one_line

    for line in _hints(leaderboards, workspace, wide, after_run):
        print(one_line(printable(line)))


def _hints(
    leaderboards: "Sequence[Leaderboard]", workspace: Path | None, wide: bool, after_run: bool
) -> list[str]:
    from garbench.storage.rules import BUDGET
    from garbench.storage.workspace import GRID, Workspace

    rows = [row for each in leaderboards for row in each.shown]
    more = ["Add --wide for every column and the terms."] * bool(rows and not wide)
    if not (own := [row for row in rows if not (row.published or row.is_reference)]):
        if not (official := [each.board for each in leaderboards if each.board.official]):
            return more
        board = official[0]
        task = ["--dataset", board.dataset, "--attr", board.attr]
        if board.base_name:
            task += ["--base", board.base_name, "--drift", f"{BUDGET:g}"]
        return [*more, f"Next: garbench run --methods YOURS {shlex.join(task)}"]
    place, lines = Workspace.open(workspace), []
    if (grid := place.job(own[0].first.key) / GRID).exists():
        with suppress(ValueError):
            grid = grid.relative_to(Path.cwd())
        lines.append(f"Samples of {own[0].name}: {grid}")
    known = workspace is None or Path(os.environ.get("GARBENCH_WORKSPACE", "")) == workspace
    ui = shlex.join(["garbench", "ui", *([] if known else ["--workspace", str(workspace)])])
    flags = ["--seeds 0,1,2 for intervals"] * (after_run and any(len(r.seeds) == 1 for r in own))
    flags += ["--wide for all columns"] * (not wide)
    return [*lines, f"Next: {ui}" + f"; or add {', '.join(flags)}" * bool(flags)]
