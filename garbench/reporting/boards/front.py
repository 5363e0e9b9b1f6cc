"""The Pareto front, of a board's rows or of a study's trials."""

from collections.abc import Callable, Iterable
from typing import TypeVar

T = TypeVar("T")


def pareto_front(items: Iterable[T], losses: Callable[[T], list[float]]) -> list[T]:
    """Those that no other beats on one of two losses without losing on the other, in order."""
    front: list[T] = []
    for item in sorted(items, key=losses):
        if not front or losses(item)[1] < losses(front[-1])[1] or losses(item) == losses(front[-1]):
            front.append(item)
    return front
