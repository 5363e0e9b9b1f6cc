"""Trains the proxies of the official tasks with few votes, and writes those tasks and their card.

    python benchmarks/official_votes.py

It takes one thread. Proxies that are there are kept, so delete them to train again, and then raise
`VERSION`.
"""

import json
import tempfile
from dataclasses import asdict, replace
from itertools import product
from pathlib import Path

import torch

from garbench import Part
from garbench.core.digest import digest
from garbench.core.isolation import CPU
from garbench.evaluation.fixed_sets import reference_rows
from garbench.evaluation.prepared_task import Preparation
from garbench.planning.plan import make_plan
from garbench.planning.spec import Spec
from garbench.protocol.official_terms import terms
from garbench.protocol.rankers import examine, load_ranker
from garbench.reporting.progress import Display
from garbench.runs.results_file import export_text
from garbench.storage.files import write_bytes, write_tensors
from garbench.storage.formats import RANKER
from garbench.storage.official import PUBLISHED, OfficialTasks, manifest_of
from garbench.storage.workspace import Workspace, data_folder
from garbench.training.devices import keep_freed_memory
from garbench_builtin.datasets.utzap import Utzap

BASE, VOTES, VERSION = "latent-flow", 100, 1
STEM = f"{BASE}-{VOTES}-votes"


def preparation(workspace, attribute, seed):
    spec = Spec.parse(dataset=Utzap.name, attr=attribute, base=BASE, votes=VOTES, seeds=seed)
    return Preparation(make_plan(spec, data_folder(), workspace.cache), workspace)


def make(workspace, track):
    tasks, draws, accuracy = OfficialTasks.of(Utzap, BASE), {}, {}
    seeds = [0, *tasks.seeds]  # 0 is a run's default, and `--drift` searches on its draw
    for attribute, seed in product(tasks.attributes, seeds):
        own = preparation(workspace, attribute, seed)
        name = draws[digest(own.collected[attribute].items)] = f"{attribute}-{VOTES}-votes-{seed}"
        if not (file := tasks.ranker("proxy", name)).exists():
            fitting = own.fitting("proxy", attribute)
            state = fitting.fit(workspace, CPU, track).network.state_dict().items()
            weights = {k: v.half() if v.is_floating_point() else v for k, v in state}
            facts = {"ranker": fitting.choice.identity, "subject": asdict(fitting.subject)}
            write_tensors(file, RANKER, weights, **facts)
        report = examine(load_ranker(file), own.corpus, Part.TEST, CPU, workspace)
        accuracy[attribute, seed] = f"{report.accuracy:.1%}"
    manifest = asdict(
        replace(tasks, version=VERSION, votes=VOTES, draws=draws, terms=terms(own.plan))
    )
    del manifest["folder"]
    text = f"{json.dumps(manifest, indent=2)}\n"
    write_bytes(tasks.folder / manifest_of(BASE, VOTES), text.encode())
    lines = [["Seed", *tasks.attributes], ["---"] * (1 + len(tasks.attributes))]
    lines += [[str(seed), *(accuracy[a, seed] for a in tasks.attributes)] for seed in seeds]
    card = CARD.format(
        votes=VOTES,
        version=VERSION,
        manifest=manifest_of(BASE, VOTES),
        licence=Utzap.licence,
        recipe=f"`{own.plan.proxy.name}`, with `{json.dumps(own.plan.proxy.values)}`",
        table="\n".join(f"| {' | '.join(line)} |" for line in lines),
    )
    write_bytes(tasks.folder / f"{STEM}.md", card.encode())
    for attribute in tasks.attributes:
        own = preparation(workspace, attribute, tasks.seeds[0])
        assert own.official, own.notice
        rows = export_text(reference_rows(own.finish(CPU, track), workspace, CPU), "none")
        write_bytes(tasks.folder / PUBLISHED / f"{attribute}-{STEM}-real.json", rows.encode())


CARD = """# The proxies of the boards with {votes} votes, version {version}

`python benchmarks/official_votes.py` trains them and writes this card. [{manifest}]({manifest}) \
has the tasks' terms. The [base](latent-flow.md) and the [judge](README.md) are those of the \
boards with every vote.

{licence} These weights were trained on that data alone, and are offered on the same terms.

Each proxy is {recipe}, and learned from one seed's draw of {votes} training comparisons. Its \
accuracy on the test part:

{table}
"""

if __name__ == "__main__":
    torch.set_num_threads(1)
    keep_freed_memory()
    with tempfile.TemporaryDirectory() as folder:
        make(Workspace.open(Path(folder)), Display().track)
