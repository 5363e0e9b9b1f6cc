"""What the commands that read recorded results share."""

from enum import StrEnum
from typing import Annotated

from typer import Option

from garbench.cli.flags import flag, switch


class Shown(StrEnum):
    ALL = "all"
    GENERATED = "generated"
    NONE = "none"


Names = list[str] | None
Dataset = Annotated[Names, Option(metavar="A,B", help="Only these datasets' boards.")]
Attr = Annotated[Names, Option(metavar="A,B", help="Only these attributes' boards. Repeatable.")]
Preset = Annotated[Names, Option(metavar="A,B", help="Only these presets' boards.")]
Bases = Annotated[Names, Option(metavar="NAME|none", help="Only the boards on this base, or none.")]
Votes = Annotated[Names, Option(metavar="N|all", help="Only the boards with so many votes.")]
Rows = Annotated[Names, Option(metavar="A,B", help="Only these rows or methods.")]
Pool = Annotated[
    bool | None,
    Option(
        "--pool/--no-pool",
        help="One board over the tasks. `compare` does so if you name several.",
        show_default=False,
    ),
]
Benchmark = Annotated[str | None, Option(metavar="NAME", help="The one board of 100-votes.")]
BOARDS = {
    "benchmark": Benchmark,
    "dataset": Dataset,
    "attr": Attr,
    "preset": Preset,
    "base": Bases,
    "votes": Votes,
    "board": flag(list[str], "NAME|KEY", "Only this board. Repeatable."),
    "main": switch("--main", "Only each task's official board, or else that with most runs."),
    "pool": Pool,
}
Images = Annotated[
    Shown,
    Option(envvar="GARBENCH_IMAGES", help="The pictures to include. Only `all` has real ones."),
]
