"""UT-Zap50K, from the publisher's files."""

from pathlib import Path, PurePosixPath
from typing import Literal

import torch
from pydantic import Field

import garbench
from garbench import (
    Attribute,
    Corpus,
    Dataset,
    Defaults,
    Description,
    Download,
    Lists,
    Preset,
    Shape,
    read_images,
)
from garbench_builtin import OFFICIAL
from garbench_builtin.datasets.shared import utzap_labels as labels
from garbench_builtin.datasets.shared.missing import missing_data
from garbench_builtin.datasets.shared.wording import more_or_less

ADDRESS = "https://vision.cs.utexas.edu/projects/finegrained/utzap50k/"
IMAGE_FOLDERS = ("ut-zap50k-images-square", "ut-zap50k-images")


class Utzap(Dataset):
    """Shoes, compared by people on open, pointy, sporty and comfort."""

    name = "utzap"
    display_name = "UT-Zap50K"
    version = 2
    _official = OFFICIAL / name
    licence = (
        "UT-Zap50K: Yu and Grauman, CVPR 2014 and ICCV 2017, with images from Zappos.com and "
        "labels by Mechanical Turk workers. For academic, non-commercial use only."
    )
    questions = more_or_less(
        open="Which shoe is {} open?",
        pointy="Which shoe is {} pointy?",
        sporty="Which shoe is {} sporty?",
        comfort="Which shoe looks {} comfortable?",
    )
    downloads = tuple(
        Download(urls=(f"{ADDRESS}{archive}.zip",), provides=archive, unpack=True)
        for archive in ("ut-zap50k-data", IMAGE_FOLDERS[0], "ut-zap50k-lexi")
    )

    class Options(garbench.Options):
        images: Literal["compared", "all"] = "compared"
        """Train on the images that some comparison names, or on all 50,025."""
        lexi: bool = False
        """Add the lexi pairs if their file is present. The official tasks do without them."""
        size: int = Field(32, ge=16, le=64)
        """The side of an image, in pixels."""

    options: Options

    def attributes(self) -> tuple[str, ...]:
        return labels.ATTRIBUTES

    def defaults(self, preset: Preset) -> Defaults:
        colour_blind = {"recolour": True}
        return Defaults(options={"proxy": colour_blind, "judge": colour_blind})

    def load(self) -> Corpus:
        if missing := self._missing():
            raise missing_data(self, " and ".join(missing))
        pairs, used, paths = self._catalogue()
        if absent := [name for name, path in paths.items() if path is None]:
            raise missing_data(self, _count_absent(absent))
        shape = Shape(3, self.options.size, self.options.size)
        files = [path for path in paths.values() if path]
        return Corpus(
            images=read_images(files, shape, cache=self.location.cache),
            attributes={
                name: Attribute(comparisons=Lists(torch.searchsorted(used, found)))
                for name, found in pairs.items()
            },
            # The official tasks' images were checked, and their split must not hang on a decoder.
            distinct=self.options.images == "compared" and not self._has_lexi(),
            facts={"lexi": self._has_lexi(), "images": len(files)},
        )

    def describe(self, attribute: str | None = None) -> Description:
        if missing := self._missing():
            return Description(missing=missing)
        pairs, _, paths = self._catalogue()
        absent = [name for name, path in paths.items() if path is None]
        facts = {
            "images": len(paths) - len(absent),
            "comparisons": {k: len(v) for k, v in pairs.items()},
            "lexi": self._has_lexi(),
        }
        return Description(facts=facts, missing=[_count_absent(absent)] if absent else [])

    def _missing(self) -> list[str]:
        missing = [name for name in labels.FILES if not (self.location.folder / name).is_file()]
        return missing if self._image_folder() else [*missing, f"{IMAGE_FOLDERS[0]}/"]

    def _image_folder(self) -> Path | None:
        return next((f for n in IMAGE_FOLDERS if (f := self.location.folder / n).is_dir()), None)

    def _has_lexi(self) -> bool:
        return self.options.lexi and (self.location.folder / labels.LEXI).is_file()

    def _catalogue(self) -> tuple[dict[str, torch.Tensor], torch.Tensor, dict[str, Path | None]]:
        """Each attribute's pairs, the numbers of the images to use, and those images' files."""
        folder, images = self.location.folder, self._image_folder()
        assert images is not None
        listed = labels.image_paths(folder)
        pairs = labels.comparisons(folder, len(listed), self._has_lexi())
        compared = torch.cat(list(pairs.values())).unique()
        used = torch.arange(len(listed)) if self.options.images == "all" else compared
        # Folder names on disk differ from the listed ones, but file names are unique.
        on_disk = {path.name: path for path in sorted(images.rglob("*.jpg"))}
        names = [PurePosixPath(listed[index]).name for index in used.tolist()]
        return pairs, used, {name: on_disk.get(name) for name in names}


def _count_absent(names: list[str]) -> str:
    return f"{len(names):,} more images (the first is {names[0]})"
