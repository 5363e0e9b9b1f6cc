"""`garbench data fetch` and `garbench data check`."""

import json
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument

from garbench.cli import flags
from garbench.cli.output import print_records
from garbench.core.errors import InputError, collected_warnings, unknown, warn

if TYPE_CHECKING:
    from garbench.interfaces.dataset import Download

MOST_ROWS = 40

app = typer.Typer(help="Download datasets, and see what they hold.", no_args_is_help=True)


@app.command()
def fetch(
    name: Annotated[str, Argument(help="A dataset's name.")],
    data_dir: flags.DataDir = None,
) -> None:
    """Download a dataset from its publisher, and show its licence. Files already there are kept."""
    import tempfile

    from garbench.planning.datasets import open_dataset
    from garbench.planning.registry import installed
    from garbench.planning.spec import Spec
    from garbench.storage.workspace import data_folder

    if name not in (known := installed().plugins["dataset"]):
        raise unknown("dataset", name, known)
    with tempfile.TemporaryDirectory() as cache:  # fetching needs no workspace
        _, dataset = open_dataset(Spec.parse(dataset=name), data_folder(data_dir), Path(cache))
    if dataset.licence:
        print(dataset.licence, flush=True)
    if not dataset.downloads:
        print(f"{name} has nothing to download.")
    failures = []
    for download in dataset.downloads:
        try:
            _fetch_one(download, dataset.location.folder)
        except InputError as failure:  # one dead address should not cost the other files
            failures.append(str(failure))
    if failures:
        raise InputError("\n".join(failures))


@app.command()
@flags.with_flags(task={name: flags.TASK[name] for name in ("comparisons", "attr", "set")})
def check(
    task: flags.Given,
    dataset: Annotated[str, Argument(metavar="NAME|DIR", help="A dataset, or a folder of images.")],
    workspace: flags.WorkspaceDir = None,
    data_dir: flags.DataDir = None,
    form: flags.Format = flags.Form.TABLE,
) -> None:
    """Say what a dataset holds and what is missing, and save a contact sheet. Trains nothing."""
    from garbench.interfaces.dataset import load_checked
    from garbench.planning.choice import assign
    from garbench.planning.datasets import find_goals, open_dataset
    from garbench.planning.spec import Spec
    from garbench.protocol.copies import count_copies
    from garbench.protocol.official_data import data_difference
    from garbench.protocol.split import with_parts
    from garbench.reporting.contact_sheet import save_contact_sheet
    from garbench.storage.files import within
    from garbench.storage.official import OfficialTasks
    from garbench.storage.workspace import Workspace, data_folder

    spec, place = Spec.parse(dataset=dataset, **task), Workspace.open(workspace)
    choice, source = open_dataset(spec, data_folder(data_dir), place.cache)
    assign([choice], spec.set)  # refuses a --set that is not for the dataset
    goals = find_goals(spec.attr, source.attributes()) if spec.attr else ()
    if len(goals) > 1:
        raise InputError("Check one attribute at a time.")
    found = source.describe(goals[0].name if goals else None)
    facts = {**found.facts, "missing": list(found.missing)}
    if not found.missing:
        with collected_warnings():  # they repeat the description
            corpus = load_checked(source)
        if copies := count_copies(corpus):
            warn(
                f"{copies:,} of the {len(corpus):,} images are copies of others. A picture and its "
                "copies stay in one part of the split."
            )
        facts["copies"] = copies
        if official := OfficialTasks.of(choice.plugin):
            facts["official"] = not (how := data_difference(official, with_parts(corpus)))
            if how:
                warn(f"This is not the data of the official tasks. It differs in this: {how}.")
    _print_facts(facts, form)
    if form == flags.Form.TABLE and found.gallery:
        sheet = within(place.root, "contact-sheets", f"{Path(dataset).resolve().name}.png")
        save_contact_sheet(found.gallery, sheet)
        print(f"Contact sheet: {sheet}")
    if found.missing:
        advice = f" Run `garbench data fetch {source.name}`." if source.downloads else ""
        raise InputError(f"The dataset in {source.location.folder} is incomplete.{advice}")


def _fetch_one(download: "Download", folder: Path) -> None:
    from garbench.storage.downloads import fetch as fetch_file

    print(f"Fetching {download.provides}", file=sys.stderr)
    target, fetched = folder / download.provides, fetch_file(download, folder)
    checked = "checksum verified" if download.checksum else "no checksum is published"
    print(f"{target}: fetched, {checked}" if fetched else f"{target}: already there")


def _print_facts(facts: Mapping[str, Any], form: flags.Form) -> None:
    if form == flags.Form.JSON:
        print(json.dumps(facts, indent=2))
    elif form == flags.Form.CSV:
        print_records([facts], form)
    else:
        tables = {
            k: v for k, v in facts.items() if v and isinstance(v, list) and isinstance(v[0], dict)
        }
        plain = {**facts, **{name: len(rows) for name, rows in tables.items()}}
        print_records([{"fact": name, "value": _words(v)} for name, v in plain.items()], form)
        for name, rows in tables.items():
            more = f": the first {MOST_ROWS}, and --format json has all" * (len(rows) > MOST_ROWS)
            shown = [
                {key: "" if v in (None, []) else _words(v) for key, v in row.items()}
                for row in rows[:MOST_ROWS]
            ]
            print_records(shown, form, name + more)


def _words(value: object) -> str:
    if isinstance(value, Mapping):
        value = [f"{key}: {_words(item)}" for key, item in value.items()]
    if isinstance(value, list | tuple):
        return ", ".join(map(_words, value)) or "none"
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:,}" if isinstance(value, int) else "none" if value is None else str(value)
