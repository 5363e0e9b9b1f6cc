"""Trains the proxies of the benchmark's draws, and writes its official tasks and their cards.

    python benchmarks/official_votes.py

It takes one thread. Proxies that are there are kept, so delete them to train again, and then raise
`VERSION`.
"""

import json
import tempfile
from dataclasses import asdict, replace
from pathlib import Path

import torch

from garbench import Part
from garbench.core.digest import digest
from garbench.core.isolation import CPU
from garbench.evaluation.fixed_sets import reference_rows
from garbench.evaluation.prepared_task import Preparation
from garbench.planning.plan import make_plan
from garbench.planning.registry import installed
from garbench.planning.spec import Spec
from garbench.protocol.official_terms import terms
from garbench.protocol.rankers import examine, load_ranker, unseen
from garbench.runs.results_file import export_text
from garbench.storage.files import write_bytes, write_tensors
from garbench.storage.formats import RANKER
from garbench.storage.official import PUBLISHED, OfficialTasks, manifest_of
from garbench.storage.workspace import Workspace, data_folder
from garbench.training.devices import keep_freed_memory
from garbench_builtin.benchmarks import DEVELOPMENT, HUNDRED_VOTES

BASE, VOTES, VERSION = HUNDRED_VOTES.base, HUNDRED_VOTES.votes, 1
STEM = f"{BASE}-{VOTES}-votes"


def preparation(workspace, dataset, attr, **more):
    spec = Spec.parse(dataset=dataset, attr=attr, base=BASE, votes=VOTES, **more)
    return Preparation(make_plan(spec, data_folder(), workspace.cache), workspace)


def make(dataset, workspace):
    tasks = OfficialTasks.of(plugin := installed().get("dataset", dataset), BASE)
    boards = {
        attr: seeds for (name, attr), seeds in HUNDRED_VOTES.boards.items() if name == dataset
    }
    draws, lines = {}, [["`--attr`", "Accuracy by seed"], ["---", "---"]]
    for attr, seeds in boards.items():
        own = preparation(workspace, dataset, attr, metrics=HUNDRED_VOTES.metrics)
        [goal], cells = own.plan.goals, []
        usual = [] if goal.reversed else [0]  # a run's default seed
        for seed in sorted({*seeds, *usual, *DEVELOPMENT.boards.get((dataset, attr), ())}):
            votes = own.draw(seed).collected[goal.attribute]
            name = draws[digest(votes.items)] = f"{attr}-{VOTES}-votes-{seed}"
            if not (file := tasks.ranker("proxy", name)).exists():
                fitting = own.fitting("proxy", goal.attribute, votes)
                state = fitting.fit(workspace, CPU, unseen).network.state_dict().items()
                weights = {k: v.half() if v.is_floating_point() else v for k, v in state}
                facts = {"ranker": fitting.choice.identity, "subject": asdict(fitting.subject)}
                write_tensors(file, RANKER, weights, **facts)
            report = examine(load_ranker(file), own.corpus, Part.TEST, CPU, workspace, goal)
            cells.append(f"{seed}: {report.accuracy:.1%}")
        lines.append([attr, ", ".join(cells)])
    seeds = {"seeds": HUNDRED_VOTES.seeds, "reversed_seeds": HUNDRED_VOTES.reversed_seeds}
    tasks = replace(tasks, version=VERSION, votes=VOTES, draws=draws, terms=terms(own.plan))
    manifest = asdict(tasks) | seeds | {"metrics": [each.name for each in own.metrics]}
    del manifest["folder"]
    text = f"{json.dumps(manifest, indent=2)}\n"
    write_bytes(tasks.folder / manifest_of(BASE, VOTES), text.encode())
    card = CARD.format(
        votes=VOTES,
        version=VERSION,
        manifest=manifest_of(BASE, VOTES),
        licence=plugin.licence,
        recipe=f"`{own.plan.proxy.name}`, with `{json.dumps(own.plan.proxy.values)}`",
        table="\n".join(f"| {' | '.join(line)} |" for line in lines),
    )
    write_bytes(tasks.folder / f"{STEM}.md", card.encode())
    for attr, seeds in boards.items():
        own = preparation(workspace, dataset, attr, seeds=seeds)
        assert own.official, own.notice
        rows = export_text(reference_rows(own.finish(CPU, unseen), workspace, CPU), "none")
        write_bytes(tasks.folder / PUBLISHED / f"{attr}-{STEM}-real.json", rows.encode())


CARD = """# The proxies of the boards with {votes} votes, version {version}

`python benchmarks/official_votes.py` trains them and writes this card. [{manifest}]({manifest}) \
has the tasks' terms. The [base](latent-flow.md) and the [judge](README.md) are those of the \
boards with every vote.

{licence} These weights were trained on that data alone, and are offered on the same terms.

Each proxy is {recipe}, and learned from one seed's draw of {votes} training comparisons. Its \
accuracy is measured on the test part:

{table}
"""

if __name__ == "__main__":
    torch.set_num_threads(1)
    keep_freed_memory()
    with tempfile.TemporaryDirectory() as folder:
        for dataset in dict(HUNDRED_VOTES.tasks):
            make(dataset, Workspace.open(Path(folder)))
