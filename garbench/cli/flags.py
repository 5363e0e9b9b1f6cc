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


def _flag(kind: Any, text: str, panel: str, metavar: str | None = None, *names: str) -> Any:
    return Annotated[kind, Option(*names, help=text, rich_help_panel=panel, metavar=metavar)]


Format = Annotated[Form, Option("--format", help="How to print the result.")]
Published = Annotated[
    bool | None,
    Option(
        "--published/--no-published",
        help="Show the published rows of official boards. Default: yes, except in json and csv.",
    ),
]
Wide = Annotated[bool, Option("--wide", help="Print every column, and the board's terms.")]
WorkspaceDir = Annotated[
    Path | None,
    Option(
        "--workspace",
        envvar="GARBENCH_WORKSPACE",
        metavar="DIR",
        help="Where runs are stored. Default: ./garbench-workspace.",
    ),
]
DataDir = Annotated[
    Path | None,
    Option("--data-dir", envvar="GARBENCH_DATA", metavar="DIR", help="Where datasets are."),
]

_Text = str | None
_Count = int | None
TASK = {
    "dataset": _flag(_Text, "A dataset's name, or a folder of images.", "Task", "NAME|DIR"),
    "comparisons": _flag(Path | None, "The preferences for a folder of images.", "Task", "FILE"),
    "attr": _flag(_Text, "What is preferred: open, not-open, or open,comfort.", "Task", "A,B"),
    "conditional": _flag(
        bool | None, "One generator that is told which attribute.", "Task", None, "--conditional"
    ),
    "preset": _flag(_Text, "smoke, quick (the default) or paper.", "Task", "NAME"),
    "steps": _flag(_Count, "Generator updates for each method.", "Task", "N"),
    "samples": _flag(_Count, "Samples to evaluate.", "Task", "N"),
    "batch_size": _flag(_Count, "Preference lists in each update.", "Task", "N"),
    "ema": _flag(
        float | None, "The decay of the weights' moving average; 0 for none.", "Task", "P"
    ),
    "preferred_fraction": _flag(
        float | None, "The share of real images that count as preferred.", "Task", "P"
    ),
    "set": _flag(
        list[str] | None, "A plugin's option, as in garnet.d=0.5. Repeatable.", "Task", "K=V"
    ),
    "target_shares": _flag(_Text, "The class mix wanted, best class first.", "Task", "P,Q"),
    "precision": _flag(_Text, "float32 (the default), tf32 or bf16.", "Task", "NAME"),
    "queries": _flag(
        _Count, "The most images that a method may have the proxy score.", "Task", "N"
    ),
    "base": _flag(
        _Text, "A pretrained generator for all methods to start from.", "Plugins", "NAME"
    ),
    "preferences": _flag(_Text, "The preference source.", "Plugins", "NAME"),
    "backbone": _flag(_Text, "The networks that GAN methods share.", "Plugins", "NAME"),
    "proxy": _flag(_Text, "The ranker that methods may use.", "Plugins", "NAME"),
    "judge": _flag(_Text, "The ranker that evaluates.", "Plugins", "NAME"),
    "encoder": _flag(_Text, "The features that distances use.", "Plugins", "NAME"),
    "metrics": _flag(
        _Text, "The metrics; those behind the flags are always added.", "Plugins", "A,B"
    ),
}
RESOURCES = {
    "device": _flag(_Text, "auto (the default), cpu, cuda, cuda:N or mps.", "Hardware", "NAME"),
    "jobs": _flag(_Count, "Jobs at once. Default: as idle cores allow.", "Hardware", "N"),
    "ray": _flag(_Text, "Run the jobs on this Ray cluster.", "Hardware", "ADDRESS"),
    "threads": _flag(_Count, "CPU threads for each job.", "Hardware", "N"),
    "capture": _flag(bool | None, "Replay steps from CUDA graphs.", "Hardware", None, "--capture"),
}
ONE_PROCESS = {name: RESOURCES[name] for name in ("device", "threads")}
Tuned = Annotated[
    bool | None, Option("--tuned", help="Use the best options that `garbench tune` found.")
]
Drift = Annotated[
    float | None,
    Option(metavar="NATS", help="Set each method's strength so that it drifts this far, as in 2."),
]
Bases = Annotated[
    list[str] | None,
    Option("--base", metavar="NAME|none", help="Only the boards on this base, or from scratch."),
]
Rows = Annotated[list[str] | None, Option(metavar="A,B", help="Only these rows or methods.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace existing files.")]
Methods = Annotated[_Text, Option(metavar="A,B", help="The methods to compare.")]
Seeds = Annotated[_Text, Option(metavar="0,1,2", help="Training seeds.")]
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
        parameters = [p.replace(kind=keyword) for p in own if p.name not in groups] + [
            inspect.Parameter(name, keyword, default=None, annotation=annotation)
            for flags in groups.values()
            for name, annotation in flags.items()
        ]
        wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        wrapper.__annotations__ = {p.name: p.annotation for p in parameters}
        return wrapper

    return decorate
