"""Finds what no board, study or export needs."""

import shutil
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from garbench.core import limits
from garbench.core.errors import InputError, warn
from garbench.runs.rankers_file import stored_rankers
from garbench.runs.upgrade import IMPORTED
from garbench.storage import formats, record
from garbench.storage.files import DamagedFileError, read_facts, read_record
from garbench.storage.results import Board, Result
from garbench.storage.workspace import ANY_KEY, WEIGHTS, Workspace
from garbench.tracking.runs import RESULT_COPY

ABANDONED_SECONDS = 3600  # a younger half-written file may still be being written
UNFINISHED, REMOVED = "on no board yet", "removed from its board"
SEARCHED = "left by garbench 0.2's search for a strength"


class Use(NamedTuple):
    """What a result or a study rests on."""

    jobs: list[str]
    board: Board | None
    task: str | None = None


def find_garbage(workspace: Workspace, studies: list[Use], alone: bool) -> dict[Path, str]:
    """Each file or folder, and why it can go. What is `UNFINISHED` may yet be taken up."""
    found, root = dict[Path, str](), workspace.root
    try:
        if not alone:
            raise InputError("A command is running here, and may need any of them.")
        if not (root / IMPORTED).exists():
            raise InputError("MLflow may hold results that need them.")
        found |= _unused_work(workspace, studies)
    except InputError as error:
        warn(f"Jobs, tasks and rankers all stay. {error}")
    found |= _leftovers(root)
    return {
        path: reason
        for path, reason in sorted(found.items())
        if found.keys().isdisjoint(path.parents) and not _is_behind_a_link(path, root)
    }


def _leftovers(root: Path) -> dict[Path, str]:
    found = dict.fromkeys(root.glob(f"cache/images-{ANY_KEY}.*"), "made again when needed")
    for path in root.rglob(f".*.{ANY_KEY * 2}.partial"):
        with suppress(OSError):
            if time.time() - path.stat().st_mtime > ABANDONED_SECONDS:
                found[path] = "half written"
    return found


def _unused_work(workspace: Workspace, studies: list[Use]) -> dict[Path, str]:
    root = workspace.root
    trained = {path.parent.name for path in root.glob(f"jobs/{ANY_KEY}/{WEIGHTS}")}
    shown, gone = _shown_and_gone(workspace)
    rankers = {path: identity for path, identity, _ in stored_rankers(workspace)}
    # Weights with no result here may have one in MLflow that is yet to be imported.
    known = {key for use in shown + studies + gone for key in use.jobs}
    searched = {key for key in trained - known if _seed(workspace, key) < -limits.TRIALS}
    unknown = [Use([key], None) for key in trained - known - searched]
    needed = _files_for(shown + studies + unknown, workspace, rankers)
    needed |= set(root.glob("rankers/*")) - rankers.keys()  # unread, so a board may name them
    released = _files_for(gone, workspace, rankers)
    found = {
        path: REMOVED if path in released else UNFINISHED
        for folder in ("jobs", "tasks", "rankers", "measured", "bases")
        for path in root.glob(f"{folder}/{ANY_KEY}*")
        if path not in needed and (folder != "bases" or _is_a_copy(path))
    }
    found |= dict.fromkeys(map(workspace.job, searched), SEARCHED)
    if any(path.parent.name == "jobs" and why == UNFINISHED for path, why in found.items()):
        # A checkpoint is lost with its task's proxy, and need not say which task that is.
        found |= {path: UNFINISHED for path in found if path.parent.name != "jobs"}
    for copy in root.glob(f"artifacts/{ANY_KEY}/*/artifacts/{RESULT_COPY}"):
        with suppress(DamagedFileError), formats.passing_over():
            job = workspace.job(read_record(copy, formats.RESULT, Result).key)
            if job in released - needed:  # MLflow has a copy of its weights
                found[copy.parents[1]] = REMOVED
    return found | dict.fromkeys(root.glob(f"bases/{ANY_KEY}-checkpoint-*"), UNFINISHED)


def _seed(workspace: Workspace, job: str) -> int:
    return int(read_facts(workspace.job(job) / WEIGHTS, formats.WEIGHTS).get("seed", 0))


def _is_a_copy(base: Path) -> bool:
    """Of a pretrained model. A base that was trained here took hours, and stays."""
    return "copied" in read_facts(base, formats.BASE)


def _shown_and_gone(workspace: Workspace) -> tuple[list[Use], list[Use]]:
    stored, shown, gone = record.entries(workspace), list[Use](), list[Use]()
    for path in workspace.root.glob(f"results/{ANY_KEY}/[!.]*.json"):
        if not (entry := stored.get(path)):
            raise InputError(f"{path} cannot be read, and may need any of them.")
        (gone if entry.removed else shown).append(Use([entry.result.key], entry.result.board))
    return shown, gone


def _is_behind_a_link(path: Path, root: Path) -> bool:
    """The workspace's top folders may be links, but nothing within them."""
    return any(part.is_symlink() for part in (path, *path.parents) if root in part.parents[1:])


def size_of(path: Path) -> int:
    return sum(file.lstat().st_size for file in (path, *path.rglob("*")) if file.is_file())


def remove(path: Path) -> None:
    shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)


def _files_for(uses: Iterable[Use], workspace: Workspace, rankers: dict[Path, str]) -> set[Path]:
    root, files, networks, encoders = workspace.root, set[Path](), set[str](), set[str]()
    for use in uses:
        files |= (jobs := {root / "jobs" / key for key in use.jobs})
        tasks = {read_facts(job / WEIGHTS, formats.WEIGHTS).get("task") for job in jobs}
        for task in filter(None, tasks | {use.task}):
            files.add(path := workspace.task(task))
            facts = read_facts(path, formats.TASK)
            files |= {workspace.ranker(key) for key, *_ in facts.get("proxies", ())}
            files |= {workspace.base(facts["base"])} if "base" in facts else set()
        if use.board:
            networks |= {report.weights for report in use.board.rankers.values()}
            named = (use.board.encoder, use.board.base or "")
            encoders |= {each.rpartition(" ")[2] for each in named}
        else:  # as for a study of the first release, any ranker may be its judge
            networks |= set(rankers.values())
    files |= {path for path, identity in rankers.items() if identity in networks}
    networks |= {identity for path, identity in rankers.items() if path in files}
    measured = root.glob("measured/*")
    return files | {path for path in measured if path.name in networks or path.name[:8] in encoders}
