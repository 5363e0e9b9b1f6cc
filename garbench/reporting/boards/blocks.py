"""Splits a wide table, so that no number is cut short or shrunk."""

from collections.abc import Mapping
from typing import TypeVar

C = TypeVar("C")


def blocks(widths: Mapping[C, float], room: float) -> list[list[C]]:
    """Runs of columns that fit the room, each led by the first column."""
    first, *others = widths
    found = [[first]]
    for column in others:
        if len(found[-1]) > 1 and sum(widths[each] for each in (*found[-1], column)) > room:
            found.append([first])
        found[-1].append(column)
    return found
