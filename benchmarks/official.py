"""Trains a dataset's official rankers, and writes its tasks and their card.

    python benchmarks/official.py utzap [--only proxy,validator,judge]

It takes one thread. Files that are there are kept, so delete one to train it again, and then
raise the dataset's number in `VERSIONS`.
"""

import argparse
import json
import tempfile
from dataclasses import asdict, replace
from pathlib import Path

import torch
from scipy.stats import binomtest

from garbench import Evidence, Part
from garbench.core.digest import digest
from garbench.core.isolation import CPU
from garbench.core.seeding import seed_everything
from garbench.evaluation.controls import controls_for, win_rates
from garbench.evaluation.fixed_sets import reference_rows
from garbench.evaluation.prepared_task import Preparation
from garbench.planning.choice import Choice
from garbench.planning.plan import make_plan
from garbench.planning.registry import installed
from garbench.planning.spec import Spec
from garbench.protocol.copies import originals
from garbench.protocol.official_data import contents, known_features, marks
from garbench.protocol.official_terms import terms
from garbench.protocol.preparation import TaskPreparation
from garbench.protocol.rankers import examine, load_ranker
from garbench.protocol.split import true_pairs
from garbench.reporting.progress import Display
from garbench.runs.results_file import export_text
from garbench.storage.files import write_bytes, write_tensors
from garbench.storage.formats import RANKER, TENSOR
from garbench.storage.official import MANIFEST, MARKS, PUBLISHED, OfficialTasks
from garbench.storage.workspace import Workspace, data_folder
from garbench.training.devices import keep_freed_memory
from garbench_builtin import OFFICIAL

VERSIONS = {"utzap": 1, "mnist": 1, "digits": 1, "palettes": 1}
SEEDS = [11, 12, 13]
# The judge's and the validator's, chosen on the validation part. Proxies keep their defaults.
PANELS = {
    "utzap": ("panel", {"steps": 2400, "recolour": True}),
    "mnist": ("classifier-panel", {"steps": 2500, "width": 8}),
    "digits": ("classifier-panel", {"steps": 1500, "width": 8}),
    "palettes": ("palette-panel", {}),
}
HARDENED = (
    "on images that were blurred, noised or faded at random, and learned to refuse noise, stripes "
    "and flat colours"
)
TAUGHT = {
    "palettes": "and reads only each stripe's mean colour. It refuses a picture whose stripes are "
    "uneven by a fixed rule, which allows for the noise of the control `noised`"
}
ROLES = ("proxy", "validator", "judge")


class Maker:
    def __init__(self, dataset: str, workspace: Workspace) -> None:
        self.dataset, self.workspace, self.track = dataset, workspace, Display().track
        self.attributes = tuple(self.plan().source.attributes())
        self.preparations = {a: TaskPreparation(self.plan(a), workspace) for a in self.attributes}
        first = self.preparations[self.attributes[0]]
        self.corpus = first.corpus
        self.rated = self.corpus.attributes[self.attributes[0]].scores is not None
        self.tasks = OfficialTasks(
            folder=OFFICIAL / dataset,
            version=VERSIONS[dataset],
            seeds=SEEDS,
            metrics=[],
            terms=terms(first.plan),
            contents=contents(self.corpus),
            replaces={choice.role: choice.name for choice in (first.plan.proxy, first.plan.judge)},
            proxy_pairs={
                a: digest(p.draw().collected[a].items) for a, p in self.preparations.items()
            },
        )

    def plan(self, attribute=None, **spec):
        spec = Spec.parse(dataset=self.dataset, attr=attribute, **spec)
        return make_plan(spec, data_folder(), self.workspace.cache)

    def train(self, role):
        for attribute, preparation in self.preparations.items():
            if not (file := self.tasks.ranker(role, attribute)).exists():
                fitting = preparation.fitting(
                    role, attribute, preparation.draw().collected[attribute]
                )
                if role == "proxy":
                    network = fitting.fit(self.workspace, CPU, self.track).network
                else:
                    fitting = replace(fitting, choice=self.panel())
                    network = self.fit_panel(fitting)
                # Half precision halves the package. Every figure is measured after the rounding.
                state = network.state_dict().items()
                weights = {k: v.half() if v.is_floating_point() else v for k, v in state}
                facts = {"ranker": fitting.choice.identity, "subject": asdict(fitting.subject)}
                write_tensors(file, RANKER, weights, **facts)

    def panel(self):
        name, options = PANELS[self.dataset]
        choice = Choice("judge", installed().get("ranker", name), options)
        return choice.advised({"attributes": self.attributes})

    def fit_panel(self, fitting):
        seed_everything("official", fitting.role)
        panel = fitting.choice.plugin(fitting.choice.options, fitting.subject)
        evidence = Evidence(
            images=fitting.images,
            pairs=fitting.pairs,
            labels=fitting.labels,
            track=lambda steps: self.track(steps, fitting.role),
        )
        if not hasattr(panel, "fit_together"):
            panel.fit(evidence)
        else:
            pairs = [true_pairs(self.corpus, a, Part.TRAIN) for a in self.attributes]
            panel.fit_together(replace(evidence, images=self.corpus.images), pairs)
        return panel

    def write_tasks(self):
        own = Preparation(self.plan(judge=self.panel().name), self.workspace)
        known = marks(self.tasks, self.corpus)
        known["features"] = known_features(own.encoder, self.corpus)
        write_tensors(self.tasks.folder / MARKS, TENSOR, known)
        manifest = asdict(replace(self.tasks, metrics=[choice.name for choice in own.metrics]))
        del manifest["folder"]
        write_bytes(self.tasks.folder / MANIFEST, f"{json.dumps(manifest, indent=2)}\n".encode())

    def write_card(self):
        """Measured as a user's run would, from the files just written. So are the real rows."""
        accuracy, controls = {}, {}
        for attribute in self.attributes:
            for role in ("validator", "judge"):
                preparation = Preparation(self.plan(attribute), self.workspace, role)
                assert preparation.official, preparation.notice
                prepared = preparation.finish(CPU, self.track)
                real = replace(prepared.setup.real, workspace=self.workspace)
                controls[role, attribute] = win_rates(real, prepared.setup.flaws)
            for role in ROLES:
                ranker = preparation.draw().fittings[role, attribute].stored(self.workspace)
                report = examine(ranker, self.corpus, Part.TEST, CPU, self.workspace)
                accuracy[role, attribute] = with_interval(report, prepared.setup.held_out)
            rows = export_text(reference_rows(prepared, self.workspace, CPU), "none")
            write_bytes(self.tasks.folder / PUBLISHED / f"{attribute}-real.json", rows.encode())
        write_bytes(self.tasks.folder / "README.md", self.card(accuracy, controls).encode())

    def copies(self):
        """What the search finds, and the judge's accuracy without the test images it names."""
        picture = torch.from_numpy(originals(replace(self.corpus, distinct=False)))
        parts, images = self.corpus.parts, self.corpus.images
        same = len(images) - len(images.unique(dim=0))
        text = f"{same} images repeat" if same else "No image repeats"
        text += " another pixel for pixel, and the search for copies"
        if not (alike := len(picture) - len(picture.unique())):
            return f"{text} finds none, so none moves the judge's accuracy."
        known = torch.isin(picture, picture[parts == Part.TRAIN])
        test, validation = (known & (parts == part) for part in (Part.TEST, Part.VALIDATION))
        judge = load_ranker(self.tasks.ranker("judge", self.attributes[0]))
        whole, clean = (
            examine(judge, corpus, Part.TEST, CPU, self.workspace).accuracy
            for corpus in (self.corpus, self.corpus.subset((~test).nonzero()[:, 0]))
        )
        return (
            f"{text} finds {alike} that look like another. Of those that look like a training "
            f"image, the validation part has {int(validation.sum())} and the test part "
            f"{int(test.sum())}. The judge's accuracy is {whole:.4%} with them and {clean:.4%} "
            f"without{', on pairs drawn anew' * self.rated}, so the split is left as it is."
        )

    def evidence(self):
        if self.corpus.labels is not None:
            return "labels"
        return "pairs, each ordered by two mean ratings" if self.rated else "comparisons"

    def card(self, accuracy, controls):
        def table(heading, rows):
            lines = [[*heading, *self.attributes], ["---"] * (len(heading) + len(self.attributes))]
            return "\n".join(f"| {' | '.join(line)} |" for line in [*lines, *rows])

        def control_table(held_out):
            def cell(control, attribute):
                rates = (controls[role, attribute][control] for role in ("judge", "validator"))
                return " / ".join(f"{r:.2f}" + " (fails)" * (not control.passes(r)) for r in rates)

            chosen = [c for c in controls_for(plan.source.flaws) if c.held_out == held_out]
            rows = [[c.name, c.wanted, *(cell(c, a) for a in self.attributes)] for c in chosen]
            return table(["Control", "Wanted"], rows)

        def recipe(choice):
            return f"`{choice.name}`, with `{json.dumps(choice.values)}`"

        plan, sizes = self.plan(), self.corpus.parts.bincount().tolist()
        by_role = [[role, *(accuracy[role, a] for a in self.attributes)] for role in ROLES]
        return CARD.format(
            dataset=self.dataset,
            version=self.tasks.version,
            licence=plan.source.licence,
            shape=self.tasks.contents["image shape"],
            sizes=sizes,
            copies=self.copies(),
            evidence=self.evidence(),
            lessons=TAUGHT.get(self.dataset, HARDENED),
            proxy=recipe(plan.proxy),
            panel=recipe(self.panel()),
            accuracy=table(["Ranker"], by_role),
            taught=control_table(held_out=False),
            held_out=control_table(held_out=True),
        )


def with_interval(report, held_out):
    count = min(report.tested_on, len(held_out))  # pairs drawn from labels share their images
    low, high = binomtest(round(report.accuracy * count), count).proportion_ci(method="wilson")
    return f"{report.accuracy:.1%} ({low:.1%} to {high:.1%}) of {report.tested_on:,} {report.unit}"


CARD = """# The official rankers of `{dataset}`, version {version}

`python benchmarks/official.py {dataset}` trains them and writes this card. \
[tasks.json](tasks.json) has the tasks' terms.

## Data and its terms

{licence} These weights were trained on that data alone, and are offered on the same terms.

The images are {shape}: {sizes[0]:,} to train, {sizes[1]:,} to validate and {sizes[2]:,} to test.

## Copies across the split

{copies}

## Recipe

- Each attribute's proxy is {proxy}. It learned from the training lists that methods are given.
- The judge is {panel}. It learned from the training {evidence}, {lessons}.
- The validator is the judge's recipe from another seed.

## Accuracy on the test part

With 95% Wilson intervals, which count no more trials than there are test images.

{accuracy}

## Controls

Each cell has the judge's win rate against real validation images, and then the validator's. The \
judge was made to cope with these kinds:

{taught}

These kinds took no part in making it:

{held_out}
"""

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", choices=VERSIONS)
    parser.add_argument("--only", help="Train these roles and stop, to share the work among cores.")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    keep_freed_memory()
    (OFFICIAL / arguments.dataset / MANIFEST).unlink(missing_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        maker = Maker(arguments.dataset, Workspace.open(Path(folder)))
        for role in arguments.only.split(",") if arguments.only else ROLES:
            maker.train(role)
        if not arguments.only:
            maker.write_tasks()
            maker.write_card()
