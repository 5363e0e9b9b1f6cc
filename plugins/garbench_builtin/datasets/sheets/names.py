"""Matching the names in a sheet to the images in a folder."""

import difflib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from urllib.parse import unquote


class CellError(Exception):
    """What is wrong with a cell. The table adds where it is."""


class Names:
    """Finds the one image that a name means.

    A name is the image's path within the folder; or the end of that path; or a longer path or URL
    that ends with it. Case, the extension and an upload tool's prefix make no difference, so long
    as one image fits.
    """

    def __init__(self, paths: Sequence[str], folder_name: str = "") -> None:
        self.paths = paths
        self._folder_name = _normal(folder_name).casefold()
        self._exact = {_normal(path): index for index, path in enumerate(paths)}
        self._found = {path: index for index, path in enumerate(paths)}
        self._outer_folder: dict[int, tuple[str, str]] = {}

    def find(self, name: str) -> int:
        if name not in self._found:
            self._found[name] = self._search(name)
        return self._found[name]

    def meanings(self, name: str) -> set[int]:
        """Every image that a name could mean."""
        if name in self._found:
            return {self._found[name]}
        return set(next(filter(None, map(self._candidates, _spellings(name))), ()))

    def _search(self, name: str) -> int:
        if not name:
            raise CellError("an image's name is missing")
        for path in _spellings(name):
            candidates = self._candidates(path)
            if len(candidates) > 1:
                examples = " or ".join(repr(self.paths[i]) for i in candidates[:3])
                raise CellError(f"{name!r} could be {examples}. Give its whole path")
            if candidates:
                self._check_outer_folder(name, path, candidates[0])
                return candidates[0]
        nearest = difflib.get_close_matches(_normal(name), self.paths[:20_000], n=1, cutoff=0.8)
        hint = f" (the nearest name is {nearest[0]!r})" if nearest else ""
        raise CellError(f"{name!r} is not an image in the folder{hint}")

    def _candidates(self, path: str) -> list[int]:
        if path in self._exact:
            return [self._exact[path]]
        parts = path.casefold().split("/")
        whole, endings = self._loose
        if found := whole.get("/".join(parts)) or endings.get("/".join(parts)):
            return found
        for start in range(1, len(parts)):
            outer = parts[start - 1]
            if outer in self._subfolders and outer != self._folder_name:
                break  # A missing cats/1.png is not the 1.png beside that folder.
            if found := whole.get("/".join(parts[start:])):
                exact = self._exact.get("/".join(path.split("/")[start:]))
                return found if exact is None else [exact]
        return []

    def _check_outer_folder(self, name: str, path: str, image: int) -> None:
        """Refuse `model_a/1.png` and `model_b/1.png` where the folder has one `1.png`."""
        outer = path.casefold().split("/")[: -self.paths[image].count("/") - 1]
        if outer and outer[-1] != self._folder_name:
            folder, first_name = self._outer_folder.setdefault(image, ("/".join(outer), name))
            if folder != "/".join(outer):
                raise CellError(
                    f"{name!r} and {first_name!r} would both be {self.paths[image]!r}. "
                    "Give paths within the folder"
                )

    @cached_property
    def _loose(self) -> tuple[dict[str, list[int]], dict[str, list[int]]]:
        """The images by their whole paths and by their paths' ends, with and without extension."""
        whole, endings = defaultdict(list), defaultdict(list)
        for index, path in enumerate(self.paths):
            folded = _normal(path).casefold()
            for spelling in (folded, folded.rpartition(".")[0]):
                whole[spelling].append(index)
                while spelling := spelling.partition("/")[2]:
                    endings[spelling].append(index)
        return whole, endings

    @cached_property
    def _subfolders(self) -> set[str]:
        return {part.casefold() for path in self._exact for part in path.split("/")[:-1]}


def _spellings(name: str) -> Iterator[str]:
    """As written; as an address, whose path may be in its query; without an upload's prefix."""
    yield (path := _normal(name))
    if "%" in name or "?" in name or "://" in name:
        address = re.sub(r"^\w+://[^/]*|[?#].*", "", re.sub(r".*/local-files/?\?d=", "", name))
        yield (path := _normal(unquote(address)))
    yield re.sub(r"(^|/)[0-9a-f]{8}(?:(?:-?[0-9a-f]{4}){4}[0-9a-f]{8})?[-_](?=[^/]+$)", r"\1", path)


def _normal(name: str) -> str:
    """With forward slashes, and accents composed: macOS and Windows store them differently."""
    text = unicodedata.normalize("NFC", name).replace("\\", "/").replace("\xa0", " ")
    return "/".join(part for part in text.split("/") if part not in ("", "."))
