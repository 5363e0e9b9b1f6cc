"""`garbench doctor`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from garbench.cli import flags
from garbench.cli.output import exit_if_any
from garbench.core.errors import contained, describe

if TYPE_CHECKING:
    import torch

LIBRARIES = ("garbench", "torch", "torchvision", "numpy", "timm", "mlflow", "optuna")
MODELS = ("facebook/dinov2-small", "timm/resnet18.a1_in1k")  # all that the default preset fetches


@flags.with_flags(hardware={"device": flags.MACHINE["device"]})
def doctor(
    hardware: flags.Given, workspace: flags.WorkspaceDir = None, data_dir: flags.DataDir = None
) -> None:
    """Check this machine, and print a report to paste into a bug. It downloads nothing."""
    from garbench.planning.spec import Resources
    from garbench.training.devices import device_notice, find_device

    name = Resources.parse(**hardware).device
    device = find_device(name)
    print(*_software(), device_notice(name), *_room(device, workspace), sep="\n", flush=True)
    print(*_data(data_dir), *_weights(), sep="\n", flush=True)
    exit_if_any(_check_networks(device))


def _software() -> Iterator[str]:
    import platform
    from importlib.metadata import version

    yield f"Python {platform.python_version()} on {platform.platform()}"
    yield ", ".join(f"{name} {version(name)}" for name in LIBRARIES)


def _room(device: "torch.device", workspace: Path | None) -> Iterator[str]:
    import shutil

    import torch

    from garbench.core.machine import usable_memory, usable_threads
    from garbench.storage.workspace import workspace_folder

    folder = workspace_folder(workspace)
    disk = shutil.disk_usage(next(each for each in (folder, *folder.parents) if each.exists()))
    room = {"Memory": usable_memory(), "Workspace's disk": (disk.free, disk.total)}
    if device.type == "cuda":
        room["GPU's memory"] = torch.cuda.mem_get_info(device)
    yield f"Threads: {usable_threads()}"
    for name, (free, total) in room.items():
        yield f"{name}: {free / 1e9:.1f} of {total / 1e9:.1f} GB free"


def _data(data_dir: Path | None) -> Iterator[str]:
    import tempfile

    from garbench.planning.datasets import open_dataset
    from garbench.planning.registry import installed
    from garbench.planning.spec import Spec
    from garbench.storage.workspace import data_folder

    for name, plugin in installed().plugins["dataset"].items():
        if not getattr(plugin, "downloads", ()):
            continue
        try:
            with tempfile.TemporaryDirectory() as cache, contained():
                _, source = open_dataset(Spec(dataset=name), data_folder(data_dir), Path(cache))
                missing = source.describe().missing
            state = f"not all there: garbench data fetch {name}" if missing else "there"
        except Exception as error:
            state = describe(error)
        yield f"Data {name}: {state}"


def _weights() -> Iterator[str]:
    from huggingface_hub import constants, try_to_load_from_cache

    from garbench.planning.registry import installed
    from garbench.storage.official import OfficialTasks

    for name, plugin in installed().plugins["dataset"].items():
        if tasks := OfficialTasks.of(plugin):
            files = sorted(file.stem for file in tasks.folder.glob("*.safetensors"))
            yield f"Bundled for {name}, version {tasks.version}: {', '.join(files)}"
    for model in MODELS:
        found = isinstance(try_to_load_from_cache(model, constants.SAFETENSORS_SINGLE_FILE), str)
        yield f"Weights {model}: {'there' if found else 'to be downloaded when first needed'}"


def _check_networks(device: "torch.device") -> list[str]:
    from garbench.authoring.networks import trainings
    from garbench.training.gradient_check import TOLERANCE, gradient_error

    errors, faults = {}, []
    for name, training in trainings():
        try:
            if (error := gradient_error(training, device)) is None:
                continue
        except Exception as failure:
            faults.append(f"{name}: {describe(failure):.300}")
            continue
        errors[name] = error
        if error > TOLERANCE:
            faults.append(f"{name}: its gradients are {error:.0%} off a first run on the CPU")
    against = "a second run, as there is no GPU in use" if device.type == "cpu" else "the CPU"
    worst = max(errors.values(), default=0)
    print(f"Networks: {len(errors)} trained and compared with {against}; at worst {worst:.2%} off.")
    return faults
