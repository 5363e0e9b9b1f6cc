"""What MLflow holds, as any of its clients sees it."""

from pathlib import Path
from urllib.parse import unquote, urlparse

from garbench.storage.workspace import Workspace
from garbench.tracking.connection import connect


def client(root):
    return connect(Workspace(root))


def experiments(root):
    """By name, without MLflow's own."""
    found = client(root).search_experiments()
    return {each.name: each for each in found if each.experiment_id != "0"}


def runs(root, *kinds):
    ids = [each.experiment_id for each in experiments(root).values()]
    found = client(root).search_runs(ids) if ids else []
    kept = [run for run in found if not kinds or run.data.params.get("garbench.kind") in kinds]
    return sorted(kept, key=name)


def name(run):
    """Without the numbers that lead a row's or a trial's."""
    return run.data.tags.get("label", run.info.run_name)


def by_name(root, *kinds):
    found = runs(root, *kinds)
    assert len(set(map(name, found))) == len(found)
    return {name(run): run for run in found}


def folder(run):
    return Path(unquote(urlparse(run.info.artifact_uri).path))
