"""What a vote is about."""

import random
import threading
from abc import ABC, abstractmethod
from functools import lru_cache
from pathlib import Path

from torch import Tensor

from garbench.core.digest import file_digest
from garbench.core.errors import InputError, printable
from garbench.core.images import Shape
from garbench.storage.image_files import find_images, grey_ranges, read_headers, read_image
from garbench.storage.votes import Vote

LARGEST_SIDE = 768
_DECODING = threading.Lock()  # it lifts Pillow's limits for the whole process


class Contest(ABC):
    names: list[str]
    """Of the images, as the file has them."""
    salt = ""
    """Keeps the page from working out a name from its hash."""
    usual_question = "Which do you prefer?"

    @abstractmethod
    def draw(self, rng: random.Random) -> list[str]:
        """The names of two images."""

    def may_meet(self, first: str, second: str) -> bool:
        """Whether `draw` could give these two of its names."""
        return first != second

    @abstractmethod
    def image(self, name: str) -> Tensor: ...

    @abstractmethod
    def content(self, name: str) -> str | None:
        """A hash of what that name stands for now, if anything."""

    def facts(self, left: str, right: str) -> Vote:
        """More columns for a vote on these two."""
        return {}


class FolderContest(Contest):
    def __init__(self, folder: Path) -> None:
        headers = read_headers(find_images(folder))
        names = [path.relative_to(folder).as_posix() for path in headers]
        if odd := [name for name in names if name != printable(name)]:
            raise InputError(f"The name of {printable(odd[0])} is not Unicode. Rename it.")
        if len(names) < 2:
            raise InputError(f"{folder} holds one image, and a vote takes two.")
        # A spreadsheet would run =1.png as a formula, and ./=1.png is the same file.
        self.names = [name if name[0].isalnum() else f"./{name}" for name in names]
        self.folder, self.paths = folder, dict(zip(self.names, headers, strict=True))
        self.side = min(LARGEST_SIDE, max(max(header.size) for header in headers.values()))
        self.ranges, self._decoded = grey_ranges(headers), lru_cache(16)(self._decode)

    def draw(self, rng: random.Random) -> list[str]:
        return rng.sample(self.names, 2)

    def image(self, name: str) -> Tensor:
        return self._decoded(name, self.content(name))

    def content(self, name: str) -> str | None:
        if not self.folder.is_dir():
            raise InputError(f"{self.folder} is gone. Put it back, or restart garbench collect.")
        try:
            return file_digest(self.paths[name])
        except (KeyError, OSError):
            return None

    def _decode(self, name: str, content: str | None) -> Tensor:
        """`content` is here so that a file which has changed is read again."""
        with _DECODING:
            return read_image(self.paths[name], Shape(3, self.side, self.side), self.ranges)
