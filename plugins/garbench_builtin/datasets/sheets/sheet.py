"""Reading a sheet from start to end."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from garbench import InputError, warn
from garbench_builtin.datasets.sheets import rankings
from garbench_builtin.datasets.sheets.choices import OPTIONS
from garbench_builtin.datasets.sheets.false_rows import refuse_open_quotes, refuse_positions
from garbench_builtin.datasets.sheets.files import NAME_THE_ENCODING
from garbench_builtin.datasets.sheets.mapping import SIDED, Shape
from garbench_builtin.datasets.sheets.names import CellError, Names
from garbench_builtin.datasets.sheets.options import SheetOptions
from garbench_builtin.datasets.sheets.other_columns import check_other_columns
from garbench_builtin.datasets.sheets.pairs import read_images, read_pairs
from garbench_builtin.datasets.sheets.questions import refuse_pooling
from garbench_builtin.datasets.sheets.rows import counted_rows
from garbench_builtin.datasets.sheets.table import Table, read_table
from garbench_builtin.datasets.sheets.unanswered import without_unanswered
from garbench_builtin.datasets.sheets.votes import Ballot, Votes

DEFAULT_ATTRIBUTE = "preference"


@dataclass(frozen=True, kw_only=True)
class Sheet:
    """What a file says, and how it was understood."""

    source: str
    tool: str
    shape: str
    columns: list[str]
    ignored_columns: list[str]
    left_out: dict[str, int]
    """Rows, by reason."""
    votes: dict[str, Votes]
    """By attribute, in order of first mention."""
    annotators: list[str] | None
    """Each row's, where the sheet names them."""
    shown_first: list[int] | None
    """Each row's left image, where the sheet has sides."""


def read_sheet(path: Path, names: Names, options: SheetOptions) -> Sheet:
    try:
        return _sheet_of(read_table(path, names, options))
    except InputError as error:
        # Other encodings can pass for Windows-1252 and even for UTF-8, and then fail anywhere.
        if str(error).replace(str(path), "").isascii():
            raise
        cause = "If text is garbled, the file's encoding is the cause."
        raise InputError(f"{error}\n{cause} {NAME_THE_ENCODING}") from error


def _sheet_of(table: Table) -> Sheet:
    mapping = table.mapping
    for option in OPTIONS if mapping.shape != Shape.CHOICE else ():
        if getattr(table.options, option) is not None:
            cause = f"has the shape '{mapping.shape}', to which dataset.{option} does not apply"
            raise InputError(f"{table.source} {cause}. Leave it out.")
    refuse_open_quotes(table)
    table, left_out = counted_rows(table)
    attributes = _attributes(table)
    check_other_columns(table := without_unanswered(table, attributes))
    refuse_positions(table)
    votes = _votes(table, attributes)
    for given in votes.values():
        refuse_pooling(table, given)
    usable = {name: given for name, given in votes.items() if given.has_preference}
    if not usable:
        raise InputError(
            f"{table.source} prefers no image to another: it has only ties, equal scores, "
            "self-comparisons or unanswered rows."
        )
    for attribute in sorted(votes.keys() - usable.keys() - {""}):
        warn(f"In {table.source}, {attribute!r} is left out: it prefers no image to another.")
    return Sheet(
        source=table.source,
        tool=mapping.tool.name,
        shape=mapping.shape.value,
        columns=[table.header[column] for column in mapping.columns],
        ignored_columns=[name for column in table.unused if (name := table.header[column])],
        left_out=left_out,
        votes=usable,
        annotators=table[mapping.annotator[0]] if mapping.annotator else None,
        shown_first=read_images(table, mapping.images[0]) if mapping.shape in SIDED else None,
    )


def _votes(table: Table, attributes: list[str]) -> dict[str, Votes]:
    shape = table.mapping.shape
    votes = {attribute: Votes() for attribute in dict.fromkeys(attributes)}
    ballots: Iterable[Ballot] = ()
    if table.mapping.has_scores:
        for row, image, score in rankings.read_scores(table, attributes):
            votes[attributes[row]].add_score(row, image, score)
    elif shape == Shape.RANK_ROWS:
        ballots = rankings.read_rank_rows(table, attributes)
    else:
        ballots = {
            Shape.RANK_COLUMNS: rankings.read_rank_columns,
            Shape.RANKING_CELL: rankings.read_ranking_cells,
            Shape.LISTED: rankings.read_listed,
        }.get(shape, read_pairs)(table)
    for row, places in ballots:
        try:
            votes[attributes[row]].add(row, places, table.names.paths)
        except CellError as error:
            raise table.error(row, error) from error
    if "" in votes and (
        rows := votes[""].rows + votes[""].tie_rows + [s[0] for s in votes[""].scored]
    ):
        raise table.error(min(rows), "the attribute is missing")
    return votes


def _attributes(table: Table) -> list[str]:
    if not table.mapping.attribute:
        return [DEFAULT_ATTRIBUTE] * len(table)
    first_spelling: dict[str, str] = {}

    def read(cell: str) -> str:
        name = " ".join(unicodedata.normalize("NFKC", cell).split()).rstrip(".")
        # Any bytes pass for Windows-1252, and no folder confirms this name as it does a file's.
        if table.grid.encoding == "Windows-1252" and not (table.options.encoding or name.isascii()):
            raise CellError(f"{name!r} depends on an encoding that the file does not state")
        if "," in name:
            raise CellError(f"{name!r} has a comma, at which --attr splits. Rename it")
        if name.casefold().startswith("not-"):
            raise CellError(f"{name!r} begins with 'not-', by which --attr reverses. Rename it")
        return first_spelling.setdefault(name.casefold(), name)

    return table.convert(table.mapping.attribute[0], read)
