"""Finds the copies of a picture, also those that were resized, mirrored or saved again as JPEG."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from garbench.interfaces.corpus import Corpus

SIDE, COLOUR_SIDE = 8, 2  # of a thumbnail; JPEG keeps colour less well than brightness
# How far two copies' thumbnails may be apart: in grey levels, and as a share of the distance to
# other pictures, which is small for crowded kinds such as the digit 1.
MOST_LEVELS, MOST_SHARE = 4.0, 0.08
AXES, NEIGHBOURS = 12, 8  # a tree of few dimensions keeps the search near linear


def originals(corpus: Corpus) -> np.ndarray:
    """For each image, the index of the first that shows the same picture."""
    images, own = corpus.images, np.arange(len(corpus))
    if corpus.distinct or not len(corpus):
        return own
    whole = torch.tensor([0, images.shape[2], 0, images.shape[3]]).expand(len(images), 4)
    # Resizing can move the edge of the padding by a pixel, so look without the padding too.
    boxes = [whole] if (inner := _unpadded(images, whole)).equal(whole) else [whole, inner]
    views = [_thumbnails(images, each) for each in boxes]
    firsts = np.concatenate([_first_alike(each) for each in (*views, _both_ways(views[-1]))])
    return first_linked(len(own), np.resize(own, len(firsts)), firsts % len(own))


def count_copies(corpus: Corpus) -> int:
    """The images that repeat an earlier one."""
    return len(corpus) - len(np.unique(originals(corpus)))


def first_linked(count: int, these: np.ndarray, those: np.ndarray) -> np.ndarray:
    """For each of `count` items, the first one that a chain of these links leads to."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    graph = coo_array((np.ones(len(these), dtype=bool), (these, those)), shape=(count, count))
    _, group = connected_components(graph, directed=False)
    first: np.ndarray = np.unique(group, return_index=True)[1][group]
    return first


def _both_ways(thumbnails: Tensor) -> Tensor:
    """Followed by their mirror images."""
    planes = zip(thumbnails.tensor_split([SIDE**2], 1), (SIDE, COLOUR_SIDE), strict=True)
    mirrored = [each.unflatten(1, (-1, side)).flip(2).flatten(1) for each, side in planes]
    return torch.cat([thumbnails, torch.cat(mirrored, 1)])


def _first_alike(thumbnails: Tensor) -> np.ndarray:
    from scipy.spatial import KDTree

    points, first, same = np.unique(
        thumbnails.numpy(), axis=0, return_index=True, return_inverse=True
    )
    reach = _reach(torch.from_numpy(centred := points - points.mean(0)))
    flat = centred @ np.linalg.eigh(centred.T @ centred).eigenvectors[:, -AXES:]
    group = asking = np.arange(len(points))
    while len(asking):
        tree = KDTree(flat[heads := np.unique(group)])
        apart, near = tree.query(flat[asking], NEIGHBOURS, eps=1, distance_upper_bound=MOST_LEVELS)
        close = apart <= reach[asking, None]
        these, those = asking[np.nonzero(close)[0]], heads[near[close]]
        alike = np.linalg.norm(points[these] - points[those], axis=1) <= reach[these]
        group = first_linked(len(points), these[alike], those[alike])[group]
        # Where all the neighbours were copies, more may lie behind them.
        asking = np.unique(group[np.flatnonzero(np.bincount(these[alike]) == NEIGHBOURS)])
    # A chain of small steps whose ends differ is a series of pictures, and not one picture.
    series = group[np.linalg.norm(points - points[group], axis=1) > 2 * reach[group]]
    found: np.ndarray = np.where(np.isin(group, series), first, first[group])[same]
    return found


def _reach(points: Tensor) -> np.ndarray:
    """How far each one's copies may be from it.

    The distance to other pictures is that within which a twentieth of them lie, and at least
    `NEIGHBOURS`. Its own copies, however many, are none of them.
    """
    sample = points[:: 1 + len(points) // 512]
    rank, last = max(len(sample) // 20, NEIGHBOURS), len(sample) - 1
    beyond, found = np.minimum(np.arange(len(sample) + 1) + rank - 1, last), []
    for some in points.split(4096):
        apart = np.sort(torch.cdist(some, sample).numpy())
        # Column k is the reach if the nearest k are copies, which they are if it takes them in.
        reach = np.minimum(MOST_LEVELS, MOST_SHARE * apart[:, beyond])
        found.append(np.maximum(reach[:, 0], (reach[:, 1:] * (apart <= reach[:, 1:])).max(1)))
    return np.concatenate(found)


def _unpadded(images: Tensor, whole: Tensor) -> Tensor:
    """Top, bottom, left and right, without the white bars on two opposite sides."""
    edges = []
    for others in ((1, 3), (1, 2)):
        drawn = (images.amin(others) < 255).byte()
        edges += [drawn.argmax(1), drawn.shape[1] - drawn.flip(1).argmax(1)]
    top, bottom, left, right = (inner := torch.stack(edges, 1)).sub(whole).abs().T
    centred = ((top - bottom).abs() <= 1) & ((left - right).abs() <= 1)
    padded = centred & ((top + bottom == 0) | (left + right == 0))
    return torch.where(padded[:, None], inner, whole)


def _thumbnails(images: Tensor, boxes: Tensor) -> Tensor:
    """Of each image's box, scaled so that a distance is a root mean square of grey levels."""

    def shrunk(planes: Tensor, side: int) -> Tensor:
        small = F.interpolate(planes, side, mode="bilinear", antialias=True).flatten(1)
        return small.div_(small.shape[1] ** 0.5)

    channels = images.shape[1]
    weights = torch.tensor([0.299, 0.587, 0.114] if channels == 3 else [1 / channels] * channels)
    found = torch.empty(len(images), SIDE**2 + channels * COLOUR_SIDE**2)
    kinds, kind = np.unique(boxes.numpy(), axis=0, return_inverse=True)
    for number, (top, bottom, left, right) in enumerate(kinds):
        for some in torch.from_numpy(np.flatnonzero(kind == number)).split(512):
            pixels = images[some, :, top:bottom, left:right].float()
            grey = (pixels * weights[:, None, None]).sum(1, keepdim=True)
            found[some] = torch.cat([shrunk(grey, SIDE), shrunk(pixels - grey, COLOUR_SIDE)], 1)
    return found
