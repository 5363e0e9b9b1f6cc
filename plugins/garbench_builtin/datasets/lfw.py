"""Faces: generators learn from LFW, rankers from the comparisons of LFW-10 (section 7.2)."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import torch
from pydantic import Field
from torch import Tensor

from garbench import (
    Attribute,
    Corpus,
    Dataset,
    Defaults,
    Description,
    Download,
    Lists,
    Part,
    Preset,
    Shape,
    read_images,
)
from garbench_builtin.datasets.shared.lfw10 import ATTRIBUTES, Pair, read_pairs, split_images
from garbench_builtin.datasets.shared.missing import missing_data
from garbench_builtin.datasets.shared.wording import more_or_less

ALIGNMENTS = ("lfw-deepfunneled", "lfw_funneled", "lfw")
"""The folders that LFW is published as, best aligned first."""
HELD_OUT_PERCENT = 15
"""Of the people, for the validation part and again for the test part."""


class Lfw(Dataset):
    """Faces from LFW, with people's comparisons of 2,000 of them from LFW-10."""

    name = "lfw"
    display_name = "LFW"
    version = 1
    licence = (
        "LFW, by Huang, Ramesh, Berg and Learned-Miller (2008), states no licence. LFW-10 is by "
        "Sandeep, Verma and Jawahar (CVPR 2014), labelled by their annotators. These are "
        "photographs of real people: do not redistribute them."
    )
    questions = more_or_less(
        smile="Who smiles {}?",
        baldhead="Who is {} bald?",
        darkhair="Who is {} dark-haired?",
        eyesopen="Whose eyes are {} open?",
        goodlooking="Who is {} good-looking?",
        masculinelooking="Who looks {} masculine?",
        mouthopen="Whose mouth is {} open?",
        vforehead="Who shows {} of their forehead?",
        v_teeth="Who shows {} of their teeth?",
        young="Who looks {} youthful?",
    )
    downloads = (
        Download(
            urls=("https://ndownloader.figshare.com/files/5976015",),
            provides="lfw_funneled",
            checksum="sha256:b47c8422c8cded889dc5a13418c4bc2abbda121092b3533a83306f90d900100a",
            unpack=True,
        ),
        Download(
            urls=("http://cvit.iiit.ac.in/images/Projects/relativeParts/LFW10.zip",),
            provides="LFW10",
            unpack=True,
        ),
    )

    class Options(Dataset.Options):
        size: int = Field(32, ge=16, le=256)
        """The side of an image, in pixels."""
        crop: float = Field(0.5, ge=0.1, le=1)
        """The central fraction of each side that is kept."""

    options: Options

    def attributes(self) -> Sequence[str]:
        # With no files, name the default, so that the user hears of the files and not of --attr.
        return self._annotated() or ATTRIBUTES[:1]

    def defaults(self, preset: Preset) -> Defaults:
        # About 330 training pairs are soon learned. Chosen on the validation pairs of smile.
        brief = {"cnn": {"steps": 300}}
        return Defaults(
            judge=None if preset == "smoke" else "resnet18-probe",
            batch_size=32 if preset == "paper" else None,  # their code's; their paper says 64
            options={
                "preferences": {"margin": 0.3},
                "proxy": {"mirror": True},
                "judge": {"mirror": True},
                **(brief if preset == "quick" else {}),
            },
        )

    def load(self) -> Corpus:
        if absent := self._absent():
            raise missing_data(self, " and ".join(absent))
        faces = self._faces()
        train, test = self._pairs("train"), self._pairs("test")
        part_of = split_images((pair for pairs in train.values() for pair in pairs), test.values())
        index = {name: len(faces) + i for i, name in enumerate(part_of)}

        def comparisons(attribute: str) -> Lists:
            # A test pair among training images would be trained on.
            held_out = [pair for pair in test[attribute] if part_of[pair[0]] != Part.TRAIN]
            pairs = train[attribute] + held_out
            return Lists.of((index[a], index[b]) for a, b in pairs if part_of[a] == part_of[b])

        images = torch.cat([self._decode(faces), self._decode([*map(self._compared, part_of)])])
        return Corpus(
            images=images,
            attributes={name: Attribute(comparisons=comparisons(name)) for name in train},
            parts=torch.tensor([person_part(f.parent.name) for f in faces] + [*part_of.values()]),
            ranking_only=torch.arange(len(images)) >= len(faces),
            facts={"alignment": faces[0].parents[1].name, "faces": len(faces)},
        )

    def describe(self, attribute: str | None = None) -> Description:
        if absent := self._absent():
            return Description(missing=absent)
        corpus, attribute = self.load(), (attribute or self.attributes()[0]).removeprefix("not-")
        lists = corpus.attributes[attribute].comparisons
        assert lists is not None
        assert corpus.parts is not None
        winners, losers = lists.items.T
        pairs = Counter(corpus.parts[winners].tolist())
        return Description(
            facts={
                "images": len(corpus),
                **corpus.facts,
                "attributes": list(corpus.attributes),
                "attribute": attribute,
                "comparisons": len(lists),
                **{f"{Part(part).name.lower()}_pairs": n for part, n in sorted(pairs.items())},
            },
            gallery={
                "LFW": corpus.images[: corpus.facts["faces"]][:12],
                f"more {attribute}": corpus.images[winners[:12]],
                f"less {attribute}": corpus.images[losers[:12]],
            },
        )

    def _faces(self) -> list[Path]:
        for alignment in ALIGNMENTS:
            if faces := sorted((self.location.folder / alignment).glob("*/[!.]*.jpg")):
                return faces
        return []

    def _compared(self, name: str) -> Path:
        return self.location.folder / "LFW10" / "images" / name

    def _annotations(self, attribute: str, side: str) -> Path:
        return self.location.folder / "LFW10" / "annotations" / f"{attribute}{side}.mat"

    def _annotated(self) -> list[str]:
        return [
            attribute
            for attribute in ATTRIBUTES
            if all(self._annotations(attribute, side).is_file() for side in ("train", "test"))
        ]

    def _pairs(self, side: str) -> dict[str, list[Pair]]:
        return {name: read_pairs(self._annotations(name, side)) for name in self._annotated()}

    def _absent(self) -> list[str]:
        absent = []
        if not self._faces():
            absent.append(f"the LFW images (one of {', '.join(ALIGNMENTS)})")
        if not self._annotated():
            absent.append("LFW10/annotations")
        files = [*self._pairs("train").values(), *self._pairs("test").values()]
        named = {name for pairs in files for pair in pairs for name in pair}
        if lost := sorted(name for name in named if not self._compared(name).is_file()):
            absent.append(f"{len(lost):,} of LFW10/images (the first is {lost[0]})")
        return absent

    def _decode(self, paths: Sequence[Path]) -> Tensor:
        shape = Shape(3, self.options.size, self.options.size)
        return read_images(paths, shape, crop=self.options.crop, cache=self.location.cache)


def person_part(person: str) -> Part:
    """A person's part, from the name alone, so that every copy of LFW is split alike."""
    lot = int.from_bytes(hashlib.sha256(person.encode()).digest()) % 100
    if lot < HELD_OUT_PERCENT:
        return Part.TEST
    return Part.VALIDATION if lot < 2 * HELD_OUT_PERCENT else Part.TRAIN
