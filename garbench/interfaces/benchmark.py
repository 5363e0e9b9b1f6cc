"""A benchmark: a list of boards that are run, and ranked, as one."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Benchmark:
    name: str
    title: str
    tasks: tuple[tuple[str, str], ...]
    """Each one's dataset and attribute. Options are chosen on the first, for all."""
    base: str
    votes: int
    seeds: tuple[int, ...]
    reversed_seeds: tuple[int, ...]
    """Their draws ask for the opposite of each attribute."""
    metrics: tuple[str, ...]
    development: str | None = None
    """The name of the benchmark that `tune` takes in its place."""
    validated: bool = False
    """Whether the validator stands in for the judge."""

    @property
    def boards(self) -> dict[tuple[str, str], tuple[int, ...]]:
        """The seeds of each, by its dataset and its `--attr`."""
        ways = {"": self.seeds, "not-": self.reversed_seeds}
        return {(data, way + attr): ways[way] for data, attr in self.tasks for way in ways}
