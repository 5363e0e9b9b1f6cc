"""Trains the base that ships for a dataset, and writes its tasks, its pool and its card.

    python benchmarks/official_base.py utzap [--autoencoder FILE]

It takes one thread. Weights that are there are kept, so delete them to train again, and then raise
the dataset's number in `VERSIONS`.
"""

import argparse
import json
import tempfile
from dataclasses import asdict, replace
from itertools import product
from pathlib import Path

import torch

from garbench.core.isolation import CPU
from garbench.core.seeding import seed_everything
from garbench.evaluation.base_pool import pool_file, shipped_measures
from garbench.evaluation.fixed_sets import measure_fixed, reference_rows
from garbench.evaluation.prepared_task import Preparation
from garbench.planning.plan import make_plan
from garbench.planning.spec import Spec
from garbench.protocol.official_terms import terms
from garbench.reporting.progress import Display
from garbench.runs.results_file import export_text
from garbench.storage.files import write_bytes, write_tensors
from garbench.storage.formats import TENSOR
from garbench.storage.official import PUBLISHED, OfficialTasks, manifest_of
from garbench.storage.workspace import Workspace, data_folder
from garbench.training.devices import keep_freed_memory
from garbench_builtin.pretrained import read_weights

BASE = "latent-flow"
VERSIONS = {"utzap": 1, "mnist": 1, "palettes": 1}
RECIPES = {
    "utzap": {"steps": 13_000, "flow_steps": 9000},
    "mnist": {"steps": 3000, "width": 16, "code_size": 16, "perceptual": 0, "flow_steps": 4000},
    "palettes": {"flow_steps": 12_000},
}
ROUNDED = {"palettes"}  # whose pool has its scores in half precision, for the package's size
NOTES = {
    False: "A `perceptual` weight above 0 adds the first two stages of ImageNet's ResNet-18 to the "
    "autoencoder's loss.",
    True: "With `stripes`, the standardised colours are the code, and the autoencoder's options "
    "are unused.",
}
SHOWN = ("fd", "precision", "recall", "copy_rate", "diversity")


class Maker:
    def __init__(self, dataset, workspace):
        self.dataset, self.workspace, self.track = dataset, workspace, Display().track
        recipe = {f"base.{name}": value for name, value in RECIPES[dataset].items()}
        self.own = self.preparation(set=recipe)
        self.tasks = replace(
            OfficialTasks.of(self.own.plan.dataset.plugin),
            base=BASE,
            version=VERSIONS[dataset],
            terms=terms(self.own.plan),
            metrics=[choice.name for choice in self.own.metrics],
        )

    def preparation(self, assessor="judge", **settings):
        spec = Spec.parse(dataset=self.dataset, base=BASE, **settings)
        plan = make_plan(spec, data_folder(), self.workspace.cache)
        return Preparation(plan, self.workspace, assessor)

    def train(self, autoencoder):
        pretraining = self.own.pretraining
        base = pretraining.build()
        if autoencoder and autoencoder.exists():
            kept = {k: v for k, v in read_weights(autoencoder).items() if not k.startswith("flow")}
            base.load_state_dict(base.state_dict() | kept)
        else:
            base.fit_autoencoder(pretraining.images, self.track)
            if autoencoder:
                torch.save(base.state_dict(), autoencoder)
        seed_everything("flow")
        base.fit_flow(pretraining.images, self.track)
        # Half precision halves the package. Every figure is measured after the rounding.
        weights = {
            k: v.half() if v.is_floating_point() else v for k, v in base.state_dict().items()
        }
        pretraining.write(self.tasks.base_file, weights)

    def write_tasks(self):
        manifest = asdict(self.tasks)
        del manifest["folder"]
        text = f"{json.dumps(manifest, indent=2)}\n"
        write_bytes(self.tasks.folder / manifest_of(BASE), text.encode())
        for attribute in self.tasks.attributes:
            preparation = self.preparation(attr=attribute)
            assert preparation.official, preparation.notice
            rows = reference_rows(preparation.finish(CPU, self.track), self.workspace, CPU)
            file = self.tasks.folder / PUBLISHED / f"{attribute}-{BASE}-real.json"
            write_bytes(file, export_text(rows, "none").encode())

    def write_pool(self):
        """What every user would compute of the base's samples. Rounded scores would part ties."""
        pool_file(self.tasks).unlink(missing_ok=True)
        tensors = {}
        for attribute, role in product(self.tasks.attributes, ("judge", "validator")):
            pool = self.preparation(role, attr=attribute).finish(CPU, self.track).setup.base
            names = "codes", f"{role}/{attribute}", f"proxy/{attribute}"
            for name, (frozen, output) in zip(names, shipped_measures(pool.networks), strict=True):
                values = pool.known[frozen.identity, output]
                rounded = name == "codes" or self.dataset in ROUNDED
                tensors[name] = values.half() if rounded else values
        write_tensors(pool_file(self.tasks), TENSOR, tensors)

    def write_card(self):
        prepared = self.preparation(preferred_fraction=1).finish(CPU, self.track)
        setup = prepared.setup
        sets = {"the base's samples": setup.base.images[: setup.samples]}
        sets |= {"real validation images": setup.real.images}
        lines = []
        for name, images in sets.items():
            row = measure_fixed(name, "external", {None: images}, prepared, self.workspace, CPU)
            cells = [f"{row.values[metric]:.3g}" for metric in SHOWN]
            cells += [", ".join(row.flags) or "none"]
            lines.append(f"| {name} ({len(images):,}) | {' | '.join(cells)} |")
        card = CARD.format(
            dataset=self.dataset,
            version=self.tasks.version,
            manifest=manifest_of(BASE),
            licence=self.own.plan.source.licence,
            images=len(self.own.pretraining.images),
            recipe=json.dumps(self.own.plan.base.values),
            note=NOTES[bool(self.own.plan.base.options.stripes)],
            reference=len(setup.references[None].images),
            encoder=self.own.plan.encoder.name,
            heading=" | ".join(f"`{metric}`" for metric in SHOWN),
            rule="---|" * (len(SHOWN) + 2),
            lines="\n".join(lines),
        )
        write_bytes(self.tasks.folder / f"{BASE}.md", card.encode())


CARD = """# The base `latent-flow` of `{dataset}`, version {version}

`python benchmarks/official_base.py {dataset}` trains it and writes this card. \
[{manifest}]({manifest}) has the terms of the tasks on it.

## Data and its terms

{licence} These weights were trained on its {images:,} training images, with no preference or \
label, and are offered on the same terms.

## Recipe

`{recipe}`

{note} The board's encoder and its rankers took no part in training.

## Samples

Against all {reference:,} test images, preferred or not, in the features of `{encoder}`:

| | {heading} | Flags |
|{rule}
{lines}
"""

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", choices=VERSIONS)
    parser.add_argument(
        "--autoencoder", type=Path, help="Keep that stage's weights here, or take them."
    )
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    keep_freed_memory()
    with tempfile.TemporaryDirectory() as folder:
        maker = Maker(arguments.dataset, Workspace.open(Path(folder)))
        if not maker.tasks.base_file.exists():
            maker.train(arguments.autoencoder)
        maker.write_tasks()
        maker.write_pool()
        maker.write_card()
