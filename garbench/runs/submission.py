"""Runs methods on an official task's seeds, and writes what a pull request needs."""

from functools import partial
from pathlib import Path

from garbench.core.errors import InputError, writing_to
from garbench.planning.spec import Spec
from garbench.runs.results_file import export_text
from garbench.runs.runner import Outcome, Runner
from garbench.runs.sampler import load
from garbench.storage.files import write_bytes
from garbench.storage.official import OfficialTasks
from garbench.storage.results import Result
from garbench.storage.sample_sheets import sheets_beside, write_sheets


def submit(runner: Runner, spec: Spec, file: Path) -> Outcome:
    """Nothing is written if a job fails."""
    preparation = runner.check(runner.plan(spec))
    if not (official := preparation.official):
        departures = "; ".join(preparation.standing.departures)
        raise InputError(f"Only official boards take submissions: {departures}.")
    fixed = {"seeds": tuple(official.seeds), "metrics": tuple(official.metrics)}
    outcome = runner.run([spec.model_copy(update=fixed)])
    results = [r for r in outcome.leaderboards[0].results if r.kind == "method"]
    if any(result.problems for result in results):
        return outcome
    trained = partial(load, workspace=runner.workspace.root, device=str(runner.device))
    samples = {result.key: trained(result.key).sample(result.samples) for result in results}
    text = export_text([_official_part(result, official) for result in results], "generated")
    with writing_to(file):
        write_sheets(sheets_beside(file), samples)
        write_bytes(file, text.encode())
    runner.display.say(f"Wrote {file}, and its samples to {sheets_beside(file)}.")
    return outcome


def _official_part(result: Result, official: OfficialTasks) -> Result:
    """Without another package's metrics, which a reviewer could not measure again."""
    kept = {name: found for name, found in result.measurements.items() if name in official.metrics}
    return result.model_copy(update={"measurements": kept})
