"""What the commands that train or measure share."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from garbench.runs.runner import Runner


@contextmanager
def running(
    workspace: Path | None = None, data_dir: Path | None = None, **hardware: object
) -> "Iterator[Runner]":
    from garbench.planning.spec import Resources

    resources = Resources.parse(**hardware)

    from garbench.runs.runner import Runner
    from garbench.storage.workspace import Workspace
    from garbench.training.devices import keep_freed_memory
    from garbench.tuning.best import best_options

    keep_freed_memory()
    place = Workspace.open(workspace)
    runner = Runner(place, data_dir, resources, best_options=best_options, use_idle_cores=True)
    # Standard output is for results, but plugins print there, and so does Ray when a node dies.
    with redirect_stdout(sys.stderr), runner:
        yield runner
