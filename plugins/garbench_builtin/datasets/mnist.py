"""MNIST, where smaller digits are preferred (section 7.1)."""

import gzip
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from garbench import (
    Attribute,
    Corpus,
    Dataset,
    Defaults,
    Description,
    Download,
    InputError,
    Part,
    Preset,
)
from garbench_builtin import OFFICIAL
from garbench_builtin.datasets.digits import EAGER_FEEDBACK, Digits
from garbench_builtin.datasets.shared.missing import missing_data

MIRRORS = ("https://ossci-datasets.s3.amazonaws.com/mnist/", "http://yann.lecun.com/exdb/mnist/")
MD5 = {
    "train-images-idx3-ubyte.gz": "f68b3c2dcbeaaa9fbdd348bbdeb94873",
    "train-labels-idx1-ubyte.gz": "d53e105ee54ea40749a09fcbcd1e9432",
    "t10k-images-idx3-ubyte.gz": "9fb629c4189551a2d022fa330f9573f3",
    "t10k-labels-idx1-ubyte.gz": "ec29112dd5afa0611ce80d1b7f02629c",
}
DIGITS = range(10)
QUICK: dict[str, dict[str, Any]] = {
    "dcgan": {"width": 16, "critic_width": 24},
    "fbgan": {**EAGER_FEEDBACK, "pool_size": 1000},
}


class Mnist(Dataset):
    """Handwritten digits at 28 px; smaller digits are preferred."""

    name = "mnist"
    display_name = "MNIST"
    version = 1
    _official = OFFICIAL / name
    licence = "MNIST, by Yann LeCun, Corinna Cortes and Christopher Burges. CC BY-SA 3.0."
    questions = Digits.questions
    downloads = tuple(
        Download(urls=tuple(m + file for m in MIRRORS), provides=file, checksum=f"md5:{md5}")
        for file, md5 in MD5.items()
    )

    def attributes(self) -> Sequence[str]:
        return ("small",)

    def defaults(self, preset: Preset) -> Defaults:
        paper = preset == "paper"
        return Defaults(
            preferences="labels",
            proxy="cnn",
            judge="classifier",
            encoder=None if paper else "random-conv",
            steps={"quick": 2_000, "paper": 100_000}.get(preset),
            batch_size=50 if paper else None,
            preferred_fraction=0.1,
            options={
                "labels": {"min_length": 7, "max_length": 10},
                **(QUICK if preset == "quick" else {}),
            },
        )

    def load(self) -> Corpus:
        if absent := self._absent():
            raise missing_data(self, ", ".join(absent))
        (images, labels), (test_images, test_labels) = self._read("train"), self._read("t10k")
        parts = torch.full((len(labels) + len(test_labels),), Part.TRAIN)
        # The paper trains on the first 50,000 of the 60,000.
        parts[len(labels) * 5 // 6 :] = Part.VALIDATION
        parts[len(labels) :] = Part.TEST
        return Corpus(
            images=torch.cat([images, test_images])[:, None],
            labels=torch.cat([labels, test_labels]).long(),
            parts=parts,
            distinct=True,
            attributes={"small": Attribute(class_scores=tuple(float(-d) for d in DIGITS))},
        )

    def describe(self, attribute: str | None = None) -> Description:
        if absent := self._absent():
            return Description(missing=absent)
        corpus = self.load()
        assert corpus.labels is not None
        assert corpus.parts is not None
        train = corpus.parts == Part.TRAIN
        return Description(
            facts={
                "images": len(corpus),
                "attributes": list(corpus.attributes),
                **{part.name.lower(): int((corpus.parts == part).sum()) for part in Part},
                **corpus.facts,
            },
            gallery={
                f"digit {d}": corpus.images[train & (corpus.labels == d)][:12] for d in DIGITS
            },
        )

    def _absent(self) -> list[str]:
        return [file for file in MD5 if not (self.location.folder / file).is_file()]

    def _read(self, prefix: str) -> tuple[Tensor, Tensor]:
        folder = self.location.folder
        images = read_idx(folder / f"{prefix}-images-idx3-ubyte.gz", dimensions=3)
        labels = read_idx(folder / f"{prefix}-labels-idx1-ubyte.gz", dimensions=1)
        if len(images) != len(labels):
            raise InputError(
                f"{folder} has {len(images):,} {prefix} images but {len(labels):,} labels."
            )
        return images, labels


def read_idx(path: Path, dimensions: int) -> Tensor:
    """A gzipped IDX file of bytes: four bytes of type, the big-endian sizes, then the values."""
    try:
        content = gzip.decompress(path.read_bytes())
        sizes = np.frombuffer(content, ">u4", count=dimensions, offset=4)
        values = np.frombuffer(content, np.uint8, offset=4 + sizes.nbytes).reshape(sizes)
    except (OSError, EOFError, ValueError, zlib.error) as error:
        raise InputError(f"{path} is damaged ({error}). Delete it and fetch it again.") from error
    return torch.from_numpy(values.copy())
