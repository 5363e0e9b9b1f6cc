"""What the commands that read recorded results share."""

from enum import StrEnum
from typing import Annotated

from typer import Option


class Shown(StrEnum):
    ALL = "all"
    GENERATED = "generated"
    NONE = "none"


Names = list[str] | None
Dataset = Annotated[Names, Option(metavar="A,B", help="Only these datasets' boards.")]
Attr = Annotated[Names, Option(metavar="A,B", help="Only these attributes' boards. Repeatable.")]
Preset = Annotated[Names, Option(metavar="A,B", help="Only these presets' boards.")]
Board = Annotated[Names, Option(metavar="NAME|KEY", help="Only this board. Repeatable.")]
Main = Annotated[
    bool, Option("--main", help="Only each task's official board, or else its fullest one.")
]
Images = Annotated[
    Shown,
    Option(envvar="GARBENCH_IMAGES", help="The pictures to include. Only `all` has real ones."),
]
