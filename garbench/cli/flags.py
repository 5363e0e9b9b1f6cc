"""Flags that several commands share."""

import functools
import inspect
from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Option


class Form(StrEnum):
    TABLE = "table"
    JSON = "json"
    CSV = "csv"
    MD = "md"
    LATEX = "latex"

    def published(self, asked: bool | None) -> bool | None:
        """Programs get the published rows only if they ask."""
        return False if asked is None and self in (Form.JSON, Form.CSV) else asked


def flag(kind: Any, metavar: str, text: str, panel: str | None = None) -> Any:
    """An optional one. `--help` lists those without a `panel` first."""
    return Annotated[kind | None, Option(metavar=metavar, help=text, rich_help_panel=panel)]


def switch(name: str, text: str, panel: str | None = None) -> Any:
    return Annotated[bool | None, Option(name, help=text, rich_help_panel=panel)]


TRAINING, OUTPUT = "Training", "Output"
_TASK, _PLUGINS, _HARDWARE, _FOLDERS = "More about the task", "Plugins", "Hardware", "Folders"
TASK = {
    "dataset": flag(str, "NAME|DIR", "A dataset's name, or a folder of images."),
    "attr": flag(str, "A,B", "What is preferred: open, not-open, or open,comfort."),
    "preset": flag(str, "NAME", "The size of the run: smoke, quick (the default) or paper."),
    "base": flag(
        str, "NAME", "What methods start from: latent-flow[:DATASET], diffusers:MODEL.", _TASK
    ),
    "reward": flag(str, "NAME", "What is preferred: jpeg, say, or FILE.py:FUNCTION.", _TASK),
    "prompts": flag(Path, "FILE", "For a text-to-image base: one a line, or JSON Lines.", _TASK),
    "test_prompts": flag(Path, "FILE", "To measure on. Default: a fifth of --prompts.", _TASK),
    "comparisons": flag(Path, "FILE", "The preferences for a folder of images.", _TASK),
    "conditional": switch("--conditional", "One generator that is told which attribute.", _TASK),
    "preferred_fraction": flag(float, "P", "The share of real images that are preferred.", _TASK),
    "target_shares": flag(str, "P,Q", "The class mix wanted, best class first.", _TASK),
    "votes": flag(int, "N", "Give methods only N of people's comparisons.", _TASK),
    "queries": flag(int, "N", "The most images that a method may have the proxy score.", _TASK),
    "samples": flag(int, "N", "Samples to evaluate.", _TASK),
    "set": flag(list[str], "K=V", "A plugin's option, as in garnet.d=0.5. Repeatable.", TRAINING),
    "steps": flag(int, "N", "Generator updates for each method.", TRAINING),
    "batch_size": flag(int, "N", "Preference lists in each update.", TRAINING),
    "ema": flag(float, "P", "The decay of the weights' moving average; 0 for none.", TRAINING),
    "precision": flag(str, "NAME", "float32 (the default), tf32 or bf16.", TRAINING),
    "preferences": flag(str, "NAME", "The preference source.", _PLUGINS),
    "backbone": flag(str, "NAME", "The networks that GAN methods share.", _PLUGINS),
    "proxy": flag(str, "NAME", "The reward model that methods may use.", _PLUGINS),
    "judge": flag(str, "NAME", "What scores their samples: a ranker, or a reward.", _PLUGINS),
    "encoder": flag(str, "NAME", "The features that distances use.", _PLUGINS),
    "metrics": flag(str, "A,B", "The metrics; those that flag rows are always added.", _PLUGINS),
}
WorkspaceDir = Annotated[
    Path | None,
    Option(
        "--workspace",
        envvar="GARBENCH_WORKSPACE",
        metavar="DIR",
        help="Where runs are stored. Default: ./garbench-workspace.",
        rich_help_panel=_FOLDERS,
    ),
]
DataDir = Annotated[
    Path | None,
    Option(
        envvar="GARBENCH_DATA", metavar="DIR", help="Where datasets are.", rich_help_panel=_FOLDERS
    ),
]
MACHINE = {
    "device": flag(str, "NAME", "auto (the default), cpu, cuda, cuda:N or mps.", _HARDWARE),
    "jobs": flag(int, "N", "Jobs at once. Default: as idle cores allow.", _HARDWARE),
    "ray": flag(str, "ADDRESS", "Run the jobs on this Ray cluster.", _HARDWARE),
    "threads": flag(int, "N", "CPU threads for each job.", _HARDWARE),
    "capture": switch("--capture", "Replay steps from CUDA graphs.", _HARDWARE),
    "workspace": WorkspaceDir,
    "data_dir": DataDir,
}
ONE_PROCESS = {name: MACHINE[name] for name in ("device", "threads", "workspace", "data_dir")}
METHODS = {
    "methods": flag(str, "A,B", "The methods to compare."),
    "seeds": flag(str, "0,1,2", "Training seeds. Several give intervals."),
}
BENCHMARK = {"benchmark": flag(str, "NAME", "Every task of 100-votes, or of 100-votes-dev.")}
OPTIONS = {
    "tuned": switch("--tuned", "Use the best options that `garbench tune` found.", TRAINING),
    "drift": flag(float, "NATS", "Scale each run to this KL from the base, as in 2.", TRAINING),
}
Format = Annotated[Form, Option("--format", help="How to print it.", rich_help_panel=OUTPUT)]
Published = Annotated[
    bool | None,
    Option(
        help="Show the published rows of official boards. Default: yes, except in json and csv.",
        rich_help_panel=OUTPUT,
    ),
]
Wide = Annotated[
    bool, Option("--wide", help="Print every column and setting.", rich_help_panel=OUTPUT)
]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace existing files.")]
Given = dict[str, Any]
"""The flags of a group that the user gave."""

Command = Callable[..., None]


def with_flags(**groups: dict[str, Any]) -> Callable[[Command], Command]:
    """Give a command whole groups of flags; each group reaches it as one `Given` argument."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def wrapper(**values: Any) -> None:
            for group, flags in groups.items():
                given = {name: values.pop(name) for name in flags}
                values[group] = {name: value for name, value in given.items() if value is not None}
            command(**values)

        keyword = inspect.Parameter.KEYWORD_ONLY
        own = inspect.signature(command).parameters.values()
        parameters = [
            inspect.Parameter(name, keyword, default=None, annotation=annotation)
            for flags in groups.values()
            for name, annotation in flags.items()
        ] + [p.replace(kind=keyword) for p in own if p.name not in groups]
        wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        wrapper.__annotations__ = {p.name: p.annotation for p in parameters}
        return wrapper

    return decorate
