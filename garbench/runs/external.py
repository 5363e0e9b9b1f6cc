"""Puts images that another program made on a task's board."""

from collections import Counter
from pathlib import Path

import torch

from garbench.core.errors import InputError, printable, warn
from garbench.core.seeding import generator_for
from garbench.evaluation.fixed_sets import ByCondition, measure_fixed
from garbench.planning.plan import Plan
from garbench.planning.spec import Spec
from garbench.runs.runner import Outcome, Runner
from garbench.storage.files import escapes
from garbench.storage.image_files import find_images, read_headers, read_images, subfolder
from garbench.training.events import Progress

FEWEST_IMAGES = 10  # as for --samples

Files = dict[int | None, list[Path]]


def score_folder(
    runner: Runner, spec: Spec, folder: Path, name: str | None, published: bool
) -> Outcome:
    """The images are read, and any fault in them raised, before a ranker is trained."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder.")
    name = printable(folder.resolve().name if name is None else name).strip()
    if not name:
        raise InputError("Give the row a name with --name.")
    plan = runner.plan(spec)
    if plan.prompts:
        raise InputError("A folder does not say each picture's prompt, which this board needs.")
    images = _read(_equally_many(_find(folder, plan), plan.samples), plan)
    if spec.target_shares:
        warn("Class shares are counted on these images alone; methods may draw more for them.")
    prepared = runner.prepare(plan)
    runner.display.update("external", name, Progress("evaluating"))
    result = measure_fixed(name, "external", images, prepared, runner.workspace, runner.device)
    runner.display.remove("external")
    runner.record(result)
    return runner.conclude([result], [prepared], published)


def _find(folder: Path, plan: Plan) -> Files:
    folders: dict[int | None, Path] = {None: folder}
    if plan.spec.conditional:
        folders = {index: subfolder(folder, goal.name) for index, goal in enumerate(plan.goals)}
        for index, goal in enumerate(plan.goals):  # `a/b` may also be a folder within a folder
            if not (folders[index].is_dir() or escapes(goal.name)) and "/" in goal.name:
                folders[index] = folder / goal.name
        if missing := [str(path) for path in folders.values() if not path.is_dir()]:
            raise InputError(
                f"A conditional task takes a subfolder for each condition. Missing: "
                f"{', '.join(missing)}."
            )
    files = {condition: find_images(path) for condition, path in folders.items()}
    for condition, found in files.items():
        if len(found) < FEWEST_IMAGES:
            raise InputError(
                f"{folders[condition]} holds {len(found)} image(s), and it takes {FEWEST_IMAGES} "
                f"to measure anything. Methods on this board are measured on {plan.samples:,}."
            )
    return files


def _equally_many(files: Files, wanted: int) -> Files:
    """Distances depend on the sample count, so every row should have the board's."""
    counts = [len(found) for found in files.values()]
    count = min(wanted, *counts)
    if count < wanted:
        warn(
            f"Measuring {count:,} images where methods get {wanted:,}. Distances and recall "
            f"depend on the count: bring more, or compare on a board with --samples {count}."
        )
    elif count < max(counts):
        warn(f"Measuring a random {count:,} of {max(counts):,} images, as many as methods get.")

    def some(found: list[Path]) -> list[Path]:
        # Not the first ones: files are often named by class, or by score.
        order = torch.randperm(len(found), generator=generator_for("external"))
        return [found[index] for index in sorted(order[:count].tolist())]

    return {condition: some(found) for condition, found in files.items()}


def _read(files: Files, plan: Plan) -> ByCondition:
    shape = plan.shape
    images = {condition: read_images(found, shape) for condition, found in files.items()}
    headers = read_headers([path for found in files.values() for path in found])
    sizes = Counter(header.size for header in headers.values())
    if odd := [p for p, found in headers.items() if found.size != (shape.width, shape.height)]:
        rarest = min(odd, key=lambda path: sizes[headers[path].size])
        width, height = headers[rarest].size
        mixed = " Their sizes differ: is each one a single sample?" if len(sizes) > 1 else ""
        warn(
            f"Resized {len(odd):,} of {len(headers):,} images, such as {rarest} from {width}×"
            f"{height} to the task's {shape.width}×{shape.height}. That can move distances.{mixed}"
        )
    return images
