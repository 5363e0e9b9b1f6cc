"""The options that settle what a sheet leaves open."""

from typing import Literal

from pydantic import Field

from garbench import Options


class SheetOptions(Options):
    first_wins: float | None = None
    """In a column of numeric choices, the number that means that the first image won."""
    tie: float | None = None
    """In a column of numeric choices, the number that means a tie."""
    decimal: Literal["point", "comma"] | None = None
    """The decimal mark, where numbers such as 1,234 could be read either way."""
    sheet: str | None = Field(None, coerce_numbers_to_str=True)
    """The worksheet to read, where several in a workbook hold preferences."""
