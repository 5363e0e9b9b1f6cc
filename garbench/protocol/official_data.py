"""Recognises an official task's data, though decoders differ by a grey level here and there."""

from typing import Any

import torch
from torch import Tensor

from garbench.core.digest import digest
from garbench.core.isolation import CPU
from garbench.interfaces.corpus import Corpus
from garbench.interfaces.encoder import Encoder
from garbench.protocol.control_images import stripes
from garbench.protocol.frozen_network import FrozenNetwork
from garbench.protocol.rankers import load_ranker
from garbench.storage.files import read_tensors
from garbench.storage.formats import TENSOR
from garbench.storage.official import MARKS, OfficialTasks

KNOWN_SCORES = 64
SCORE_TOLERANCE = 0.1  # in standard deviations of those scores
FEATURE_TOLERANCE = 0.01
BRIGHTNESS_TOLERANCE = 2  # in grey levels, of an image's mean


def contents(corpus: Corpus) -> dict[str, Any]:
    """Counts first, since they say most about how data differs. The corpus must be split."""
    lists = {n: a.comparisons.items for n, a in corpus.attributes.items() if a.comparisons}
    return {
        "images": len(corpus),
        "image shape": "×".join(map(str, corpus.shape)),
        **{f"comparisons of {name}": len(items) for name, items in lists.items()},
        "hash of the comparisons and labels": digest(lists, corpus.labels),
        "hash of the split": digest(corpus.parts),
    }


def marks(official: OfficialTasks, corpus: Corpus) -> dict[str, Tensor]:
    """Brightness finds one wrong picture; the scores find pictures that were all made otherwise."""
    proxy = load_ranker(official.ranker("proxy", official.attributes[0]))
    known = corpus.images[:: max(len(corpus) // KNOWN_SCORES, 1)]
    means = [images.flatten(1).float().mean(1) for images in corpus.images.split(4096)]
    return {"brightness": torch.cat(means).round().byte(), "scores": proxy.measure(known, CPU)}


def data_difference(official: OfficialTasks, corpus: Corpus) -> str | None:
    """How the corpus differs from the official data, if it does."""
    for name, found in contents(corpus).items():
        if found != (expected := official.contents.get(name)):
            return f"{name}: {spoken(found)} (official: {spoken(expected)})"
    ours, theirs = marks(official, corpus), read_tensors(official.folder / MARKS, TENSOR)[0]
    other = (ours["brightness"].int() - theirs["brightness"]).abs() > BRIGHTNESS_TOLERANCE
    if other.any():
        return (
            f"{int(other.sum()):,} of {len(other):,} pictures are lighter or darker than the "
            f"official ones (the first is number {int(other.nonzero()[0]) + 1:,})"
        )
    miss = float((ours["scores"] - theirs["scores"]).abs().max() / theirs["scores"].std())
    if miss > SCORE_TOLERANCE:
        return (
            f"known pictures score up to {miss:.2f} standard deviations from the official ones, "
            "so they may have been resized, cropped or saved again"
        )
    return None


def known_features(encoder: FrozenNetwork[Encoder], corpus: Corpus) -> Tensor:
    """Of images that owe nothing to a decoder."""
    return encoder.measure(stripes(corpus.images[:2]), CPU)


def is_official(encoder: FrozenNetwork[Encoder], official: OfficialTasks, corpus: Corpus) -> bool:
    """By what it gives, since its weights may come from a download, a file or a seed."""
    known = read_tensors(official.folder / MARKS, TENSOR)[0]["features"]
    return bool(
        (known_features(encoder, corpus) - known).norm() <= FEATURE_TOLERANCE * known.norm()
    )


def spoken(value: object) -> str:
    if isinstance(value, list | tuple):
        return ",".join(map(str, value))
    return f"{value:,}" if type(value) is int else "none" if value is None else str(value)
