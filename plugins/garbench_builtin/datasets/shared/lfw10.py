"""LFW-10's annotations: which of two faces shows more of an attribute."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from garbench import InputError, Part

Pair = tuple[str, str]
"""The file names of a winner and a loser."""

ATTRIBUTES = (
    *("smile", "baldhead", "darkhair", "eyesopen", "goodlooking"),
    *("masculinelooking", "mouthopen", "vforehead", "v_teeth", "young"),
)
HALVES = (Part.VALIDATION, Part.TEST)


def read_pairs(path: Path) -> list[Pair]:
    """The pairs in one annotation file, without its ties."""
    from scipy.io import loadmat
    from scipy.io.matlab import MatReadError

    try:
        content = loadmat(path)
        names = [(str(row[1].item()), str(row[2].item())) for row in content["images_compare"]]
        verdicts = np.argmax(content["attribute_strengths"][:, 1:], axis=1)
        return [
            (first, second) if verdict == 0 else (second, first)
            for (first, second), verdict in zip(names, verdicts, strict=True)
            if verdict < 2 and first != second
        ]
    except (MatReadError, OSError, ValueError, LookupError) as error:
        raise InputError(f"{path} is not an LFW-10 annotation file ({error!r}).") from error


def split_images(train: Iterable[Pair], tests: Iterable[Sequence[Pair]]) -> dict[str, Part]:
    """Each image's part: the publisher's training images, and its test images in two halves.

    `tests` holds each attribute's test pairs. Images that the first attribute's pairs link stay
    together, so it loses no pair. The attributes share their images, so later ones find most of
    theirs placed, and lose the pairs that straddle the halves.
    """
    parts = {image: Part.TRAIN for pair in train for image in pair}
    for pairs in tests:
        sizes = dict.fromkeys(HALVES, 0)
        for cluster in _clusters(pairs):
            images = sorted({image for pair in cluster for image in pair})
            placed = [parts.get(image) for image in images]
            half = max(HALVES, key=lambda part: (placed.count(part), -sizes[part]))
            sizes[half] += len(cluster)
            parts |= {image: half for image in images if image not in parts}
    return parts


def _clusters(pairs: Sequence[Pair]) -> list[list[Pair]]:
    """The pairs, grouped so that no two groups share an image; the largest group first."""
    from scipy.cluster.hierarchy import DisjointSet

    linked = DisjointSet(image for pair in pairs for image in pair)
    for pair in pairs:
        linked.merge(*pair)
    clusters: dict[str, list[Pair]] = {}
    for pair in pairs:
        clusters.setdefault(linked[pair[0]], []).append(pair)
    return sorted(clusters.values(), key=len, reverse=True)
