"""Reads UT-Zap50K's MATLAB files."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from garbench_builtin.datasets.shared.missing import reading

ATTRIBUTES = ("open", "pointy", "sporty", "comfort")  # in the files' order
PATHS = "ut-zap50k-data/image-path.mat"
VARIABLES = {
    "ut-zap50k-data/zappos-labels.mat": "mturkOrder",
    "ut-zap50k-data/zappos-labels-fg.mat": "mturkHard",
}
FILES = (PATHS, *VARIABLES)
LEXI = "ut-zap50k-lexi/zappos-labels-real-lexi.mat"
FIRST_HAS_MORE, SECOND_HAS_MORE = 1, 2


def image_paths(folder: Path) -> list[str]:
    from scipy.io import loadmat

    with reading(folder / PATHS) as path:
        return [str(cell[0]) for cell in loadmat(path)["imagepath"][:, 0]]


def comparisons(folder: Path, images: int, lexi: bool) -> dict[str, Tensor]:
    """Each attribute's (winner, loser) rows, as image numbers counted from 0. Ties are dropped."""
    from scipy.io import loadmat

    found: dict[str, list[Tensor]] = {name: [] for name in ATTRIBUTES}
    for file, variable in VARIABLES.items():
        with reading(folder / file) as path:
            for name, rows in zip(ATTRIBUTES, loadmat(path)[variable][0], strict=True):
                found[name].append(_ordered(rows, images))
    if lexi:
        with reading(folder / LEXI) as path:
            for name, rows in _lexi_tables(path).items():
                # By prefix, in case it says "comfortable" where the other files say "comfort".
                for attribute in (a for a in ATTRIBUTES if name.lower().startswith(a)):
                    found[attribute].append(_ordered(rows, images))
    return {name: torch.cat(parts) for name, parts in found.items()}


def _lexi_tables(path: Path) -> dict[str, np.ndarray]:
    import h5py

    with h5py.File(path) as file:  # MATLAB v7.3 is HDF5, with every matrix transposed
        names = ["".join(map(chr, np.ravel(file[ref]))) for ref in np.ravel(file["attrNames"])]
        tables = [np.asarray(file[ref]).T for ref in np.ravel(file["mturkOrder"])]
    return dict(zip(names, tables, strict=True))


def _ordered(rows: np.ndarray, images: int) -> Tensor:
    """Rows hold image A, image B, the attribute and the label."""
    pairs, label = rows[:, :2].astype(np.int64) - 1, rows[:, 3]
    if not ((pairs >= 0) & (pairs < images)).all():
        raise ValueError("it names an image that is not listed")
    pairs = np.where(label[:, None] == FIRST_HAS_MORE, pairs, pairs[:, ::-1])
    return torch.from_numpy(pairs[np.isin(label, (FIRST_HAS_MORE, SECOND_HAS_MORE))])
