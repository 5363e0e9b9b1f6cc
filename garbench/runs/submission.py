"""Runs methods on an official task's seeds, and writes what a pull request needs."""

from functools import partial
from pathlib import Path

from torch import Tensor

from garbench.core.errors import InputError, warn, writing_to
from garbench.evaluation.prepared_task import PreparedTask
from garbench.evaluation.preview import make_previews
from garbench.evaluation.samples import Samples
from garbench.evaluation.screening import are_copies
from garbench.planning.spec import Spec
from garbench.runs.results_file import export_text
from garbench.runs.runner import Outcome, Runner
from garbench.runs.sampler import Sampler, load
from garbench.storage.files import write_bytes
from garbench.storage.private import SETTING, allowed_images, may_show_samples, seeds_of, shareable
from garbench.storage.sample_sheets import sheets_beside, write_sheets
from garbench.training.events import Progress

MOST_COPIES, SPARE_SEED = 0.03, 0  # as a share of a run's samples; no official seed


def submit(runner: Runner, spec: Spec, file: Path, published: bool) -> Outcome:
    """Nothing is written if a job fails."""
    images, preparation = allowed_images(), runner.check(runner.plan(spec))
    if not (official := preparation.official):
        departures = "; ".join(preparation.standing.departures)
        raise InputError(f"Only official boards take submissions: {departures}.")
    fixed = {"seeds": tuple(official.seeds), "metrics": tuple(official.metrics)}
    outcome = runner.run([spec := spec.model_copy(update=fixed)], published)
    results = [r for r in outcome.leaderboards[0].results if r.kind == "method"]
    if any(result.problems for result in results):
        return outcome
    trained = partial(load, workspace=runner.workspace.root, device=str(runner.device))
    tasks, samples = tasks_by_seed(runner, spec), dict[str, Tensor]()
    # Samples are not stored, and a method that does not draw the same twice is measured again.
    for done, result in enumerate(results):
        runner.display.update("submit", "submission", Progress("scoring", done, len(results)))
        prepared = tasks[result.seed]
        # Whether a validator was at hand is a fact of this workspace, and not of the board.
        rankers = {role: prepared.board.rankers[role] for role in ("proxy", "judge")}
        board = prepared.board.model_copy(update={"rankers": rankers})
        own = (sampler := trained(result.key)).sample(result.samples)
        replaced = images == "generated" and _replace_copies(own, sampler, prepared)
        samples |= {} if replaced is None else {result.key: own}
        drawn = Samples.of(prepared.setup, {None: own}, runner.device)
        same = not replaced and make_previews(drawn) == result.previews
        found = {
            each.name: result.measurements[each.name]
            if same or each.plugin.from_weights
            else drawn.measure(each)
            for each in prepared.setup.metrics
            if each.name in official.metrics
        }
        result.board, result.measurements, result.people = board, found, []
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


def _replace_copies(samples: Tensor, sampler: Sampler, prepared: PreparedTask) -> int | None:
    """By further samples, since `verify` needs them all. Returns how many; `None` if too many."""
    originals = prepared.setup.originals
    if originals is None or (copies := are_copies(samples, originals)).float().mean() > MOST_COPIES:
        return None
    if count := int(copies.sum()):
        spare = sampler.sample(2 * count + 16, seed=SPARE_SEED)
        if len(spare := spare[~are_copies(spare, originals)]) < count:
            return None
        samples[copies] = spare[:count]
        warn(f"{count} sample(s) of {sampler.name} look like real pictures, and are drawn anew.")
    return count


def tasks_by_seed(runner: Runner, spec: Spec) -> dict[int | None, PreparedTask]:
    draws = [(each.seeds, runner.prepare(runner.plan(each))) for each in spec.by_draw()]
    return {seed: prepared for seeds, prepared in draws for seed in seeds}
