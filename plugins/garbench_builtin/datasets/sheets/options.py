"""The options that settle what a sheet leaves open."""

from typing import Annotated, Literal

from pydantic import ConfigDict, Field

from garbench import Options

Choice = Annotated[float | str | None, Field(union_mode="left_to_right")]
Column = str | None


class SheetOptions(Options):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    first_wins: Choice = None
    """The choice that means that the first image won, such as 0 or f."""
    tie: Choice = None
    """The choice that means a tie."""
    decimal: Literal["point", "comma"] | None = None
    """The decimal mark, where numbers such as 1,234 could be read either way."""
    sheet: str | None = None
    """The worksheet to read, where several in a workbook hold preferences."""
    where: tuple[str, ...] = ()
    """Keep the rows that fit each of COLUMN=VALUE, COLUMN=ONE|OTHER or COLUMN!=VALUE."""
    ignore: tuple[str, ...] = ()
    """Columns that play no part, whatever their names and values suggest."""
    # The column that plays each part.
    left: Column = None
    right: Column = None
    choice: Column = None
    left_votes: Column = None
    right_votes: Column = None
    winner: Column = None
    loser: Column = None
    ranking: Column = None
    image: Column = None
    rank: Column = None
    score: Column = None
    list: Column = None
    attribute: Column = None
    annotator: Column = None
