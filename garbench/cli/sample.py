"""`garbench sample` and `save`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from garbench.cli import flags
from garbench.core import limits
from garbench.core.errors import InputError, warn, writing_to

Run = Annotated[
    str, Argument(help="A run's key or its start, an MLflow run id, or a method that has one run.")
]
Scale = Annotated[
    float | None, Option(help="Of what training changed. Default: as --drift last found it.")
]


def save(
    run: Run,
    out: Annotated[Path, Option(metavar="DIR", help="Where to write it.")],
    scale: Scale = None,
    overwrite: flags.Overwrite = False,
    workspace: flags.WorkspaceDir = None,
) -> None:
    """Write a finished run's LoRA or pipeline, for diffusers."""
    from garbench.runs import saving

    print(f"Wrote {saving.save(run, out, overwrite=overwrite, scale=scale, workspace=workspace)}")


def sample(
    run: Run,
    n: Annotated[int, Option("--n", "-n", min=1, max=limits.SAMPLES, help="How many images.")] = 64,
    out: Annotated[Path, Option(metavar="DIR", help="Where to write them.")] = Path("samples"),
    seed: Annotated[
        int | None, Option(min=0, help="Default: the run's, which gives the samples measured.")
    ] = None,
    condition: Annotated[
        str | None,
        Option(metavar="ATTR", help="For a conditional run. Default: a subfolder for each."),
    ] = None,
    reward: Annotated[
        str | None, Option(metavar="FILE.py:F", help="The run's, if it asks that as it samples.")
    ] = None,
    scale: Scale = None,
    overwrite: flags.Overwrite = False,
    device: Annotated[str, Option(metavar="NAME", help="auto, cpu, cuda, cuda:N or mps.")] = "auto",
    workspace: flags.WorkspaceDir = None,
) -> None:
    """Write PNGs from a finished run."""
    from garbench.core.images import to_picture
    from garbench.runs.sampler import load
    from garbench.storage.files import within, write_bytes
    from garbench.storage.image_files import subfolder

    sampler = load(run, reward=reward, scale=scale, workspace=workspace, device=device)
    folders, at = {condition: out}, f" at scale {sampler.scale:g}" * (sampler.scale != 1)
    if condition is None and sampler.conditions:
        folders = {name: subfolder(out, name) for name in sampler.conditions}
    names = [f"{index:06d}.png" for index in range(n)]
    with writing_to(out):
        for folder in folders.values():
            _check_room(within(out, str(folder.relative_to(out))), names, overwrite)
        for wanted, folder in folders.items():
            images = sampler.sample(n, wanted, seed)
            folder.mkdir(parents=True, exist_ok=True)
            for name, image in zip(names, images, strict=True):
                (folder / name).unlink(missing_ok=True)  # it may be a link
                to_picture(image).save(folder / name)
            if prompts := sampler.prompts(n):
                write_bytes(folder / "sample-prompts.txt", "\n".join([*prompts, ""]).encode())
            print(f"Wrote {n:,} image(s) of {sampler.name}{at}, run {sampler.key}, to {folder}")


def _check_room(folder: Path, names: list[str], overwrite: bool) -> None:
    from garbench.storage.image_files import SUFFIXES

    files = folder.iterdir() if folder.exists() else ()
    present = {file.name for file in files if file.suffix.lower() in SUFFIXES}
    if (taken := present.intersection(names)) and not overwrite:
        raise InputError(
            f"{folder / min(taken)} exists. Choose another --out, or add --overwrite to replace it."
        )
    if others := present - taken:
        warn(f"{folder} also holds {len(others):,} other image(s), such as {min(others)}.")
