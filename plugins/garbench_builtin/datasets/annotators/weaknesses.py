"""Votes that were read rightly, and still say little about which images are preferred."""

import numpy as np

from garbench import warn
from garbench_builtin.datasets.sheets.sheet import Sheet
from garbench_builtin.datasets.sheets.votes import Votes

LOPSIDED = 0.75  # of the votes, for one side
SURE = 3.3  # standard deviations, which a fair coin passes once in a thousand sheets


def warn_of_weaknesses(sheet: Sheet, attribute: str, images: int) -> None:
    votes = sheet.votes[attribute]
    if sheet.shown_first and votes.rankings:
        left = np.mean(np.array(sheet.shown_first)[votes.rows] == votes.lists[:, 0])
        side, share = ("left", left) if left > 0.5 else ("right", 1 - left)
        # By rows, since the votes of one tally all go the way of its better image.
        if share >= LOPSIDED and (2 * share - 1) * len(set(votes.rows)) ** 0.5 > SURE:
            warn(
                f"In {sheet.source}, the {side} image won {share:.0%} of the votes on "
                f"{attribute!r}. Unless the better image was put there, they show a habit of the "
                "voters, and no preference."
            )
    if votes.rankings and (groups := _groups(votes, images)) > 1:
        warn(
            f"In {sheet.source}, the comparisons on {attribute!r} form {groups:,} unconnected "
            "groups. No vote orders the images of different groups, so `top` cannot."
        )


def _groups(votes: Votes, images: int) -> int:
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    links = np.c_[np.stack(votes.pairs()), np.array(votes.ties, np.int32).reshape(-1, 2).T]
    graph = coo_array((np.ones(links.shape[1], bool), tuple(links)), (images, images))
    return len(np.unique(connected_components(graph, directed=False)[1][links[0]]))
