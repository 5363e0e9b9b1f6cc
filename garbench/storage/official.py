"""What a dataset ships for its official tasks. `benchmarks/official.py` writes it."""

import json
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

from garbench.core.digest import digest

MANIFEST, MARKS, PUBLISHED = "tasks.json", "marks.safetensors", "published"


def manifest_of(base: str | None, votes: int | None = None) -> str:
    parts = quote(base or "", safe=""), f"{votes}-votes" if votes else "", MANIFEST
    return "-".join(filter(None, parts))


class PublishedOptions(NamedTuple):
    options: dict[str, Any]
    trials: int
    version: str | None


@dataclass(frozen=True, kw_only=True)
class OfficialTasks:
    """A dataset's: one for each attribute, all on the same terms."""

    folder: Path
    version: int
    """Raised whenever a ranker, the data or a term changes. That starts new boards."""
    seeds: list[int]
    """Those of every published row, so that nobody picks their own."""
    metrics: list[str]
    terms: dict[str, Any]
    contents: dict[str, Any]
    """What the dataset's files list, in whole numbers that every machine reads alike."""
    replaces: dict[str, str]
    """By role, the default ranker that the shipped one stands in for."""
    proxy_pairs: dict[str, str]
    """By attribute, a hash of the comparisons that its proxy learned from."""
    base: str | None = None
    """The shipped one that methods start from. Its tasks have the same data and rankers."""
    votes: int | None = None
    """The comparisons that methods get, if not all. Options are tuned on the first attribute."""
    reversed_seeds: list[int] = field(default_factory=list)
    """If there are any, the opposite of each attribute has an official board too."""
    draws: dict[str, str] = field(default_factory=dict)
    """By a hash of a draw of those, the name of the proxy that learned from it."""

    @classmethod
    def of(
        cls, dataset: type, base: str | None = None, votes: int | None = None
    ) -> "OfficialTasks | None":
        folder = vars(dataset).get("_official")
        if folder is None or not (file := folder / manifest_of(base, votes)).is_file():
            return None
        return cls(folder=folder, **json.loads(file.read_bytes()))

    @property
    def base_file(self) -> Path:
        return self.folder / f"{self.base}.safetensors"

    @property
    def attributes(self) -> list[str]:
        return list(self.proxy_pairs)

    @property
    def boards(self) -> dict[str, list[int]]:
        """The seeds of each, by its `--attr`."""
        opposites = {
            f"not-{a}": self.reversed_seeds for a in self.attributes if self.reversed_seeds
        }
        return dict.fromkeys(self.attributes, self.seeds) | opposites

    def published_options(self, attribute: str) -> dict[str, PublishedOptions]:
        """By method."""
        return _published_options(self.folder / PUBLISHED, self.board_key(attribute))

    def ranker(self, role: str, attribute: str) -> Path:
        """One judge, and one validator, serves all the attributes."""
        name = f"proxy-{attribute}" if role == "proxy" else role
        return self.folder / f"{name}.safetensors"

    def board_key(self, attribute: str) -> str:
        """Declared, since whatever is computed may differ between machines in its last digit."""
        kind = filter(None, [self.base, self.votes])
        return digest("official", self.folder.name, attribute, self.version, *kind)


@cache
def _published_options(folder: Path, board: str) -> dict[str, PublishedOptions]:
    files = (text for file in sorted(folder.glob("*.json")) if board in (text := file.read_text()))
    return {
        row["method"]: PublishedOptions(row["options"], row["trials"], row["version"])
        for text in files
        for row in json.loads(text)["results"]
        if (row["board"], row["kind"]) == (board, "method")
    }
