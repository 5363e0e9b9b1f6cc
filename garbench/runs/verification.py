"""Checks a submission: its terms, its seeds, and its numbers, by scoring its samples again."""

from collections.abc import Iterator
from pathlib import Path

from garbench.core.digest import digest
from garbench.core.errors import InputError
from garbench.evaluation.samples import Samples
from garbench.planning.registry import installed
from garbench.planning.spec import Spec
from garbench.reporting.boards.leaderboard import make_leaderboards
from garbench.runs.results_file import read_export
from garbench.runs.runner import Runner
from garbench.runs.submission import tasks_by_seed
from garbench.storage.official import OfficialTasks
from garbench.storage.results import Board, Measurement, Result
from garbench.storage.sample_sheets import read_sheet, sheets_beside
from garbench.training.events import Progress

# Of a value, or of 1 if it is smaller. One reference image that falls the other way on another
# machine moves a share of the 417 preferred shoes by 0.0024.
TOLERANCE = 0.003
# These hold hashes, paths and counts that may differ between machines on the same terms.
_LOCAL = {"encoder", "rankers", "facts", "options"}


def verify(runner: Runner, file: Path, sheets: Path | None) -> list[str]:
    """What is wrong with it. It runs none of the submitter's code."""
    results = read_export(file)
    if len({result.board.key for result in results}) != 1:
        return [f"A submission is for one board, and {file} is not."]
    claimed = results[0].board
    dataset = installed().plugins["dataset"].get(claimed.dataset)
    official = OfficialTasks.of(dataset, claimed.base_name, claimed.votes) if dataset else None
    if not official or claimed.key not in map(official.board_key, official.attributes):
        return [f"{claimed.title} is not one of this garbench's official boards."]
    if faults := list(_seed_faults(results, official)):
        return faults
    if not (sheets := sheets or sheets_beside(file)).is_file():
        raise InputError(f"There is no {sheets}. Name the submission's samples with --samples.")
    terms = {name: getattr(official, name) for name in ("base", "votes", "metrics", "seeds")}
    tasks = tasks_by_seed(runner, Spec.parse(dataset=claimed.dataset, attr=claimed.attr, **terms))
    if not all(prepared.board.official for prepared in tasks.values()):
        raise InputError("This machine does not make the official board, so it cannot check one.")
    wrong = (fault for r in results for fault in _term_faults(r.board, tasks[r.seed].board))
    if faults := list(dict.fromkeys(wrong)):
        return faults
    setup, seen = tasks[results[0].seed].setup, dict[str, str]()
    unconfirmed = {each.name for each in setup.metrics if each.plugin.from_weights}
    for result in results:
        runner.display.update("verify", result.label, Progress("scoring its samples"))
        images = read_sheet(sheets, result.key, setup.samples, setup.train.shape)
        if (twin := seen.setdefault(digest(images), result.label)) != result.label:
            faults.append(f"{result.label} has the samples of {twin}.")
        samples = Samples.of(tasks[result.seed].setup, {None: images}, runner.device)
        measured = {m.name: samples.measure(m) for m in setup.metrics if m.name in official.metrics}
        found = _number_faults(result, measured, unconfirmed)
        faults += [f"{result.label}: {fault}." for fault in found]
    runner.display.remove("verify")
    return faults


def _seed_faults(results: list[Result], official: OfficialTasks) -> Iterator[str]:
    rows = make_leaderboards(results)[0].rows
    if sum(len(row.results) for row in rows) < len(results):
        yield "It holds a seed of one row twice."
    for row in rows:
        if row.first.kind != "method":
            yield f"{row.name} is no method's row. `garbench submit` writes a submission."
        elif row.seeds != official.seeds or len(row.results) > len(row.seeds):
            yield f"{row.name} finished the seeds {row.seeds}, and must have {official.seeds}."


def _term_faults(claimed: Board, official: Board) -> Iterator[str]:
    for name, wanted in official.model_dump(exclude=_LOCAL).items():
        if (found := getattr(claimed, name)) != wanted:
            yield f"Its {name} is {found}, and the official board's is {wanted}."
    if (found := claimed.encoder.partition(" ")[0]) != (wanted := official.encoder.split()[0]):
        yield f"Its encoder is {found}, and the official board's is {wanted}."
    for role in ("proxy", "judge"):
        theirs, ours = claimed.rankers.get(role), official.rankers[role]
        if not theirs or theirs.model_copy(update={"accuracy": ours.accuracy}) != ours:
            yield f"Its {role} is not the official one."
        elif not _agree(theirs.accuracy or 0, ours.accuracy or 0):
            yield f"Its {role} is {theirs.summary}, and here it is {ours.summary}."


def _number_faults(
    result: Result, measured: dict[str, Measurement], unconfirmed: set[str]
) -> Iterator[str]:
    if result.samples != result.board.samples:
        yield f"it has {result.samples:,} samples, and the board takes {result.board.samples:,}"
    if result.people:
        yield "it holds people's votes, which cannot be checked"
    if odd := sorted(result.measurements.keys() ^ measured.keys()):
        yield f"it must have the official metrics and no others, unlike {', '.join(odd)}"
        return
    for metric, ours in measured.items():
        theirs = result.measurements[metric]
        if error := ours.error or theirs.error:
            yield f"{metric} failed ({error})"
        elif metric in unconfirmed:
            if theirs.flags or any(name.partition("/")[0] != metric for name in theirs.values):
                yield f"{metric} has other values than this garbench's"
        elif _form(theirs) != _form(ours):
            yield f"{metric} is of another version than this garbench's, or has other values"
        else:
            for name, value in ours.values.items():
                if not _agree(said := theirs.values[name], value):
                    yield f"its {name} is given as {said:.4f}, and its samples score {value:.4f}"
            if theirs.flags != ours.flags:
                yield f"its flags are given as {theirs.flags}, and its samples earn {ours.flags}"


def _form(found: Measurement) -> object:
    return found.version, found.directions, set(found.values)


def _agree(claimed: float, measured: float) -> bool:
    return abs(claimed - measured) <= TOLERANCE * max(1, abs(measured))
