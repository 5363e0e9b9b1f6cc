"""The default rankers' accuracy and cost on a user's few votes, beside those for many.

    python benchmarks/few_votes.py [VOTES ...]

For each attribute of shoes, a sample of its votes is written as a folder and a sheet. The rankers
are tested on every vote about other shoes. It takes one thread, and about 12 minutes for a count.
"""

import argparse
import tempfile
import time
from pathlib import Path

import torch

from garbench import to_picture
from garbench.core.isolation import CPU
from garbench.planning.plan import make_plan
from garbench.planning.spec import Spec
from garbench.protocol.preparation import TaskPreparation
from garbench.protocol.rankers import unseen
from garbench.storage.workspace import Workspace, data_folder
from garbench.training.devices import keep_freed_memory

FULL = {"proxy": {"set": {"proxy.width": 24}}, "judge": {"judge": "resnet18"}}
PHOTOS = 300  # at least


def shoes(folder):
    return make_plan(Spec.parse(dataset="utzap"), data_folder(), folder).corpus


def write_sample(corpus, attribute, count, folder):
    """Writes photos/ and votes.csv, and returns the votes about the shoes that it left out."""
    rng, pairs = (
        torch.Generator().manual_seed(count),
        corpus.attributes[attribute].comparisons.items,
    )
    votes = pairs[torch.randperm(len(pairs), generator=rng)[:count]]
    others = torch.randperm(len(corpus), generator=rng).tolist()
    named = votes.unique().tolist()
    photos = [*dict.fromkeys(named + others)][: max(PHOTOS, len(named))]
    (folder / "photos").mkdir()
    for index in photos:
        to_picture(corpus.images[index]).save(folder / "photos" / f"{index}.png")
    rows = "".join(f"{winner}.png,{loser}.png\n" for winner, loser in votes.tolist())
    (folder / "votes.csv").write_text(f"winner,loser\n{rows}")
    return pairs[~torch.isin(pairs, torch.tensor(photos)).any(1)]


def trial(corpus, held_out, folder, role, settings):
    """The accuracy, and the CPU's seconds for the fit."""
    workspace = Workspace.open(folder / "workspace")
    spec = Spec.parse(dataset=str(folder / "photos"), comparisons=folder / "votes.csv", **settings)
    preparation = TaskPreparation(make_plan(spec, folder, workspace.cache), workspace)
    started = time.process_time()
    ranker = preparation.fittings[role, "preference"].fit(workspace, CPU, unseen)
    seconds = time.process_time() - started
    shown, pairs = held_out.unique(return_inverse=True)
    winner, loser = ranker.measure(corpus.images[shown], CPU)[pairs].unbind(1)
    return float((winner > loser).double().mean()), seconds


def compare(corpus, count):
    found = {(role, full): [] for role in FULL for full in (False, True)}
    for attribute in corpus.attributes:
        with tempfile.TemporaryDirectory() as name:
            held_out = write_sample(corpus, attribute, count, Path(name))
            for role, full in found:
                settings = FULL[role] if full else {}
                found[role, full].append(trial(corpus, held_out, Path(name), role, settings))
    for (role, full), trials in found.items():
        accuracy, seconds = torch.tensor(trials).mean(0).tolist()
        each = ", ".join(f"{accuracy:.3f}" for accuracy, _ in trials)
        kind = "full" if full else "default"
        print(
            f"{count} votes, {role}, {kind}: {accuracy:.3f} ({each}), {seconds:.0f} s", flush=True
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("votes", nargs="*", type=int, default=[100])
    counts = parser.parse_args().votes
    torch.set_num_threads(1)
    keep_freed_memory()
    with tempfile.TemporaryDirectory() as cache:
        data = shoes(Path(cache))
    for votes in counts:
        compare(data, votes)
