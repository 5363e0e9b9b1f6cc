"""Runs a PreferenceSource: collect, limit, corrupt, and later augment."""

from contextlib import suppress

import torch
from torch import Tensor

from garbench.core.errors import InputError
from garbench.core.seeding import generator_for
from garbench.interfaces.corpus import Corpus
from garbench.interfaces.lists import PADDING, Lists
from garbench.interfaces.preferences import PreferenceSource
from garbench.interfaces.prompts import GROUP


def collect(
    source: PreferenceSource,
    train: Corpus,
    attribute: str,
    votes: int | None = None,
    draw: int | None = None,
) -> Lists:
    """The comparisons after the limit, noise and annotators: all that the proxy may learn from."""
    lists = _checked(source.collect(train, attribute, generator_for("collect")), source, train)
    limit, noise = getattr(source.options, "limit", None), getattr(source.options, "noise", 0)
    if (votes or 0) > len(lists):
        raise InputError(
            f"--votes {votes} is more than the {len(lists):,} comparisons of {attribute!r} "
            "among the training images. To use them all, drop --votes."
        )
    purpose = ("votes", attribute, draw) if votes else ("limit",)
    lists = _limited(lists, votes or limit, generator_for(*purpose))
    wrong = torch.randperm(len(lists), generator=generator_for("noise")) < round(noise * len(lists))
    lists = Lists(torch.where(wrong[:, None], lists.reversed().items, lists.items))
    if isinstance(source.options, PreferenceSource.Options):
        return _as_annotated(lists, source.options)
    return lists


def by_prompt(source: PreferenceSource, train: Corpus, attribute: str) -> Lists:
    """Each group of images that share a prompt is compared on its own."""
    found = []
    for rows in torch.arange(len(train)).split(GROUP):
        with suppress(InputError):  # they all score the same
            items = collect(source, train.subset(rows), attribute).items[: GROUP**2]
            found.append(rows[items].where(items != PADDING, PADDING))
    if not found:
        raise InputError("The reward gives all the pictures of each prompt the same score.")
    limit = getattr(source.options, "limit", None)
    return _limited(Lists(torch.cat(found)), limit, generator_for("limit"))


def _limited(lists: Lists, limit: int | None, rng: torch.Generator) -> Lists:
    """One order for each draw, so that a smaller limit keeps a subset of a larger one's."""
    if not limit:
        return lists
    return Lists(lists.items[torch.randperm(len(lists), generator=rng)[:limit].sort().values])


def _as_annotated(lists: Lists, options: PreferenceSource.Options) -> Lists:
    """The first annotators are the minority, and the last ones are careless."""
    rng, count = generator_for("annotators"), options.annotators
    who = torch.randperm(len(lists), generator=rng)[:, None] % count
    items = torch.where(who < round(options.minority * count), lists.reversed().items, lists.items)
    order = (torch.rand(items.shape, generator=rng) - lists.mask.float()).argsort(1)
    careless = who >= count - round(options.careless * count)
    return Lists(torch.where(careless, items.gather(1, order), items))


def augment(
    source: PreferenceSource, collected: Lists, train: Corpus, attribute: str, proxy: Tensor
) -> Lists:
    lists = source.augment(collected, train, attribute, proxy, generator_for("augment"))
    return _checked(lists, source, train)


def stack(groups: list[Lists]) -> tuple[Tensor, Tensor]:
    """The lists of all groups in one tensor, and each one's group."""
    longest = max(int(lists.lengths.max()) for lists in groups)
    padded = [
        torch.nn.functional.pad(lists.items, (0, longest - lists.items.shape[1]), value=PADDING)
        for lists in groups
    ]
    sizes = torch.tensor([len(lists) for lists in groups])
    return torch.cat(padded), torch.arange(len(groups)).repeat_interleave(sizes)


def _checked(lists: Lists, source: PreferenceSource, train: Corpus) -> Lists:
    if not len(lists):
        raise InputError(
            f"Too few comparisons: the source {source.name} found none among the training images."
        )
    items = lists.items
    in_range = bool(((items >= PADDING) & (items < len(train))).all())
    padded_last = bool((lists.mask[:, 1:] <= lists.mask[:, :-1]).all())
    if not (in_range and padded_last and lists.lengths.min() >= 2):
        raise InputError(
            f"The preference source {source.name} must give lists of two or more indices of "
            "training images, padded on the right with -1."
        )
    return lists
