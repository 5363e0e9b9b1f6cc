"""Checks a submission: its terms, its seeds, and its numbers, by scoring its samples again."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import torch
from torch import Tensor

from garbench.core.errors import InputError
from garbench.core.images import to_uint8
from garbench.evaluation.prepared_task import PreparedTask
from garbench.evaluation.samples import Samples, unchosen_order
from garbench.planning.registry import installed
from garbench.planning.spec import Spec
from garbench.reporting.boards.leaderboard import make_leaderboards
from garbench.runs.results_file import read_export
from garbench.runs.runner import Runner
from garbench.storage.official import OfficialTasks
from garbench.storage.results import Board, Measurement, Result
from garbench.storage.rules import without_optimum
from garbench.storage.sample_sheets import Codes, read_sheet, sheets_beside
from garbench.training.events import Progress

# Of a value, or of 1 if it is smaller. One reference image that falls the other way on another
# machine moves a share of the 417 preferred shoes by 0.0024.
TOLERANCE = 0.003
# Between two orders of the same samples, of which a costly metric takes only the first few.
DRIFT_TOLERANCE, ORDER_TOLERANCE = 0.06, 0.15
MOST_SHARED, PROBES = 0.5, 200  # of its pictures, with another seed of a row that may compete
# These hold hashes, paths and counts that may differ between machines on the same terms.
_LOCAL = {"encoder", "rankers", "facts", "options"}


def verify(runner: Runner, file: Path, sheets: Path | None) -> list[str]:
    """What is wrong with it. It runs none of the submitter's code."""
    boards = defaultdict(list)
    for result in read_export(file):
        boards[result.board.dataset, result.board.attr, result.board.key].append(result)
    tasks, benchmarks = {key[:2] for key in boards}, installed().conventions("quick").benchmarks
    if len(boards) != 1 and not any(tasks == each.boards.keys() for each in benchmarks):
        return [f"A submission is for one board, or for a whole benchmark, and {file} is not."]
    specs = []
    for results in boards.values():
        claimed = results[0].board
        dataset = installed().plugins["dataset"].get(claimed.dataset)
        official = OfficialTasks.of(dataset, claimed.base_name, claimed.votes) if dataset else None
        if (
            not official
            or claimed.attr not in official.boards
            or claimed.key != official.board_key(claimed.attr)
        ):
            return [f"{claimed.title} is not one of this garbench's official boards."]
        if faults := list(_seed_faults(results, seeds := official.boards[claimed.attr])):
            return faults
        terms = {name: getattr(official, name) for name in ("base", "votes", "metrics")}
        specs.append(Spec.parse(dataset=claimed.dataset, attr=claimed.attr, seeds=seeds, **terms))
    if len({frozenset(result.row_key for result in each) for each in boards.values()}) > 1:
        return ["On a benchmark, a method must have the same options and code on every board."]
    if not (sheets := sheets or sheets_beside(file)).is_file():
        raise InputError(f"There is no {sheets}. Name the submission's samples with --samples.")
    faults = []
    for results, spec in zip(boards.values(), specs, strict=True):
        [(_, by_seed)] = runner.prepare_all([spec], [])
        where = f"{results[0].board.attr}: " * (len(boards) > 1)
        faults += [where + fault for fault in _board_faults(runner, results, by_seed, sheets)]
    runner.display.remove("verify")
    return faults


def _board_faults(
    runner: Runner, results: list[Result], tasks: dict[int, PreparedTask], sheets: Path
) -> list[str]:
    if not all(prepared.board.official for prepared in tasks.values()):
        raise InputError("This machine does not make the official board, so it cannot check one.")
    wrong = (fault for r in results for fault in _term_faults(r.board, tasks[r.seed or 0].board))
    if faults := list(dict.fromkeys(wrong)):
        return faults
    seen: list[tuple[Result, Tensor]] = []
    for result in results:
        runner.display.update("verify", result.label, Progress("scoring its samples"))
        setup = tasks[result.seed or 0].setup
        samples = _samples(result, tasks[result.seed or 0], sheets, runner.device)
        pictures = samples.get(samples.count, None).images.flatten(1)
        most = 0.99 if result.flags else MOST_SHARED  # one that repeats itself is flagged for it
        for other, theirs in seen:
            if other.row_key == result.row_key and _shared(pictures, theirs) > most:
                faults.append(f"{result.label} has the samples of {other.label}.")
        seen.append((result, pictures))
        measured = {each.name: samples.measure(each) for each in setup.metrics}
        unconfirmed = {each.name for each in setup.metrics if each.plugin.from_weights}
        found = [*_number_faults(result, measured, unconfirmed), *_order_faults(result, samples)]
        faults += [f"{result.label}: {fault}." for fault in found]
    return faults


@torch.no_grad()
def _samples(result: Result, prepared: PreparedTask, sheets: Path, device: torch.device) -> Samples:
    setup, base = prepared.setup, prepared.task.base
    size = base.code_size if base else 0
    stored = read_sheet(sheets, result.key, setup.samples, setup.train.shape, size)
    if not isinstance(stored, Codes):
        return Samples.of(setup, {None: stored}, device)
    assert base is not None
    images = torch.cat([to_uint8(base.decode(x)) for x in stored.codes.split(base.batch_size)])
    samples = Samples.of(setup, {None: images}, device)
    samples.orders[samples.count, None] = stored.order
    return samples


def _shared(own: Tensor, theirs: Tensor) -> float:
    """The share of these pictures that lie far nearer to one of theirs than to each other."""
    probes = own[torch.randperm(len(own))[:PROBES]].double()
    usual = torch.cdist(probes, own.double()).kthvalue(2).values.median()
    return float((torch.cdist(probes, theirs.double()).amin(1) <= usual / 2).double().mean())


def _order_faults(result: Result, samples: Samples) -> Iterator[str]:
    """The order that came with the codes must not be one that flatters them."""
    images = samples.get(samples.count, None).images
    if (order := samples.order(samples.count, None)) is None or order.equal(unchosen_order(images)):
        return
    anew = Samples.of(samples.setup, {None: images}, samples.device)
    for found in map(anew.measure, samples.setup.metrics):
        for flag in set(found.flags) - set(result.flags):
            yield f"in another order its samples are {flag}"
        for name in found.directions.keys() & found.values.keys() & result.values.keys():
            value, said = found.values[name], result.values[name]
            worse = said - value if found.directions[name] == "higher" else value - said
            allowed = DRIFT_TOLERANCE if name == result.board.drift else ORDER_TOLERANCE
            if worse > allowed * max(1, abs(value)):
                yield f"its {name} is given as {said:.2f}, and in another order it is {value:.2f}"


def _seed_faults(results: list[Result], seeds: list[int]) -> Iterator[str]:
    rows = make_leaderboards(results)[0].rows
    if sum(len(row.results) for row in rows) < len(results):
        yield "It holds a seed of one row twice."
    for row in rows:
        if row.first.kind != "method":
            yield f"{row.name} is no method's row. `garbench submit` writes a submission."
        elif row.seeds != seeds or len(row.results) > len(row.seeds):
            yield f"{row.name} finished the seeds {row.seeds}, and must have {seeds}."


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
        elif _form(theirs) != _form(ours) or theirs.values.keys() - ours.values.keys():
            yield f"{metric} is of another version than this garbench's, or has other values"
        else:
            for name, said in theirs.values.items():
                if not _agree(said, value := ours.values[name]):
                    yield f"its {name} is given as {said:.4f}, and its samples score {value:.4f}"
            if theirs.flags != ours.flags:
                yield f"its flags are given as {theirs.flags}, and its samples earn {ours.flags}"


def _form(found: Measurement) -> object:
    return found.version, found.directions, set(without_optimum(found.values))


def _agree(claimed: float, measured: float) -> bool:
    return abs(claimed - measured) <= TOLERANCE * max(1, abs(measured))
