"""What a vote is about."""

import random
from abc import ABC, abstractmethod
from pathlib import Path

from torch import Tensor

from garbench.core.digest import digest
from garbench.core.errors import InputError, printable
from garbench.core.images import Shape
from garbench.storage.image_files import find_images, read_headers, read_images

Vote = dict[str, str]
"""A row of the file."""
LARGEST_SIDE = 768


class Contest(ABC):
    identity: str
    """A hash of what is compared. The page never learns it."""
    usual_question = "Which do you prefer?"

    @abstractmethod
    def draw(self, rng: random.Random) -> list[str]:
        """The names of two images, as the file has them."""

    @abstractmethod
    def image(self, name: str) -> Tensor: ...

    def facts(self, left: str, right: str) -> Vote:
        """More columns for a vote on these two."""
        return {}

    def changed(self, votes: list[Vote]) -> None:  # noqa: B027
        """Called with all the votes, whenever they change."""


class FolderContest(Contest):
    def __init__(self, folder: Path) -> None:
        headers = read_headers(find_images(folder))
        names = {path.relative_to(folder).as_posix(): path for path in headers}
        if odd := [name for name in names if name != printable(name)]:
            raise InputError(f"The name of {printable(odd[0])} is not Unicode. Rename it.")
        if len(names) < 2:
            raise InputError(f"{folder} holds one image, and a vote takes two.")
        # A spreadsheet would run =1.png as a formula, and ./=1.png is the same file.
        self.paths = {n if n[0].isalnum() else f"./{n}": path for n, path in names.items()}
        self.names, self.identity = list(self.paths), digest(list(self.paths))
        self.side = min(LARGEST_SIDE, max(max(header.size) for header in headers.values()))

    def draw(self, rng: random.Random) -> list[str]:
        return rng.sample(self.names, 2)

    def image(self, name: str) -> Tensor:
        return read_images([self.paths[name]], Shape(3, self.side, self.side))[0]
