"""The last lines under a board: where the samples are, and what to run next."""

import os
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from garbench.reporting.boards.leaderboard import Leaderboard
from garbench.storage.rules import BUDGET
from garbench.storage.workspace import Workspace


def hints(
    leaderboards: Sequence[Leaderboard], workspace: Path | None, wide: bool, after_run: bool
) -> Iterator[str]:
    rows = [row for each in leaderboards for row in each.shown]
    if not (own := [row for row in rows if not (row.published or row.is_reference)]):
        if rows and not wide:
            yield "Add --wide for every column and setting."
        if benchmark := leaderboards and leaderboards[0].benchmark:
            yield f"Next: garbench run --methods YOURS --benchmark {benchmark}"
        elif board := next((each.board for each in leaderboards if each.board.official), None):
            task = ["--dataset", board.dataset, "--attr", board.attr]
            if board.base_name:
                task += ["--base", board.base_name, "--drift", f"{BUDGET:g}"]
            task += ["--votes", str(board.votes)] if board.votes else []
            yield f"Next: garbench run --methods YOURS {shlex.join(task)}"
        return
    if (grid := Workspace.open(workspace).job(own[0].first.key) / own[0].first.grid).exists():
        with suppress(ValueError):
            grid = grid.relative_to(Path.cwd())
        yield f"Samples of {own[0].name}: {grid}"
    known = workspace is None or Path(os.environ.get("GARBENCH_WORKSPACE", "")) == workspace
    which = ["--benchmark", leaderboards[0].benchmark] * bool(leaderboards[0].benchmark)
    ui = shlex.join(["garbench", "ui", *which, *["--workspace", str(workspace)] * (not known)])
    flags = ["--seeds 0,1,2 for intervals"] * (after_run and any(len(r.seeds) == 1 for r in own))
    flags += ["--wide for all columns"] * (not wide)
    yield f"Next: {ui}" + f"; or add {', '.join(flags)}" * bool(flags)
