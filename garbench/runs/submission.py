"""Runs methods on the official seeds, and writes what a pull request needs."""

from pathlib import Path

import torch
from torch import Tensor

from garbench.core.errors import InputError, warn, writing_to
from garbench.core.isolation import isolated
from garbench.evaluation.prepared_task import PreparedTask
from garbench.evaluation.preview import make_previews
from garbench.evaluation.samples import Samples, unchosen_order
from garbench.evaluation.screening import are_copies
from garbench.planning.spec import Spec
from garbench.runs.results_file import export_text
from garbench.runs.runner import Outcome, Runner
from garbench.runs.sampler import Sampler, load
from garbench.storage.files import write_bytes
from garbench.storage.private import SETTING, allowed_images, may_show_samples, seeds_of, shareable
from garbench.storage.results import Result
from garbench.storage.rules import without_optimum
from garbench.storage.sample_sheets import Codes, sheets_beside, write_sheets
from garbench.training.events import Progress
from garbench.training.sampling import draw

MOST_COPIES, SPARE_SEED = 0.03, 0  # as a share of a run's samples; no official seed


def submit(runner: Runner, spec: Spec, file: Path, published: bool) -> Outcome:
    """Nothing is written if a job fails."""
    images, first = allowed_images(), runner.check(runner.plans([spec], [])[0])
    if not (official := first.official) or first.assessor != "judge":
        departures = "; ".join(first.standing.departures) or "this one has the validator"
        raise InputError(f"Only official boards take submissions: {departures}.")
    if not spec.benchmark:
        seeds = tuple(official.boards[first.plan.goals[0].name])
        spec = spec.model_copy(update={"seeds": seeds, "metrics": tuple(official.metrics)})
    planned = runner.prepare_all([spec], failures := list[str]())
    tasks = {(task.board.key, seed): task for _, own in planned for seed, task in own.items()}
    if odd := [task.board.title for task in tasks.values() if not task.board.official]:
        raise InputError(f"Only official boards take submissions, and {odd[0]} is none.")
    outcome = runner.run_prepared(planned, published)
    results = [r for r in outcome.leaderboards[0].results if r.kind == "method"]
    if failures or any(result.problems for result in results):
        return Outcome(outcome.leaderboards, failures + outcome.failures)
    samples, pictured = dict[str, Tensor | Codes](), dict[str, str]()
    for done, result in enumerate(results):
        runner.display.update("submit", "submission", Progress("scoring", done, len(results)))
        prepared = tasks[result.board.key, result.seed or 0]
        if (own := _redrawn(runner, result, prepared, images)) is not None:
            samples[result.key] = own
        # A benchmark's file stays small, with the pictures and curves of one board a dataset.
        if pictured.setdefault(result.board.dataset, result.board.key) != result.board.key:
            result.previews = []
            result.measurements = {
                name: found.model_copy(update={"values": without_optimum(found.values)})
                for name, found in result.measurements.items()
            }
    runner.display.remove("submit")
    rows = {result.key: seeds_of(result, runner.workspace, results) for result in results}
    samples = {key: own for key, own in samples.items() if may_show_samples(rows[key], images)}
    for result in (each for each in results if each.key not in samples):
        warn(f"The samples of {result.label} stay here. `verify` needs them: set {SETTING}=all.")
    public = "none" if images == "none" else "generated"  # the file is published
    text = export_text([shareable(each, public, rows[each.key]) for each in results], public)
    with writing_to(file):
        write_sheets(sheets_beside(file), samples)
        write_bytes(file, text.encode())
    runner.display.say(f"Wrote {file}, and its samples to {sheets_beside(file)}.")
    return outcome


def _redrawn(
    runner: Runner, result: Result, prepared: PreparedTask, images: str
) -> Tensor | Codes | None:
    """Its samples, unless they must stay. The result is brought to agree with them.

    Samples are not stored, and a method that does not draw the same twice is measured again.
    """
    setup, root, device = prepared.setup, runner.workspace.root, str(runner.device)
    sampler = load(result.key, scale=result.scale, workspace=root, device=device)
    own, codes = _drawn(sampler, result.samples, sampler.seed)
    replaced = images == "generated" and _replace_copies(own, codes, sampler, prepared)
    drawn = Samples.of(setup, {None: own}, runner.device)
    if replaced or make_previews(drawn) != result.previews:
        again = (each for each in setup.metrics if not each.plugin.from_weights)
        result.measurements = result.measurements | {m.name: drawn.measure(m) for m in again}
    result.measurements = {each.name: result.measurements[each.name] for each in setup.metrics}
    # Whether a validator was at hand is a fact of this workspace, and not of the board.
    rankers = {role: prepared.board.rankers[role] for role in ("proxy", "judge")}
    result.board, result.people = prepared.board.model_copy(update={"rankers": rankers}), []
    if replaced is None:
        return None
    return Codes(codes, unchosen_order(own)) if setup.base else own


def _drawn(sampler: Sampler, count: int, seed: int) -> tuple[Tensor, Tensor]:
    """The images, and on a base their codes."""
    with isolated(sampler.method.task.device):
        images = draw(sampler.method, count, None, seed, codes=(codes := list[Tensor]()))
    return images, torch.cat(codes) if codes else torch.empty(count, 0)


def _replace_copies(
    samples: Tensor, codes: Tensor, sampler: Sampler, prepared: PreparedTask
) -> int | None:
    """By further samples, since `verify` needs them all. Returns how many; `None` if too many."""
    originals = prepared.setup.originals
    if originals is None or (copies := are_copies(samples, originals)).float().mean() > MOST_COPIES:
        return None
    if count := int(copies.sum()):
        spare, their_codes = _drawn(sampler, 2 * count + 16, SPARE_SEED)
        if len(new := (~are_copies(spare, originals)).nonzero()[:count, 0]) < count:
            return None
        samples[copies], codes[copies] = spare[new], their_codes[new]
        warn(f"{count} sample(s) of {sampler.name} look like real pictures, and are drawn anew.")
    return count
