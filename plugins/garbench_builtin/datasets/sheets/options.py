"""The options that settle what a sheet leaves open."""

from typing import Annotated, Literal

from pydantic import ConfigDict, Field

from garbench import Options

Choice = Annotated[float | str | None, Field(union_mode="left_to_right")]
Column = str | None


class SheetOptions(Options):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    first_wins: Choice = None
    """The choices that mean that the first image won, such as 0 or f,F1."""
    second_wins: Choice = None
    """Those that mean that the second won. It may be left out if only one value remains."""
    tie: Choice = None
    """Those that mean a tie."""
    unanswered: Choice = None
    """The choices, scores or ranks that mean no answer, such as -1."""
    encoding: str | None = None
    """That of a text file which is not Unicode, such as cp932."""
    decimal: Literal["point", "comma"] | None = None
    """The decimal mark, where numbers such as 1,234 could be read either way."""
    sheet: str | None = None
    """The worksheet to read, where several in a workbook hold preferences."""
    where: tuple[str, ...] = ()
    """Keep the rows that fit each of COLUMN=VALUE, COLUMN=ONE|OTHER or COLUMN!=VALUE."""
    ignore: tuple[str, ...] = ()
    """Columns that play no part, whatever their names and values suggest."""
    left: Column = None
    """The column of a pair's first image."""
    right: Column = None
    """The column of a pair's second image."""
    choice: Column = None
    """The column that says which of the two won."""
    left_votes: Column = None
    """The column of the votes for the first image."""
    right_votes: Column = None
    """The column of the votes for the second image."""
    winner: Column = None
    """The column of the preferred image."""
    loser: Column = None
    """The column of the other image."""
    ranking: Column = None
    """The column that holds a whole ranking, best first."""
    image: Column = None
    """The column of the image that is ranked or scored."""
    rank: Column = None
    """The column of its rank. The lowest is best."""
    score: Column = None
    """The column of its score. Higher is better."""
    list: Column = None
    """The column that says which list a row belongs to."""
    attribute: Column = None
    """The column that says what was asked."""
    annotator: Column = None
    """The column that says who answered."""
